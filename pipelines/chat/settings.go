package chat

import (
	"strings"
	"time"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// The default and the maximum timeout for one answer.
const (
	DefaultTimeout = 2 * time.Minute
	MaxTimeout     = time.Hour
)

const maxOutputTokens = 10_000_000

// Settings select a model and its request parameters. Their JSON is part of harness and judge digests.
type Settings struct {
	// Model is PROVIDER/MODEL.
	Model       string   `json:"model,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	MaxTokens   int      `json:"maxTokens,omitempty"`
	// Timeout does not affect an answer's content, so digests exclude it.
	Timeout time.Duration `json:"-"`
}

// DeclareMembers sets the default Timeout, and returns the keys that fill s: model, temperature, maxTokens and timeout.
func (s *Settings) DeclareMembers() []document.Member {
	return []document.Member{
		document.Required("model", &s.Model, readModel),
		document.Optional("temperature", &s.Temperature, document.ReadNonNegativePointer),
		document.Optional("maxTokens", &s.MaxTokens, readMaxTokens),
		DeclareTimeout(&s.Timeout),
	}
}

// DeclareTimeout sets timeout to DefaultTimeout, and returns the optional key "timeout", which overrides it.
func DeclareTimeout(timeout *time.Duration) document.Member {
	*timeout = DefaultTimeout
	return document.Optional("timeout", timeout, func(r *schema.Reader, f schema.Field) time.Duration {
		return document.ReadDuration(r, f, MaxTimeout)
	})
}

func readModel(r *schema.Reader, f schema.Field) string {
	name := f.ReadName()
	provider, model, _ := strings.Cut(name, "/")
	if name != "" && (provider == "" || model == "") {
		r.AddProblem("must be PROVIDER/MODEL, such as openrouter/acme/large, not %.60q", name)
	}
	return name
}

func readMaxTokens(r *schema.Reader, f schema.Field) int {
	return document.ReadInt(r, f, 1, maxOutputTokens)
}
