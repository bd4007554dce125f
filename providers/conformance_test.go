package providers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
)

func TestConformance_EveryTypeSatisfiesProviderContract(t *testing.T) {
	for _, providerType := range providers.ListTypes() {
		t.Run(providerType, func(t *testing.T) { runConformanceSuite(t, providerType) })
	}
}

// runConformanceSuite tests one provider type against the simulator, streamed and non-streamed.
func runConformanceSuite(t *testing.T, providerType string) {
	for mode, streamMembers := range map[string]string{
		"plain":    "",
		"streamed": `"stream":true,"stream_options":{"include_usage":true},`,
	} {
		for name, test := range map[string]func(conformanceFixture){
			"returns text and usage":   conformanceFixture.testTextResponse,
			"returns tool calls":       conformanceFixture.testToolCalls,
			"sends images":             conformanceFixture.testImages,
			"sends key in one header":  conformanceFixture.testAuthentication,
			"classifies HTTP statuses": conformanceFixture.testStatusClassification,
			"classifies faults":        conformanceFixture.testFaultClassification,
			"returns at first token":   conformanceFixture.testFaultAfterFirstToken,
			"propagates cancellation":  conformanceFixture.testCancellation,
			"does not follow redirect": conformanceFixture.testRedirect,
		} {
			t.Run(mode+"/"+name, func(t *testing.T) {
				t.Parallel()
				// Parallel tests would close the connections of the shared transport.
				client := &http.Client{Transport: new(http.Transport)}
				t.Cleanup(client.CloseIdleConnections)
				server := startSimulator(t)
				server.StartRecording()
				test(conformanceFixture{t, server, newProvider(t, providerType, server.URL, client), providerType, streamMembers})
			})
		}
	}
}

type conformanceFixture struct {
	*testing.T
	server       *simulator.Server
	provider     providers.Provider
	providerType string
	// streamMembers are the request members that enable streaming, or "".
	streamMembers string
}

func (f conformanceFixture) isStreamed() bool { return f.streamMembers != "" }

func (f conformanceFixture) buildCall(members string) providers.Call {
	return newCall(f, `{"model":"fast",`+f.streamMembers+members+"}")
}

func (f conformanceFixture) sendRequest(behaviour simulator.Behaviour, members string) attemptResult {
	f.server.SetModel("m", behaviour)
	return runAttempt(f.Context(), f, f.provider, f.buildCall(members))
}

func (f conformanceFixture) getLastRequest() simulator.Request {
	return f.server.Requests()[f.server.CallCount("m")-1]
}

// decodedResponse is a response as decoded by OpenAI's SDK.
type decodedResponse struct {
	Text, Reasoning, FinishReason string
	// ToolCalls has the name and the arguments of each call.
	ToolCalls []string
}

func decodeResponse(t *testing.T, result attemptResult) (decoded decodedResponse, completion openai.ChatCompletion) {
	t.Helper()
	if body := result.joinBatches(); strings.HasPrefix(body, "data:") {
		completion = accumulateChunks(t, body)
		for line := range strings.Lines(body) {
			delta := gjson.Get(strings.TrimPrefix(line, "data: "), "choices.0.delta")
			decoded.Reasoning += delta.Get("reasoning").Str + delta.Get("reasoning_content").Str
		}
	} else {
		if err := json.Unmarshal([]byte(body), &completion); err != nil {
			t.Fatalf("cannot decode response %q (failure: %v): %v", body, result.Failure, err)
		}
		decoded.Reasoning = gjson.Get(body, "choices.0.message.reasoning").Str
	}

	choice := completion.Choices[0]
	decoded.Text = choice.Message.Content
	decoded.FinishReason = choice.FinishReason
	usedIDs := []string{""}
	for _, call := range choice.Message.ToolCalls {
		if slices.Contains(usedIDs, call.ID) {
			t.Errorf("tool call id %q is empty or duplicated", call.ID)
		}
		usedIDs = append(usedIDs, call.ID)
		decoded.ToolCalls = append(decoded.ToolCalls, call.Function.Name+gjson.Get(call.Function.Arguments, "@ugly").Raw)
	}
	return decoded, completion
}

func (f conformanceFixture) assertResponse(result attemptResult, expected decodedResponse) openai.ChatCompletion {
	f.Helper()
	actual, completion := decodeResponse(f.T, result)
	hasTerminator := strings.HasSuffix(result.joinBatches(), doneEvent)
	if diff := cmp.Diff(expected, actual); diff != "" || result.Failure != nil || hasTerminator != f.isStreamed() {
		f.Errorf("response %s with failure %v (-expected +actual):\n%s", result.joinBatches(), result.Failure, diff)
	}
	return completion
}

