// Package api defines the types that the formats, the vendor packages and their callers share.
// Package providers re-exports them: it imports the vendor packages, so they cannot import it.
package api

import "context"

// Provider is one configured endpoint. It is safe for concurrent use.
type Provider interface {
	// Send makes one attempt, which is billed at most once, and replies in call.Request.Format. It returns when the response
	// is complete or, for a streamed request, when the first text, reasoning, refusal or tool delta has arrived. Cancelling
	// ctx closes the connection, also mid-stream, and returns KindAborted. The error is always a *Failure.
	Send(ctx context.Context, call Call) (Reply, error)
}

// Call is the input of one attempt.
type Call struct {
	Request *Request
	// Model is the provider's own model id.
	Model string
	// Key is sent only to this provider. If it is empty, no credentials are sent.
	Key string
	// MaxTokens, unless 0, replaces the request's output limit.
	MaxTokens int
	// Temperature is used if the request sets none.
	Temperature *float64
	// Reasoning is "", "none", "low", "medium" or "high". It is used if the request sets no
	// reasoning option. A model that requires reasoning is never sent "none".
	Reasoning string
	// Private requires an upstream that neither retains nor trains on the prompt.
	// Only a type with Traits.EnforcesPrivacy enforces it.
	Private bool
	// MaxPrice, unless zero, excludes hosts with a higher PromptToken or CompletionToken price.
	// Only OpenRouter enforces it.
	MaxPrice Price
	// CatalogEntry is the provider's catalog entry for Model, or nil.
	CatalogEntry *Model
}

// ResolveEffort returns the reasoning effort to send, or "" to leave it to the request and the model.
func (c Call) ResolveEffort() string {
	switch {
	case c.Reasoning == "" || c.Request.HasReasoningOption():
		return ""
	case c.Reasoning == "none" && c.RequiresReasoning():
		return "low"
	}
	return c.Reasoning
}

// RequiresReasoning reports whether the catalog says that the model's reasoning cannot be disabled.
func (c Call) RequiresReasoning() bool {
	return c.CatalogEntry != nil && c.CatalogEntry.RequiresReasoning
}

// Reply is a provider's response: Body for a non-streamed request, Stream for a streamed one.
type Reply struct {
	// Body is in the request's format. The caller owns it.
	Body   []byte
	Usage  Usage
	Stream Stream
}

// Stream is a streamed response whose first token has arrived. It is not safe for concurrent use.
type Stream interface {
	// Next blocks until it can return one or more complete server-sent events in the request's format, valid until the next
	// call. Keep-alives are dropped. A complete response ends with the format's terminator and then io.EOF. A disconnect or an
	// upstream error returns a *Failure instead, and the provider's own error event is not forwarded.
	Next() ([]byte, error)
	// Usage returns the usage reported so far.
	Usage() Usage
	// Close releases the connection. It must be called once, on every path.
	Close()
}

// Usage is what an attempt consumed, as reported by the provider.
type Usage struct {
	PromptTokens     int
	CompletionTokens int
	// CacheWriteTokens is the part of PromptTokens that was written to the provider's prompt cache.
	CacheWriteTokens int
	// CostUSD is the cost that the provider reported, if CostKnown.
	CostUSD   float64
	CostKnown bool
}

// Size limits on responses. An attempt that exceeds one fails with KindBadOutput.
const (
	// MaxReplyBytes limits a non-streamed response, which may contain images.
	MaxReplyBytes = 32 << 20
	// MaxEmbeddingBytes limits an embeddings response: 2,048 long vectors in decimal notation fit.
	MaxEmbeddingBytes = 192 << 20
	// MaxEventBytes limits one stream event, and the sum of the events before the first token.
	MaxEventBytes = 16 << 20
	// MaxStreamBytes limits a whole stream: about a million chunks.
	MaxStreamBytes = 256 << 20
)
