package cost

import (
	"cmp"
	"time"

	"github.com/evalloop/evalloop/providers"
)

// The worst case of a prompt is one token per byte of text or file data, plus these amounts.
const (
	maxTokensPerImage = 6000
	// Providers add template text around messages and tool definitions.
	messageOverheadTokens = 16
	toolOverheadTokens    = 1000
	// A paid extra such as a web search has a fee, and appends its results to the prompt.
	maxExtrasUSD    = 0.05
	maxExtrasTokens = 32_000
	// maxContextTokens is assumed when no catalog states the context length.
	maxContextTokens = 1 << 20
)

// These give a deliberately high estimate of usage that the provider did not report.
const (
	bytesPerToken    = 3
	linkedFileTokens = 100_000
	// A provider may continue generating after the connection is closed.
	tokensAfterDisconnect = 2048
	outputTokensPerSecond = 200
)

// cacheWriteMarkup is the highest known price multiplier for a prompt cache write: Anthropic's one-hour cache.
const cacheWriteMarkup = 2

// Estimator estimates the cost of one request at one deployment.
type Estimator struct {
	Request *providers.Request
	Price   *Price
	// CatalogEntry is nil if no catalog lists the model.
	CatalogEntry *providers.Model
	Surcharge    providers.Surcharge
}

// OutputLimits are the bounds on an attempt's output tokens.
type OutputLimits struct {
	// Requested is the limit of the request or its profile, or 0 if neither sets one.
	Requested int
	// Default applies when Requested is 0. To fit the context it may be lowered as far as Min.
	Default int
	Min     int
}

// WorstCase is the upper bound of an attempt's cost, as a function of its output limit.
type WorstCase struct {
	PromptUSD         float64
	USDPerOutputToken float64
	MaxTokens         int
	// Shrinkable means that MaxTokens may be lowered to fit a spend limit.
	Shrinkable bool
}

// ComputeUSD returns the cost of the prompt and MaxTokens output tokens.
func (w *WorstCase) ComputeUSD() float64 {
	return w.PromptUSD + w.USDPerOutputToken*float64(w.MaxTokens)
}

// ShrinkToFit reports whether the worst case costs at most maxUSD, after lowering MaxTokens to no less than
// minTokens if it is Shrinkable.
func (w *WorstCase) ShrinkToFit(maxUSD float64, minTokens int) bool {
	outputUSD := maxUSD - w.PromptUSD
	if outputUSD >= w.USDPerOutputToken*float64(w.MaxTokens) {
		return true
	}
	if !w.Shrinkable || outputUSD <= 0 {
		return false
	}
	w.MaxTokens = int(outputUSD / w.USDPerOutputToken)
	return w.MaxTokens >= minTokens
}

// ClampOutputTokens lowers maxTokens to the model's maximum, since providers reject a higher value. entry may be nil.
func ClampOutputTokens(maxTokens int, entry *providers.Model) int {
	if entry != nil && entry.MaxOutputTokens > 0 {
		return min(maxTokens, entry.MaxOutputTokens)
	}
	return maxTokens
}

// EstimateWorstCase bounds the cost at markup times the price. The result is Shrinkable if it uses limits.Default.
func (e *Estimator) EstimateWorstCase(markup float64, limits OutputLimits) WorstCase {
	worstCase := WorstCase{
		PromptUSD:         markup * e.Price.computeUSD(e.estimateMaxPromptTokens(), 0, e.Request.ImageCount),
		USDPerOutputToken: markup * e.Price.CompletionToken * float64(e.Request.ChoiceCount),
		MaxTokens:         limits.Requested,
	}
	if e.Surcharge.HasPaidExtras {
		worstCase.PromptUSD += maxExtrasUSD
	}

	switch {
	case e.Request.IsEmbedding():
		// A reservation treats MaxTokens of 0 as the default limit.
		worstCase.MaxTokens = 1
		worstCase.USDPerOutputToken = 0
	case limits.Requested == 0:
		worstCase.MaxTokens = e.computeDefaultOutputTokens(limits)
		worstCase.Shrinkable = true
	}
	return worstCase
}