func (f conformanceFixture) testTextResponse() {
	const text = "Ẹ káàbọ̀ \"a\\b\"\n\ndata: [DONE] 😀"
	behaviour := simulator.Behaviour{Text: text, Reasoning: "hm", PromptTokens: 30, CachedTokens: 20, CompletionTokens: 7, NoCost: true}
	result := f.sendRequest(behaviour, `"max_tokens":77,"user":"ada",`+helloMessages)

	completion := f.assertResponse(result, decodedResponse{Text: text, Reasoning: "hm", FinishReason: "stop"})
	if result.Usage != (providers.Usage{PromptTokens: 30, CompletionTokens: 7}) ||
		completion.Usage.TotalTokens != 37 || completion.Usage.PromptTokensDetails.CachedTokens != 20 {
		f.Errorf("usage = %+v in %s, expected 30 prompt (20 cached) and 7 completion tokens", result.Usage, result.joinBatches())
	}
	if completion.ID == "" || completion.Model != "m" || completion.Created == 0 {
		f.Errorf("response %s lacks id, created or model \"m\"", result.joinBatches())
	}

	request := f.getLastRequest()
	body := string(request.Body)
	if !json.Valid(request.Body) || !strings.Contains(body, ":77") || strings.Contains(body, "ada") {
		f.Errorf("request body = %s, expected valid JSON with the output limit 77 and no user", body)
	}
	if actual := request.Header.Get("Content-Length"); actual != strconv.Itoa(len(body)) {
		f.Errorf("Content-Length = %q, expected %d", actual, len(body))
	}
}

const twoTools = `"tools":[{"type":"function","function":{"name":"weather",` +
	`"parameters":{"type":"object","properties":{"city":{"type":"string"}}}}},{"type":"function","function":{"name":"now"}}],`

func (f conformanceFixture) testToolCalls() {
	behaviour := simulator.Behaviour{Text: "Sunny", ToolCalls: []simulator.ToolCall{
		{Name: "weather", Arguments: `{"city":"Ọ̀yọ́ \"x\""}`},
		{Name: "now", Arguments: "{}"},
	}}
	f.assertResponse(f.sendRequest(behaviour, twoTools+helloMessages),
		decodedResponse{FinishReason: "tool_calls", ToolCalls: []string{`weather{"city":"Ọ̀yọ́ \"x\""}`, "now{}"}})

	const history = `"messages":[{"role":"user","content":"hi"},` +
		`{"role":"assistant","content":null,"tool_calls":[{"id":"a1b2c3d4e","type":"function",` +
		`"extra_content":{"google":{"thought_signature":"U0lHTkVE"}},"function":{"name":"now","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"a1b2c3d4e","content":"noon"}]`
	f.assertResponse(f.sendRequest(behaviour, twoTools+history), decodedResponse{Text: "Sunny", FinishReason: "stop"})
	if body := string(f.getLastRequest().Body); !gjson.Valid(body) || !strings.Contains(body, "noon") {
		f.Errorf("request body = %s, expected valid JSON with the tool result", body)
	}
}

func (f conformanceFixture) testImages() {
	data := "iVBORw0KGgo" + strings.Repeat("A", 50_001)
	members := `"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + data + `"}}]}]`
	f.assertResponse(f.sendRequest(simulator.Behaviour{Text: "A dot"}, members), decodedResponse{Text: "A dot", FinishReason: "stop"})

	body := string(f.getLastRequest().Body)
	if !gjson.Valid(body) || !strings.Contains(body, data+`"`) || !strings.Contains(body, "image/png") {
		f.Errorf("request body = %.300s, expected valid JSON with the image data and its media type", body)
	}
}

// keyHeaderByType has the types that do not send a bearer token.
var keyHeaderByType = map[string]string{"anthropic": "X-Api-Key", "google": "X-Goog-Api-Key"}

func (f conformanceFixture) testAuthentication() {
	f.server.SetModel("m", simulator.Behaviour{})
	headerName, prefix := keyHeaderByType[f.providerType], ""
	if headerName == "" {
		headerName, prefix = "Authorization", "Bearer "
	}

	call := f.buildCall(helloMessages)
	for key, expected := range map[string][]string{"sk-1\n": {prefix + "sk-1"}, "": nil} {
		call.Key = key
		runAttempt(f.Context(), f, f.provider, call)
		request := f.getLastRequest()
		if !slices.Equal(request.Header[headerName], expected) || strings.Count(fmt.Sprintf("%s", request), "sk-1") != len(expected) {
			f.Errorf("key %q: request = %s, expected the key only in %s = %q", key, request, headerName, expected)
		}
	}

	call.Key = "SECRET\nSECRET"
	if result := runAttempt(f.Context(), f, f.provider, call); result.getKind() != providers.KindAuth {
		f.Errorf("key with a newline: failure = %v, expected kind auth", result.Failure)
	}
}

