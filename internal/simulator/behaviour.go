package simulator

import (
	"math/rand/v2"
	"net/http"
	"time"
)

// Behaviour configures a model. The zero value responds immediately, at no cost.
type Behaviour struct {
	// The delay before the response headers is Latency plus a random fraction of Jitter.
	Latency, Jitter time.Duration
	// Text is the response. The default says that it is simulated, and names the model.
	Text string
	// Reasoning precedes Text.
	Reasoning string
	// ToolCalls replace Text, unless the request contains a tool result.
	ToolCalls []ToolCall
	// Chunks is the number of text chunks in a stream: by default one per word, and at most one per character.
	Chunks int
	// ChunkInterval is the delay between chunks. A non-streamed response is delayed by the same total.
	// If it is 0, a stream is sent in one write.
	ChunkInterval time.Duration

	// FailEvery fails every Nth call since SetModel, and FailureRate a fraction of the calls, from 0 to 1.
	// If neither is set, a Fault or a Status applies to every call.
	FailEvery   int
	FailureRate float64
	// Seed determines the jitter, and the calls that FailureRate selects.
	Seed uint64
	// Fault is the failure mode. The default is FaultHTTPError.
	Fault Fault
	// Status (default 503), Body (default an error in the request's format) and Header are the
	// response of FaultHTTPError. FaultInBandError sends Body.
	Status int
	Body   string
	Header http.Header
	// AfterChunks is the number of chunks before a mid-stream fault. The default is 1.
	AfterChunks int

	// PromptTokens defaults to a quarter of the request's bytes, and CompletionTokens to the number of chunks.
	PromptTokens, CompletionTokens int
	// CachedTokens is a part of PromptTokens.
	CachedTokens int
	// PromptPrice and CompletionPrice are in USD per token.
	PromptPrice, CompletionPrice float64
	// CostUSD is the reported cost. The default is computed from the tokens and the prices.
	CostUSD float64
	// NoCost omits the cost, as Anthropic's and Google's formats always do.
	NoCost bool

	// ContextLength (default 128,000), Images and the date of Expires appear in the catalog.
	ContextLength int
	Images        bool
	Expires       time.Time
}

// ToolCall is a tool call in a response. Arguments is a JSON object on one line.
type ToolCall struct{ Name, Arguments string }

// Fault is a failure mode. A fault that hangs lasts until the client disconnects.
type Fault int

// The faults. In a non-streamed response, FaultDisconnect and FaultStall occur halfway through the body.
const (
	FaultHTTPError        Fault = iota + 1 // send Status, Header and Body
	FaultHang                              // send nothing
	FaultHangAfterHeaders                  // send a 200 and no body
	FaultKeepAliveOnly                     // send a 200 and then only keep-alives
	FaultEmpty                             // finish normally, without text
	FaultDisconnect                        // close the connection mid-response
	FaultInBandError                       // send an error inside the 200
	FaultStall                             // stop sending mid-response
	FaultContentFilter                     // finish with the content filter's reason, without text
)

const noFault Fault = 0

// sampleOutcome returns the latency and the fault of call callNumber. The result depends only on b and callNumber, so that
// a run is reproducible.
func (b *Behaviour) sampleOutcome(callNumber uint64) (latency time.Duration, fault Fault) {
	random := rand.NewPCG(b.Seed, callNumber*0x9e3779b97f4a7c15)
	sampleFraction := func() float64 { return float64(random.Uint64()>>11) / (1 << 53) }
	latency = b.Latency + time.Duration(sampleFraction()*float64(b.Jitter))

	shouldFail := b.Fault != noFault || b.Status != 0
	if b.FailEvery > 0 || b.FailureRate > 0 {
		shouldFail = (b.FailEvery > 0 && callNumber%uint64(b.FailEvery) == 0) || sampleFraction() < b.FailureRate
	}
	if !shouldFail {
		return latency, noFault
	}
	return latency, max(b.Fault, FaultHTTPError)
}