func (e *Estimator) computeDefaultOutputTokens(limits OutputLimits) int {
	maxTokens := ClampOutputTokens(limits.Default, e.CatalogEntry)
	if contextTokens := e.getContextTokens(); contextTokens > 0 {
		remainingTokens := contextTokens - e.Request.PromptBytes/bytesPerToken - toolOverheadTokens
		maxTokens = min(maxTokens, max(limits.Min, remainingTokens))
	}
	return maxTokens
}

func (e *Estimator) estimateMaxPromptTokens() int {
	request := e.Request
	tokens := request.PromptBytes + messageOverheadTokens + request.ImageCount*maxTokensPerImage + min(request.FileBytes, maxContextTokens)

	// Request members that the router does not recognize may reach the model too.
	unrecognizedBytes := max(0, request.BodyBytes-request.PromptBytes-request.ImageBytes-request.FileBytes)
	tokens += unrecognizedBytes / bytesPerToken

	if request.HasTools {
		tokens += toolOverheadTokens
	}
	if e.Surcharge.HasPaidExtras {
		tokens += maxExtrasTokens
	}
	if request.LinksFiles {
		tokens += cmp.Or(e.getContextTokens(), maxContextTokens)
	}
	return e.clampToContext(tokens)
}

// Outcome describes an attempt that has ended and may have been billed.
type Outcome struct {
	Usage providers.Usage
	// Failure is nil if the attempt succeeded.
	Failure  *providers.Failure
	Duration time.Duration
	// MaxTokens is the output limit that was sent, or 0.
	MaxTokens int
	// ReservedMarkup is the price multiplier that the attempt's reservation covered, or 0 without a reservation.
	ReservedMarkup float64
}

// EstimateBilledUSD estimates the cost of an attempt whose provider reported no amount.
func (e *Estimator) EstimateBilledUSD(outcome Outcome) float64 {
	promptTokens := outcome.Usage.PromptTokens
	if promptTokens == 0 {
		promptTokens = e.estimatePromptTokens()
	}
	// If UncachedPromptToken is set, PromptToken is already the price of a cache write.
	if e.Price.UncachedPromptToken == 0 {
		promptTokens += (cacheWriteMarkup - 1) * min(outcome.Usage.CacheWriteTokens, promptTokens)
	}

	markup := min(e.Surcharge.Markup, cmp.Or(outcome.ReservedMarkup, e.Surcharge.Markup))
	usd := markup * e.Price.computeUSD(promptTokens, e.estimateOutputTokens(outcome), e.Request.ImageCount)
	if e.Surcharge.HasPaidExtras {
		usd += maxExtrasUSD
	}
	return usd
}

func (e *Estimator) estimatePromptTokens() int {
	request := e.Request
	tokens := request.PromptBytes/bytesPerToken + request.ImageCount*maxTokensPerImage +
		min(request.FileBytes/bytesPerToken, maxContextTokens)
	if request.LinksFiles {
		tokens += linkedFileTokens
	}
	return e.clampToContext(tokens)
}

func (e *Estimator) estimateOutputTokens(outcome Outcome) int {
	// The usage of an interrupted stream covers only its beginning.
	failure := outcome.Failure
	isResponseComplete := failure == nil || failure.Kind == providers.KindBadOutput || failure.Kind == providers.KindBadRequest
	if (isResponseComplete && outcome.Usage.PromptTokens > 0) || e.Request.IsEmbedding() {
		return outcome.Usage.CompletionTokens
	}

	tokensPerChoice := tokensAfterDisconnect + int(outcome.Duration.Seconds()*outputTokensPerSecond)
	if outcome.MaxTokens != 0 {
		tokensPerChoice = min(tokensPerChoice, outcome.MaxTokens)
	}
	return max(outcome.Usage.CompletionTokens, tokensPerChoice*e.Request.ChoiceCount)
}

func (e *Estimator) clampToContext(promptTokens int) int {
	// For embeddings the context length limits each input, not their sum.
	if e.getContextTokens() == 0 || e.Request.IsEmbedding() {
		return promptTokens
	}
	return min(promptTokens, e.getContextTokens())
}

// getContextTokens returns the model's context length, or 0 if it is unknown.
func (e *Estimator) getContextTokens() int {
	if e.CatalogEntry == nil {
		return 0
	}
	return e.CatalogEntry.ContextTokens
}
