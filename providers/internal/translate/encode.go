package translate

import (
	"crypto/rand"
	"strconv"
	"time"

	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// The results of the encode methods share Response.output, so each is valid until the next call.

// TranscodeBody implements openaichat.Transcoder.
func (r *Response) TranscodeBody(body string) []byte {
	if !r.Decoder.Decode(body) {
		return []byte(body)
	}
	if r.ErrorJSON != "" {
		return r.encodeError()
	}
	if !r.isFinished {
		r.SetFinishReason("stop")
	}

	r.startObject("chat.completion")
	r.output = append(r.output, `,"system_fingerprint":null,"choices":[{"index":0,"message":{"role":"assistant","refusal":null,`...)
	if len(r.Text) == 0 {
		r.output = append(r.output, `"content":null,`...)
	}
	r.closeChoice()
	return r.closeObjectWithUsage()
}

// encodeChunk returns a chunk with what has accumulated since the last one, or nil if there is nothing.
func (r *Response) encodeChunk() []byte {
	if r.ErrorJSON != "" {
		return r.encodeError()
	}
	if len(r.Text)+len(r.Reasoning)+len(r.toolCalls)+len(r.finishReason) == 0 {
		return nil
	}

	isFirstChunk := r.objectPrefix == ""
	r.startObject("chat.completion.chunk")
	r.output = append(r.output, `,"choices":[{"index":0,"delta":{`...)
	if isFirstChunk {
		r.output = append(r.output, `"role":"assistant",`...)
	}
	r.closeChoice()
	r.output = append(r.output, '}')

	r.Text = r.Text[:0]
	r.Reasoning = r.Reasoning[:0]
	r.toolCalls = r.toolCalls[:0]
	r.finishReason = ""
	return r.output
}

// encodeUsageChunk returns the chunk with the token usage. It returns nil for an unfinished response, whose usage would
// understate the charge.
func (r *Response) encodeUsageChunk() []byte {
	if !r.isFinished || r.objectPrefix == "" || r.Usage == (Usage{}) {
		return nil
	}
	r.output = rawjson.AppendStrings(r.output[:0], r.objectPrefix, `,"choices":[]`)
	return r.closeObjectWithUsage()
}

// encodeError returns the response's error as a JSON object. It includes the usage if the response is finished, because it
// is billed although unusable.
func (r *Response) encodeError() []byte {
	r.output = rawjson.AppendStrings(r.output[:0], `{"error":`, r.ErrorJSON)
	r.ErrorJSON = ""
	if !r.isFinished {
		return append(r.output, '}')
	}
	return r.closeObjectWithUsage()
}

func (r *Response) startObject(objectType string) {
	if r.objectPrefix == "" {
		if rawjson.IsBlank(r.ID) {
			r.ID = `"chatcmpl-` + rand.Text() + `"`
		}
		if rawjson.IsBlank(r.Model) {
			r.Model = rawjson.Quote(r.Conversation.Model)
		}
		created := strconv.FormatInt(time.Now().Unix(), 10)
		r.objectPrefix = `{"id":` + r.ID + `,"object":"` + objectType + `","created":` + created + `,"model":` + r.Model
		r.output = make([]byte, 0, 512+len(r.Text)+len(r.Reasoning)+len(r.toolCalls))
	}
	r.output = append(r.output[:0], r.objectPrefix...)
}

// closeChoice writes the content of the open message or delta, and closes the array of choices.
func (r *Response) closeChoice() {
	r.writeNonEmptyMember(`"content":"`, r.Text, `",`)
	r.writeNonEmptyMember(`"reasoning":"`, r.Reasoning, `",`)
	r.writeNonEmptyMember(`"tool_calls":[`, r.toolCalls, "],")
	if last := len(r.output) - 1; r.output[last] == ',' {
		r.output = r.output[:last]
	}

	if r.finishReason == "" {
		r.output = append(r.output, `},"finish_reason":null}]`...)
	} else {
		r.output = rawjson.AppendStrings(r.output, `},"logprobs":null,"finish_reason":"`, r.finishReason, `"}]`)
	}
}

func (r *Response) writeNonEmptyMember(prefix string, value []byte, suffix string) {
	if len(value) > 0 {
		r.output = append(r.output, prefix...)
		r.output = append(r.output, value...)
		r.output = append(r.output, suffix...)
	}
}

func (r *Response) closeObjectWithUsage() []byte {
	if usage := r.Usage; usage != (Usage{}) {
		r.output = rawjson.AppendStrings(r.output,
			`,"usage":{"prompt_tokens":`, strconv.Itoa(usage.Prompt),
			`,"completion_tokens":`, strconv.Itoa(usage.Completion),
			`,"total_tokens":`, strconv.Itoa(usage.Prompt+usage.Completion),
			`,"prompt_tokens_details":{"cached_tokens":`, strconv.Itoa(usage.CacheRead),
			`,"cache_write_tokens":`, strconv.Itoa(usage.CacheWrite),
			`},"completion_tokens_details":{"reasoning_tokens":`, strconv.Itoa(usage.Reasoning), "}}")
	}
	return append(r.output, '}')
}
