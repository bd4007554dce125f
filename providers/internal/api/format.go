package api

// Operation is the kind of inference that a format requests.
type Operation int

// The operations.
const (
	OperationChat Operation = iota
	OperationEmbed
)

// Names of the built-in formats.
const (
	// ChatFormatName names OpenAI's chat completions format, which is also the intermediate form.
	ChatFormatName       = "openai-chat"
	EmbeddingsFormatName = "openai-embeddings"
)

// Format is a caller-facing wire format. It holds all that a router needs to know about the bytes
// of a request or response. Implementations are stateless.
//
// A provider that has a codec for the format receives its requests directly. To reach the other
// providers, the format must implement Translator. To support streaming, it must implement StreamFormat.
type Format interface {
	// Name identifies the format among a provider's codecs and in cache keys.
	Name() string
	// Path is the HTTP path at which the router serves the format.
	Path() string
	Operation() Operation

	// ParseRequest validates body and extracts its features. The Request retains body, which must
	// not be modified afterwards. The error is a schema.Problems, and never quotes the prompt.
	ParseRequest(body []byte) (*Request, error)

	// ExtractText returns the text of the first choice of a complete response.
	ExtractText(response []byte) string
	// IsTruncated reports whether any choice of a complete response reached the output limit.
	IsTruncated(response []byte) bool
	// RewriteText replaces the text of each choice that has no tool calls with the result of rewrite.
	// It returns the first error of rewrite.
	RewriteText(response []byte, rewrite func(text string) (string, error)) ([]byte, error)

	// EncodeError returns the body of an HTTP error response.
	EncodeError(apiError APIError) []byte
}

// StreamFormat is a Format whose requests may set Request.Stream.
type StreamFormat interface {
	Format
	// IsStreamEnd reports whether events, a result of Stream.Next, ends with the stream terminator.
	IsStreamEnd(events []byte) bool
	// ReplayAsStream converts a complete response into the events that request expects.
	ReplayAsStream(response []byte, request *Request) []byte
	// EncodeStreamError returns the event that ends a stream that failed after its first token.
	EncodeStreamError(apiError APIError) []byte
}

// Translator is a Format that converts to and from the intermediate form, the format named
// ChatFormatName. Every provider accepts that form, so a Translator reaches all of them.
type Translator interface {
	Format
	// TranslateRequest returns request in the intermediate form. An error fails the attempt with
	// KindBadRequest, and its text becomes Failure.Message, so it must not quote the prompt.
	TranslateRequest(request *Request) (*Request, error)
	// TranslateReply converts a validated reply from the intermediate form to this format.
	TranslateReply(request *Request, reply Reply) Reply
}

// APIError is an error that the router reports to its caller, independent of the format.
type APIError struct { //nolint:revive // re-exported as providers.APIError
	// Status is the HTTP status of the response.
	Status  int
	Code    string
	Message string
	// Param is the path of the invalid request parameter, or "".
	Param string
	// Details is nil, or a struct whose JSON members are added to the format's error object.
	Details any
}
