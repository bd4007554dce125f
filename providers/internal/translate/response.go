package translate

import (
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// Error objects for an unusable response. Package classify recognizes their codes.
const (
	InvalidToolCallError = `{"code":"tool_use_failed"}`
	InvalidJSONError     = `{"code":"json_validate_failed"}`
	MediaOutputError     = `{"code":"media_output"}`
	AbandonedError       = `{"code":"answer_abandoned"}`
)

// Decoder reads one wire format into a Response.
type Decoder interface {
	// Decode reads a non-streamed body or the data of one event, and reports whether it is valid JSON.
	Decode(text string) (isValid bool)
}

// Response converts one provider response to the intermediate form. Its Decoder fills the exported
// fields. An error in the response becomes an object with an "error" member, and input that is not
// JSON is returned unchanged. It implements openaichat.Transcoder.
type Response struct {
	Conversation *Conversation
	Decoder      Decoder
	// IsStreamed is set before Decode is called for an event.
	IsStreamed bool

	ID, Model rawjson.String
	// Text and Reasoning are the contents of JSON strings, accumulated since the last chunk.
	Text, Reasoning []byte
	Usage           Usage
	// ErrorJSON is the raw error object of the body or event, or "".
	ErrorJSON string
	// IsLastEvent means that no further event has content or usage.
	IsLastEvent bool

	// toolCalls is the content of a JSON array, accumulated since the last chunk.
	toolCalls     []byte
	toolCallCount int
	finishReason  string
	isFinished    bool

	// objectPrefix starts every encoded object. It is empty until the first one is encoded.
	objectPrefix string
	output       []byte
}

// Usage counts tokens as OpenAI does: Prompt includes CacheRead and CacheWrite, and Completion includes Reasoning.
type Usage struct{ Prompt, CacheRead, CacheWrite, Completion, Reasoning int }

// ToolCallCount returns the number of tool calls in the whole response so far.
func (r *Response) ToolCallCount() int { return r.toolCallCount }

// IsFinished reports whether SetFinishReason or RejectOutput has been called.
func (r *Response) IsFinished() bool { return r.isFinished }

// AddToolCall starts a tool call. extraContent is its raw extra_content, or "".
func (r *Response) AddToolCall(id, name, arguments rawjson.String, extraContent string) {
	if rawjson.IsBlank(name) {
		r.ErrorJSON = InvalidToolCallError
		return
	}
	if rawjson.IsBlank(id) {
		id = `"call_` + rand.Text() + `"`
	}

	if len(r.toolCalls) > 0 {
		r.toolCalls = append(r.toolCalls, ',')
	}
	r.toolCalls = append(r.toolCalls, '{')
	if r.IsStreamed {
		r.toolCalls = rawjson.AppendStrings(r.toolCalls, `"index":`, strconv.Itoa(r.toolCallCount), ",")
	}
	r.toolCalls = rawjson.AppendStrings(r.toolCalls, `"id":`, id, `,"type":"function","function":{"name":`,
		r.Conversation.restoreToolName(name), `,"arguments":`, arguments, "}")
	if extraContent != "" {
		r.toolCalls = rawjson.AppendStrings(r.toolCalls, `,"extra_content":`, extraContent)
	}
	r.toolCalls = append(r.toolCalls, '}')
	r.toolCallCount++
}

// AddArgumentsDelta adds a fragment of the arguments of the latest tool call.
func (r *Response) AddArgumentsDelta(fragment rawjson.String) {
	r.toolCalls = rawjson.AppendStrings(r.toolCalls,
		`{"index":`, strconv.Itoa(r.toolCallCount-1), `,"function":{"arguments":`, fragment, "}}")
}

// SetFinishReason finishes the response with OpenAI's finish reason. After a tool call, "stop" becomes "tool_calls".
func (r *Response) SetFinishReason(reason string) {
	if reason == "stop" && r.toolCallCount > 0 {
		reason = "tool_calls"
	}
	r.finishReason = reason
	r.isFinished = true
}

// RejectOutput finishes a response that must not be used, with one of the error objects above.
func (r *Response) RejectOutput(errorJSON string) {
	r.ErrorJSON = errorJSON
	r.isFinished = true
}

// ReadError reads an "error" member into ErrorJSON, unless it is null.
func (r *Response) ReadError(scanner *jsonscan.Scanner) {
	if scanner.Peek() != 'n' {
		r.ErrorJSON = scanner.ReadRaw()
	}
}

// QuoteArguments encodes an arguments object as the JSON string that OpenAI's format uses.
func QuoteArguments(object string) rawjson.String {
	if object == "" || object[0] != '{' {
		return `"{}"`
	}
	return rawjson.Quote(gjson.Get(object, "@ugly").Raw)
}

// ReadStringOnce reads a string into target unless that is set. The string is copied to outlive its event.
func ReadStringOnce(scanner *jsonscan.Scanner, target *rawjson.String) {
	if *target == "" {
		*target = strings.Clone(rawjson.ReadQuoted(scanner))
	}
}

// ReadTokenCount reads a number into target, unless it is null or implausible.
func ReadTokenCount(scanner *jsonscan.Scanner, target *int) {
	if value, err := strconv.Atoi(scanner.ReadRaw()); err == nil && value >= 0 && value <= 1e8 {
		*target = value
	}
}