func (f conformanceFixture) testStatusClassification() {
	for status, expected := range map[int]providers.Kind{
		400: providers.KindBadRequest, 401: providers.KindAuth, 402: providers.KindCredit, 404: providers.KindModelNotFound,
		413: providers.KindBadRequest, 429: providers.KindRateLimit, 500: providers.KindUnavailable,
		503: providers.KindUnavailable, 504: providers.KindTimeout, 529: providers.KindUnavailable,
	} {
		callsBefore := f.server.CallCount("m")
		result := f.sendRequest(simulator.Behaviour{Status: status, Header: http.Header{"Retry-After": {"3"}}}, helloMessages)
		if result.getKind() != expected || result.Failure.Status != status || result.Failure.RetryAfter != 3*time.Second {
			f.Errorf("status %d: failure = %#v, expected kind %s and RetryAfter 3s", status, result.Failure, expected)
		}
		if requestCount := f.server.CallCount("m") - callsBefore; requestCount != 1 {
			f.Errorf("status %d: %d requests were sent, expected 1", status, requestCount)
		}
	}
}

func (f conformanceFixture) testFaultClassification() {
	for fault, expected := range map[simulator.Fault]providers.Kind{
		simulator.FaultEmpty:         providers.KindBadOutput,
		simulator.FaultContentFilter: providers.KindBadRequest,
		simulator.FaultDisconnect:    providers.KindUnavailable,
		simulator.FaultInBandError:   providers.KindUnavailable,
	} {
		result := f.sendRequest(simulator.Behaviour{Fault: fault, AfterChunks: -1}, helloMessages)
		expectsModelFault := fault != simulator.FaultContentFilter
		if result.getKind() != expected || result.joinBatches() != "" ||
			!result.Failure.Billed || result.Failure.IsModelFault() != expectsModelFault {
			f.Errorf("fault %d: failure = %#v after %q, expected a billed %s and no output",
				fault, result.Failure, result.joinBatches(), expected)
		}
	}
}

// testFaultAfterFirstToken asserts that every kind of content starts a stream, and that a later fault fails it.
func (f conformanceFixture) testFaultAfterFirstToken() {
	for firstToken, behaviour := range map[string]simulator.Behaviour{
		`"content":"one "`: {Text: "one two"},
		`"reasoning":"hm"`: {Reasoning: "hm"},
		`"name":"now"`:     {ToolCalls: []simulator.ToolCall{{Name: "now", Arguments: "{}"}}},
	} {
		for _, fault := range []simulator.Fault{simulator.FaultDisconnect, simulator.FaultInBandError} {
			behaviour.Fault = fault
			result := f.sendRequest(behaviour, twoTools+helloMessages)
			output := result.joinBatches()
			if result.getKind() != providers.KindUnavailable || strings.Contains(output, firstToken) != f.isStreamed() ||
				strings.Contains(output, doneEvent) || strings.Contains(output, `"error"`) {
				f.Errorf("fault %d: failure = %v after %q, expected kind unavailable, after %s only if streamed",
					fault, result.Failure, output, firstToken)
			}
		}
	}
}

func (f conformanceFixture) waitForCancelCount(expected int) {
	testkit.WaitUntil(f, "the simulator detects the disconnect", func() bool { return f.server.CancelCount("m") == expected })
}

func (f conformanceFixture) testCancellation() {
	call := f.buildCall(helloMessages)
	faults := []simulator.Fault{simulator.FaultHang, simulator.FaultHangAfterHeaders, simulator.FaultKeepAliveOnly, simulator.FaultStall}
	for i, fault := range faults {
		f.server.SetModel("m", simulator.Behaviour{Fault: fault})
		ctx, cancel := context.WithCancel(f.Context())
		results := make(chan attemptResult, 1)
		go func() { results <- runAttempt(ctx, f, f.provider, call) }()
		for f.server.CallCount("m") == i && len(results) == 0 {
			time.Sleep(time.Millisecond)
		}
		if fault == simulator.FaultKeepAliveOnly {
			time.Sleep(25 * time.Millisecond) // This is longer than the keep-alive interval.
		}

		cancel()
		result := <-results
		if result.getKind() != providers.KindAborted || !result.Failure.Billed ||
			(fault != simulator.FaultStall && result.joinBatches() != "") {
			f.Errorf("fault %d: result = %+v, expected a billed failure of kind aborted", fault, result)
		}
		f.waitForCancelCount(i + 1)
	}

	if f.isStreamed() {
		reply, err := f.provider.Send(f.Context(), call)
		if err != nil {
			f.Fatal(err)
		}
		reply.Stream.Close()
		f.waitForCancelCount(f.server.CallCount("m"))
	}
}

func (f conformanceFixture) testRedirect() {
	assertRedirectIsNotFollowed(f.T, f.server, f.provider, f.buildCall(helloMessages))
}

func assertRedirectIsNotFollowed(t *testing.T, server *simulator.Server, provider providers.Provider, call providers.Call) {
	t.Helper()
	target := startSimulator(t)
	header := http.Header{"Location": {target.URL + "/chat/completions"}}
	server.SetModel("m", simulator.Behaviour{Status: http.StatusTemporaryRedirect, Header: header})

	result := runAttempt(t.Context(), t, provider, call)
	if result.getKind() != providers.KindOther || target.CallCount("m") != 0 {
		t.Errorf("failure = %v with %d requests to the redirect target, expected kind other and 0", result.Failure, target.CallCount("m"))
	}
}
