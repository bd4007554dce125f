package translate_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"google.golang.org/genai"

	"github.com/evalloop/evalloop/providers"
)

// testingT is what testing.T and rapid.T have in common.
type testingT interface {
	Helper()
	Errorf(string, ...any)
	Fatalf(string, ...any)
}

const (
	oldClaude, newClaude = "claude-haiku-4-5", "claude-opus-5-5"
	oldGemini, newGemini = "gemini-2.5-flash", "gemini-3.5-flash"

	helloMessages = `"messages":[{"role":"user","content":"hi"}]`
	oneTool       = `"tools":[{"type":"function","function":{"name":"f"}}]`

	thinkingBlock   = `{"type":"thinking","thinking":"hm","signature":"U0lH"}`
	claudeSignature = `"extra_content":{"anthropic":{"thinking":[` + thinkingBlock + "]}},"
	geminiSignature = `"extra_content":{"google":{"thought_signature":"U0lH"}},`
)

func buildMessages(messages ...string) string {
	return `"messages":[` + strings.Join(messages, ",") + "]"
}

func buildUserMessage(content string) string { return `{"role":"user","content":` + content + "}" }

func buildImagePart(imageURL string) string {
	return `{"type":"image_url","image_url":{"url":"` + imageURL + `","detail":"low"}}`
}

func buildAssistantMessage(toolCalls ...string) string {
	return `{"role":"assistant","content":null,"tool_calls":[` + strings.Join(toolCalls, ",") + "]}"
}

func buildToolCall(id, name, arguments string, extraMembers ...string) string {
	return fmt.Sprintf(`{%s"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}`,
		strings.Join(extraMembers, ""), id, name, arguments)
}

func buildToolResult(id, content string) string {
	return `{"role":"tool","tool_call_id":"` + id + `","content":` + content + "}"
}

// stubUpstream is an in-memory Anthropic or Google, depending on call.Model. Its responses are synthetic.
type stubUpstream struct {
	call            providers.Call
	sendTemperature bool
	// responses are returned in order, and then empty bodies. The status is 400 after a "!" prefix, otherwise 200.
	responses []string

	requests []*http.Request
}

func newStub(model string, responses ...string) *stubUpstream {
	return &stubUpstream{call: providers.Call{Model: model}, responses: responses}
}

func (s *stubUpstream) RoundTrip(request *http.Request) (*http.Response, error) {
	var body string
	if len(s.requests) < len(s.responses) {
		body = s.responses[len(s.requests)]
	}
	s.requests = append(s.requests, request)

	status := http.StatusOK
	body, isRejection := strings.CutPrefix(body, "!")
	if isRejection {
		status = http.StatusBadRequest
	}
	return &http.Response{StatusCode: status, ContentLength: -1, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (s *stubUpstream) isAnthropic() bool { return strings.HasPrefix(s.call.Model, "claude") }

func (s *stubUpstream) newProvider(t testingT) providers.Provider {
	config := providers.Config{
		Type: "google", BaseURL: "http://127.0.0.1/v1", SendTemperature: s.sendTemperature, HTTPClient: &http.Client{Transport: s},
	}
	if s.isAnthropic() {
		config.Type = "anthropic"
	}
	provider, err := providers.New(config)
	if err != nil {
		t.Fatalf("providers.New: %v", err)
	}
	return provider
}

// sendChat returns the response body, or the events that preceded any failure.
func (s *stubUpstream) sendChat(t testingT, members string) (string, *providers.Failure) {
	t.Helper()
	request, err := providers.ChatFormat.ParseRequest([]byte(`{"model":"fast",` + members + "}"))
	if err != nil {
		t.Fatalf("ParseRequest: %v", err)
	}
	s.call.Request = request

	reply, err := s.newProvider(t).Send(context.Background(), s.call)
	if reply.Stream != nil {
		defer reply.Stream.Close()
		for err == nil {
			var events []byte
			events, err = reply.Stream.Next()
			reply.Body = append(reply.Body, events...)
		}
	}
	failure, _ := errors.AsType[*providers.Failure](err)
	return string(reply.Body), failure
}

// translateRequest returns the upstream request body for members, after validating it with the vendor's SDK.
func (s *stubUpstream) translateRequest(t testingT, members string) gjson.Result {
	t.Helper()
	if _, failure := s.sendChat(t, members); len(s.requests) == 0 {
		t.Fatalf("no request was sent: %v", failure)
	}
	return s.validateLastBody(t)
}

func (s *stubUpstream) readLastBody() []byte {
	reader, _ := s.requests[len(s.requests)-1].GetBody()
	body, _ := io.ReadAll(reader)
	return body
}

func (s *stubUpstream) validateLastBody(t testingT) gjson.Result {
	t.Helper()
	body := s.readLastBody()
	if s.isAnthropic() {
		validateWithAnthropicSDK(t, body)
	} else {
		validateWithGoogleSDK(t, body)
	}
	return gjson.ParseBytes(body)
}

// validateWithAnthropicSDK checks that every member of body is preserved by a round trip through the SDK's types, which
// drop unknown ones.
func validateWithAnthropicSDK(t testingT, body []byte) {
	t.Helper()
	var params anthropic.MessageNewParams
	if err := json.Unmarshal(body, &params); err != nil {
		t.Fatalf("Anthropic's SDK cannot decode %s: %v", body, err)
	}
	reencoded, err := json.Marshal(params)
	if err != nil {
		t.Fatalf("Anthropic's SDK cannot encode %s: %v", body, err)
	}

	expected := decodeJSON(t, string(body)).(map[string]any)
	// The SDK sets "stream" itself, and targets a version of the API without sampling settings.
	for _, key := range []string{"stream", "temperature", "top_p", "top_k"} {
		delete(expected, key)
	}
	if diff := gocmp.Diff(any(expected), decodeJSON(t, string(reencoded))); diff != "" {
		t.Errorf("request changed in a round trip through Anthropic's SDK (-sent +reencoded):\n%s", diff)
	}
}

func validateWithGoogleSDK(t testingT, body []byte) {
	t.Helper()
	var request struct {
		Contents          []*genai.Content        `json:"contents"`
		SystemInstruction *genai.Content          `json:"systemInstruction"`
		GenerationConfig  *genai.GenerationConfig `json:"generationConfig"`
		Tools             []*genai.Tool           `json:"tools"`
		ToolConfig        *genai.ToolConfig       `json:"toolConfig"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil || !json.Valid(body) {
		t.Fatalf("Google's SDK cannot decode %s: %v", body, err)
	}
}

func decodeJSON(t testingT, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(cmp.Or(text, "null")), &value); err != nil {
		t.Fatalf("invalid JSON %s: %v", text, err)
	}
	return value
}

// assertPaths checks that actual has the values in expectedMembers, JSON members whose keys are gjson paths into actual. A
// null value means that the path is absent.
func assertPaths(t testingT, actual gjson.Result, expectedMembers string) {
	t.Helper()
	for path, expected := range decodeJSON(t, "{"+expectedMembers+"}").(map[string]any) {
		if diff := gocmp.Diff(expected, decodeJSON(t, actual.Get(path).Raw)); diff != "" {
			t.Errorf("path %s of %s (-expected +actual):\n%s", path, actual.Raw, diff)
		}
	}
}
