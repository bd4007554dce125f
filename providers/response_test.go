package providers_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/providers"
)

// The responses in this file are synthetic.

func buildChunkEvent(delta, finishReason string) string {
	return `data: {"id":"c","choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finishReason + "}]}\n\n"
}

func buildCompletion(message, finishReason string) string {
	return `{"id":"c","choices":[{"index":0,"message":` + message + `,"finish_reason":"` + finishReason + `"}],` +
		`"usage":{"prompt_tokens":3,"completion_tokens":2,"cost":0.5}}`
}

var (
	roleEvent      = buildChunkEvent(`{"role":"assistant","content":"","refusal":null,"tool_calls":[]}`, "null")
	textEvent      = buildChunkEvent(`{"content":"an \"error\": [DONE]"}`, "null")
	reasoningEvent = buildChunkEvent(`{"reasoning":"hm"}`, "null")
	stopEvent      = buildChunkEvent(`{}`, `"stop"`)
)

const (
	doneEvent       = "data: [DONE]\n\n"
	usageEvent      = `data: {"id":"c","choices":[],"usage":{"prompt_tokens":3}}` + "\n\n"
	errorEvent      = `data: {"error":{"code":502,"message":"SECRET"}}` + "\n\n"
	toolCallMessage = `{"tool_calls":[{"id":"t","type":"function","function":{"name":"f","arguments":"{}"}}]}`
)

func TestStream_ForwardsChunksAndClassifiesTermination(t *testing.T) {
	const unavailable, badOutput = providers.KindUnavailable, providers.KindBadOutput
	complete := textEvent + stopEvent + doneEvent
	twoChoices := textEvent + strings.Replace(textEvent, `"index":0`, `"index":1`, 1)
	longEvent := buildChunkEvent(`{"content":"`+strings.Repeat("x", 40_000)+`"}`, "null")
	refusalEvent := buildChunkEvent(`{"refusal":"no"}`, "null")
	keepAlives := ": wait\n\nevent: ping\ndata: {}\n\ndata:\n\n"

	for name, test := range map[string]struct {
		body, expectedEvents string
		expectedKind         providers.Kind
	}{
		"complete":       {roleEvent + complete, roleEvent + complete, ""},
		"long event":     {longEvent + doneEvent, longEvent + doneEvent, ""},
		"refusal":        {refusalEvent + doneEvent, refusalEvent + doneEvent, ""},
		"keep-alives":    {"\ufeff\n:\n\n" + textEvent + keepAlives + stopEvent + doneEvent, complete, ""},
		"CRLF, no space": {strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(complete), complete, ""},
		"data on two lines": {
			strings.Replace(textEvent, `"c",`, "\"c\",\ndata: ", 1) + doneEvent,
			strings.Replace(textEvent, `"c",`, `"c", `, 1) + doneEvent, "",
		},
		"no terminator":          {textEvent + stopEvent, complete, ""},
		"no final newline":       {textEvent + strings.TrimSpace(stopEvent), complete, ""},
		"event after terminator": {textEvent + doneEvent + textEvent, textEvent + doneEvent, ""},
		"usage not requested":    {textEvent + stopEvent + usageEvent + doneEvent, complete, ""},
		"null error":             {strings.Replace(textEvent, `{`, `{"error":null,`, 1) + doneEvent, textEvent + doneEvent, ""},
		"error after finish":     {textEvent + stopEvent + errorEvent + doneEvent, complete, ""},

		"truncated":                  {roleEvent + textEvent, roleEvent + textEvent, unavailable},
		"truncated in finish chunk":  {textEvent + stopEvent[:len(stopEvent)-4], textEvent, unavailable},
		"second choice not finished": {twoChoices + stopEvent, twoChoices + stopEvent, unavailable},
		"error before terminator":    {textEvent + errorEvent + doneEvent, textEvent, unavailable},
		"finish reason error":        {textEvent + buildChunkEvent(`{}`, `"error"`) + doneEvent, textEvent, unavailable},
		"x_groq error":               {textEvent + `data: {"x_groq":{"error":"SECRET"}}` + "\n\n", textEvent, unavailable},
		"error event type":           {textEvent + "event: error\ndata: SECRET\n\n" + doneEvent, textEvent, unavailable},
		"error without field name":   {textEvent + `{"error":{"code":400}}` + "\n", textEvent, badOutput},
		"malformed chunk":            {textEvent + "data: {\"SECRET\n\n" + stopEvent + doneEvent, textEvent, badOutput},
		"only reasoning":             {reasoningEvent + stopEvent + doneEvent, reasoningEvent + stopEvent, badOutput},

		"truncated before content": {roleEvent, "", unavailable},
		"error before content":     {roleEvent + `data: {"error":{"code":429}}` + "\n\n", "", providers.KindRateLimit},
		"blank content":            {roleEvent + buildChunkEvent(`{"content":"\n "}`, "null") + stopEvent + doneEvent, "", badOutput},
		"non-streamed error":       {` {"error":{"code":401}}`, "", providers.KindAuth},
		"HTML":                     {"<html>SECRET</html>", "", badOutput},
	} {
		t.Run(name, func(t *testing.T) {
			result := replayResponse(t, streamRequest, test.body)
			if result.joinBatches() != test.expectedEvents || result.getKind() != test.expectedKind {
				t.Errorf("failure = %v after\n%sexpected kind %q after\n%s",
					result.Failure, result.joinBatches(), test.expectedKind, test.expectedEvents)
			}
		})
	}
}

func TestStream_NextBatchesEventsOfOneRead(t *testing.T) {
	var readers []io.Reader
	ending := stopEvent + usageEvent + doneEvent
	for _, read := range []string{roleEvent, textEvent + textEvent + textEvent[:9], textEvent[9:], ": wait\n\n", ending} {
		readers = append(readers, strings.NewReader(read))
	}
	provider := newReplayProvider(t, compatibleType, func() io.Reader { return io.MultiReader(readers...) })

	result := runAttempt(t.Context(), t, provider, newCall(t, usageRequest))
	if expected := []string{roleEvent + textEvent + textEvent, textEvent, ending}; !slices.Equal(result.Batches, expected) {
		t.Errorf("batches = %q, expected %q", result.Batches, expected)
	}
}

func TestStream_RecordsUsageFromErrorAfterFinishReason(t *testing.T) {
	const lateError = `data: {"id":"c","error":{"message":"SECRET"},"usage":{"prompt_tokens":3}}` + "\n\n"
	result := replayResponse(t, usageRequest, textEvent+stopEvent+lateError)
	if result.joinBatches() != textEvent+stopEvent+usageEvent+doneEvent || result.Usage.PromptTokens != 3 {
		t.Errorf("result = %+v, expected a complete stream with 3 prompt tokens", result)
	}
}

func TestCompletion_FailsWithoutContent(t *testing.T) {
	textCompletion := buildCompletion(`{"content":"hi"}`, "stop")
	const partialWithError = `{"content":"hi"},"error":{"code":502,"message":"SECRET"}`
	for name, test := range map[string]struct {
		body     string
		expected providers.Kind
	}{
		"text":                    {"\n  \n" + textCompletion, ""},
		"refusal":                 {buildCompletion(`{"content":null,"refusal":"no"}`, "stop"), ""},
		"tool call":               {buildCompletion(toolCallMessage, "tool_calls"), ""},
		"null error":              {`{"error":null,` + textCompletion[1:], ""},
		"blank":                   {buildCompletion(`{"content":" \n"}`, "stop"), providers.KindBadOutput},
		"only reasoning":          {buildCompletion(`{"content":"","reasoning":"hm"}`, "length"), providers.KindBadOutput},
		"filtered":                {buildCompletion(`{"content":null}`, "content_filter"), providers.KindBadRequest},
		"partial text with error": {buildCompletion(partialWithError, "error"), providers.KindUnavailable},
	} {
		for mode, request := range requestByMode {
			t.Run(name+"/"+mode, func(t *testing.T) {
				result := replayResponse(t, request, test.body)
				if result.getKind() != test.expected || (result.Failure != nil && !result.Failure.Billed) {
					t.Errorf("failure = %#v, expected kind %q, billed if it failed", result.Failure, test.expected)
				}
				if strings.Contains(result.joinBatches(), "error") {
					t.Errorf("response %s contains an error member", result.joinBatches())
				}
				expectedUsage := providers.Usage{PromptTokens: 3, CompletionTokens: 2, CostUSD: 0.5, CostKnown: true}
				if result.Usage != expectedUsage {
					t.Errorf("usage = %+v, expected %+v", result.Usage, expectedUsage)
				}
			})
		}
	}
}

func TestCompletion_MalformedBodyFailsWithCause(t *testing.T) {
	for body, expected := range map[string]string{
		"  \n":                "response body is empty",
		`{"choices":[`:        "invalid JSON",
		`{"choices":[]}`:      "has no content",
		"<html>":              "check its baseUrl",
		textEvent + doneEvent: "returned a stream",
	} {
		result := replayResponse(t, plainRequest, body)
		if result.getKind() != providers.KindBadOutput || !strings.Contains(result.Failure.Message, expected) {
			t.Errorf("body %q: failure = %v, expected kind bad_output with %q", body, result.Failure, expected)
		}
	}
}

func TestCompletion_TruncationByCallerLimitIsNotModelFault(t *testing.T) {
	result := replayResponse(t, `{"model":"m","max_tokens":5,`+helloMessages+`}`, buildCompletion(`{"reasoning":"hm"}`, "length"))
	if result.getKind() != providers.KindBadRequest || result.Failure.IsModelFault() {
		t.Errorf("failure = %v, expected kind bad_request", result.Failure)
	}
}

func buildCompletionWithUsage(usageMembers string) string {
	return `{"choices":[{"message":{"content":"hi"}}],"usage":{` + usageMembers + `}}`
}

func TestUsage_IgnoresImplausibleValues(t *testing.T) {
	result := replayResponse(t, plainRequest, buildCompletionWithUsage(`"prompt_tokens":-1,"completion_tokens":1e99,"cost":null`))
	if result.Failure != nil || result.Usage != (providers.Usage{}) {
		t.Errorf("result = %+v, expected success with zero usage", result)
	}
}

func TestUsage_AddsUpstreamCostForBYOK(t *testing.T) {
	for members, expected := range map[string]providers.Usage{
		`"is_byok":true,"cost":0.25,"cost_details":{"upstream_inference_cost":5}`: {CostUSD: 5.25, CostKnown: true},
		`"cost":5,"cost_details":{"upstream_inference_cost":5},"is_byok":false`:   {CostUSD: 5, CostKnown: true},
		`"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":null}`: {},
	} {
		if actual := replayResponse(t, plainRequest, buildCompletionWithUsage(members)).Usage; actual != expected {
			t.Errorf("%s: usage = %+v, expected %+v", members, actual, expected)
		}
	}
}
