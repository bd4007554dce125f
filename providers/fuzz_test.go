package providers_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/evalloop/evalloop/providers"
)

// fuzzedTypes cover every upstream wire format.
var fuzzedTypes = []string{compatibleType, "openrouter", "anthropic", "google"}

// FuzzRequest asserts that every accepted request is sent as valid JSON in every wire format.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		plainRequest,
		usageRequest,
		`{"model":"m","max_tokens":9,"temperature":0.5,"n":1,"stop":["x"],"user":"u","reasoning_effort":"low",` +
			`"response_format":{"type":"json_schema","json_schema":{"name":"s","schema":{"type":"object"}}},` + helloMessages + `}`,
		`{"model":"m","messages":[{"role":"system","content":"\u00e9"},{"role":"user","content":[{"type":"text","text":"a"},` +
			`{"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}}]}]}`,
		`{"model":"m","tool_choice":"auto","tools":[{"type":"function","function":{"name":"f",` +
			`"parameters":{"type":"object","properties":{"a":{"type":"string"}}}}}],"messages":[{"role":"user","content":"a"},` +
			`{"role":"assistant","content":null,` +
			`"tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{\"a\":1}"}}]},` +
			`{"role":"tool","tool_call_id":"c","content":"b"}]}`,
		`{"model":"m","input":["a","b"],"dimensions":4,"encoding_format":"base64"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		_, err := providers.EmbeddingsFormat.ParseRequest([]byte(body))
		if err == nil && !json.Valid([]byte(strings.TrimPrefix(body, "\ufeff"))) {
			t.Error("EmbeddingsFormat.ParseRequest accepted invalid JSON")
		}
		request, err := providers.ChatFormat.ParseRequest([]byte(body))
		if err != nil {
			return
		}
		for _, providerType := range fuzzedTypes {
			config := providers.Config{Type: providerType, BaseURL: "http://127.0.0.1/v1"}
			sent := captureRequest(t, config, providers.Call{Request: request, Model: "m", Key: "key"})
			if sent.Request != nil && (!json.Valid([]byte(sent.body)) || int64(len(sent.body)) != sent.ContentLength) {
				t.Errorf("%s: body %s is invalid JSON or differs from Content-Length %d", providerType, sent.body, sent.ContentLength)
			}
		}
	})
}

func buildEvents(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// FuzzReply reads the body of a 200 response, streamed and non-streamed, in every wire format.
func FuzzReply(f *testing.F) {
	const geminiResponse = `{"candidates":[{"content":{"parts":[{"text":"a","thought":true},{"text":"b"},` +
		`{"functionCall":{"name":"f","args":{"a":1}}}]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":2}}`
	for _, seed := range []string{
		": ping\r\n\r\n" + buildEvents(
			`{"choices":[{"index":0,"delta":{"content":"a"}}]}`,
			`{"choices":[{"delta":{},"finish_reason":"stop"}],"error":null}`,
			`{"choices":[],"usage":{"prompt_tokens":1,"completion_tokens":2,"cost":0.1}}`,
			"[DONE]"),
		buildEvents(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{"}}]}}]}`) +
			"event: error\n" + buildEvents(`{"error":{"code":429,"message":"x"}}`),
		buildEvents(
			`{"type":"message_start","message":{"id":"i","usage":{"input_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"c","name":"f"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{}"}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"a"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}`,
			`{"type":"message_stop"}`),
		buildEvents(geminiResponse),
		geminiResponse,
		buildCompletion(`{"content":"a"}`, "stop"),
		`{"type":"message","content":[{"type":"text","text":"a"},{"type":"tool_use","id":"c","name":"f","input":{}}],` +
			`"stop_reason":"tool_use","usage":{"input_tokens":1,"output_tokens":2}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, providerType := range fuzzedTypes {
			replayBody := func(request string, wrapReader func(io.Reader) io.Reader) attemptResult {
				provider := newReplayProvider(t, providerType, func() io.Reader { return wrapReader(strings.NewReader(body)) })
				return runAttempt(t.Context(), t, provider, newCall(t, request))
			}
			plain := replayBody(plainRequest, iotest.DataErrReader)
			if plain.Failure == nil && !json.Valid([]byte(plain.joinBatches())) {
				t.Errorf("%s: response %s is invalid JSON", providerType, plain.joinBatches())
			}

			streamed := replayBody(usageRequest, iotest.DataErrReader)
			bytewise := replayBody(usageRequest, iotest.OneByteReader)
			if streamed.getKind() != bytewise.getKind() || streamed.Usage != bytewise.Usage {
				t.Errorf("%s: result is %+v in one read, but %+v byte by byte", providerType, streamed, bytewise)
			}
			for line := range strings.Lines(streamed.joinBatches()) {
				data, isData := strings.CutPrefix(line, "data: ")
				if line != "\n" && data != "[DONE]\n" && (!isData || !json.Valid([]byte(data))) {
					t.Errorf("%s: forwarded line %q is not a data field with valid JSON", providerType, line)
				}
			}
		}
	})
}
