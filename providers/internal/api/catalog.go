package api

import (
	"context"
	"time"
)

// ModelLister is a Provider that has a model catalog. Every built-in provider implements it.
type ModelLister interface {
	// ListModels reads every page of the catalog. Each of requestedIDs that the provider serves is in
	// the result under that id, ignoring case, even if the catalog lists it under another id (as for
	// an alias, a variant or a default tag). A requested id that is absent is therefore not served.
	// An empty or incomplete catalog is an error. The error is always a *Failure.
	ListModels(ctx context.Context, key string, requestedIDs []string) ([]Model, error)
}

// Tristate is a boolean that a catalog may omit. Its values are stored in saved catalogs.
type Tristate int8

// The Tristate values.
const (
	Unknown Tristate = iota
	Yes
	No
)

// Model is a catalog entry. A field is zero if the catalog omits it. Its JSON form is stored on disk.
type Model struct {
	ID string `json:"id"`
	// Lab is the model's developer, in OpenRouter's spelling: "anthropic", "meta-llama".
	Lab string `json:"lab,omitempty"`
	// Chat is No for guard, embedding, speech, music and image models.
	Chat   Tristate `json:"chat,omitempty"`
	Images Tristate `json:"images,omitempty"`
	Tools  Tristate `json:"tools,omitempty"`
	// Indirect marks an entry that resolves to other entries, such as a router, an alias or a batch
	// variant. Discovery skips it.
	Indirect bool `json:"indirect,omitempty"`
	// AliasOf is the listed id for which ID is an alias.
	AliasOf         string `json:"aliasOf,omitempty"`
	ContextTokens   int    `json:"contextTokens,omitempty"`
	MaxOutputTokens int    `json:"maxOutputTokens,omitempty"`
	// Price is nil if it is unknown or negative.
	Price   *Price    `json:"price,omitempty"`
	Created time.Time `json:"created,omitzero"`

	// Expires is when the provider will stop serving the model.
	Expires    time.Time `json:"expires,omitzero"`
	Retired    bool      `json:"retired,omitempty"`
	Deprecated bool      `json:"deprecated,omitempty"`
	// Line is the model family within which one model succeeds another: "sonnet", "flash-lite".
	Line string `json:"line,omitempty"`
	// Generation orders the models of a Line, newest highest. It is 0 for a model that must not
	// replace another, such as a preview or a dated snapshot.
	Generation int64 `json:"generation,omitempty"`

	TrainedOn     Tristate `json:"trainedOn,omitempty"`
	RetentionDays *int     `json:"retentionDays,omitempty"`
	// RequiresReasoning marks a model that rejects a request to disable reasoning.
	RequiresReasoning bool `json:"mustReason,omitempty"`
}

// Price is in USD. If a catalog has several prices, by prompt length, time of day or caching, each
// field is the maximum, so that an estimate is never too low.
type Price struct {
	PromptToken     float64 `json:"promptToken"`
	CompletionToken float64 `json:"completionToken"`
	Request         float64 `json:"request,omitempty"`
	Image           float64 `json:"image,omitempty"`
	// UncachedPromptToken is set if PromptToken is the higher price of a cache write.
	UncachedPromptToken float64 `json:"uncachedPromptToken,omitempty"`
}
