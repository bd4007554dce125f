package providers

import (
	"slices"

	"github.com/evalloop/evalloop/providers/format/embeddings"
	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/api"
)

// The built-in caller-facing formats.
var (
	// ChatFormat is OpenAI's chat completions format, which is also the intermediate form.
	ChatFormat StreamFormat = openaichat.Format{}
	// EmbeddingsFormat is OpenAI's embeddings format.
	EmbeddingsFormat Format = embeddings.Format{}
)

// formats is the table of the formats that the router serves. To add a format, add an entry.
var formats = []Format{
	ChatFormat,
	EmbeddingsFormat,
}

// ListFormats returns the formats that the router serves.
func ListFormats() []Format { return slices.Clone(formats) }

type (
	// Format is a caller-facing wire format: it parses requests, inspects responses and encodes errors.
	Format = api.Format
	// StreamFormat is a Format that supports streaming.
	StreamFormat = api.StreamFormat
	// Translator is a Format that reaches every provider by converting to and from ChatFormat.
	Translator = api.Translator
	// Operation is the kind of inference that a Format requests.
	Operation = api.Operation
	// APIError is an error that the router reports to its caller, independent of the format.
	APIError = api.APIError
)

// The operations.
const (
	OperationChat  = api.OperationChat
	OperationEmbed = api.OperationEmbed
)
