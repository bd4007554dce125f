package providers_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers"
)

// dialectCase has the request members, other than model and messages, before and after a dialect rewrites them.
type dialectCase struct {
	providerType, model string
	call                providers.Call
	input, expected     string
}

func assertDialectCases(t *testing.T, cases []dialectCase) {
	t.Helper()
	for _, test := range cases {
		model := cmp.Or(test.model, "m")
		buildBody := func(members string) string {
			return `{"model":"` + model + `",` + strings.TrimSuffix(helloMessages+","+members, ",") + "}"
		}
		test.call.Request = newCall(t, buildBody(test.input)).Request
		test.call.Model = model

		request := captureRequest(t, providers.Config{Type: test.providerType}, test.call)
		if diff := diffJSON(t, buildBody(test.expected), request.body); diff != "" {
			t.Errorf("type %s, model %s, input %s (-expected +actual):\n%s", test.providerType, model, test.input, diff)
		}
	}
}

func TestDialects_RewriteOutputLimitAndStreamOptions(t *testing.T) {
	const (
		oldLimit = `"stream":true,"max_tokens":9`
		newLimit = `"stream":true,"max_completion_tokens":9`
		usage    = `,"stream_options":{"include_usage":true}`
	)
	assertDialectCases(t, []dialectCase{
		{providerType: "openrouter", input: newLimit, expected: newLimit},
		{providerType: "openai", input: oldLimit, expected: newLimit + usage},
		{providerType: "ollama", input: newLimit, expected: oldLimit + usage},
		{providerType: "groq", input: oldLimit + usage, expected: newLimit},
		{providerType: "cerebras", call: providers.Call{MaxTokens: 4}, input: `"max_tokens":9`, expected: `"max_completion_tokens":4`},
		{providerType: "together", input: newLimit, expected: oldLimit},
		{providerType: "requesty", input: `"stream":true,"requesty":{"tags":[]}`, expected: `"stream":true,"requesty":{"tags":[]}` + usage},
		{providerType: "cencori", input: newLimit, expected: oldLimit + usage},
		{
			providerType: "mistral",
			input:        `"stream":true,"seed":7,"store":false,"safe_prompt":true` + usage,
			expected:     `"stream":true,"random_seed":7,"safe_prompt":true`,
		},
	})
}

func TestDialects_EncodeDefaultReasoningEffort(t *testing.T) {
	noReasoning := providers.Call{Reasoning: "none"}
	requiredReasoning := providers.Call{Reasoning: "none", CatalogEntry: &providers.Model{RequiresReasoning: true}}
	assertDialectCases(t, []dialectCase{
		{providerType: "openrouter", call: noReasoning, input: `"reasoning":null`, expected: `"reasoning":{"effort":"none"}`},
		{providerType: "openrouter", call: requiredReasoning, expected: `"reasoning":{"effort":"low"}`},
		{providerType: "openrouter", call: noReasoning, input: `"reasoning_effort":"high"`, expected: `"reasoning_effort":"high"`},
		{providerType: "ollama", call: noReasoning, expected: `"reasoning_effort":"none"`},
		{providerType: "cerebras", model: "gpt-oss-120b", call: noReasoning, expected: `"reasoning_effort":"low"`},
		{providerType: "groq", model: "qwen/qwen3-32b", call: noReasoning, expected: `"reasoning_effort":"none"`},
		{providerType: "groq", model: "qwen/qwen3-32b", call: providers.Call{Reasoning: "high"}},
		{providerType: "groq", model: "llama-3.3-70b-versatile", call: noReasoning},
		{providerType: "mistral", call: providers.Call{Reasoning: "medium"}, expected: `"reasoning_effort":"high"`},
		{providerType: "together", call: noReasoning, expected: `"reasoning":{"enabled":false}`},
	})
}

func TestOpenAIDialect_AdaptsSamplingAndEffortToModel(t *testing.T) {
	const tools = `"tools":[{"type":"function"}]`
	cases := []dialectCase{
		{model: "gpt-4.1", call: providers.Call{Reasoning: "low", Temperature: new(0.5)}, expected: `"temperature":0.5`},
		{model: "gpt-5-chat-latest", input: `"temperature":0`, expected: `"temperature":0`},
		{model: "o3", call: providers.Call{Reasoning: "none"}, input: `"temperature":0,"top_p":0.5`, expected: `"reasoning_effort":"low"`},
		{model: "gpt-5-mini", call: providers.Call{Reasoning: "none", Temperature: new(0.5)}, expected: `"reasoning_effort":"minimal"`},
		{model: "gpt-5.2", input: `"temperature":0`, expected: `"temperature":0`},
		{model: "gpt-5.2", input: `"temperature":0,"reasoning_effort":"low"`, expected: `"reasoning_effort":"low"`},
		{model: "gpt-5.6", input: `"temperature":0`},
		{model: "gpt-5.6", call: providers.Call{Reasoning: "high"}, input: tools, expected: `"reasoning_effort":"none",` + tools},
		{model: "gpt-5.6", input: `"reasoning_effort":"high",` + tools, expected: `"reasoning_effort":"high",` + tools},
	}
	for i := range cases {
		cases[i].providerType = "openai"
	}
	assertDialectCases(t, cases)
}

func TestDialects_OnlyOpenRouterSendsPrivacyAndMaxPrice(t *testing.T) {
	private := providers.Call{Private: true}
	maxPrice := providers.Price{PromptToken: 3e-6, CompletionToken: 15e-6}
	assertDialectCases(t, []dialectCase{
		{providerType: "openrouter", call: private, expected: `"provider":{"data_collection":"deny"}`},
		{
			providerType: "openrouter", call: private,
			input:    `"provider":{"data_collection":"allow","Data_Collection":"allow","sort":"price"}`,
			expected: `"provider":{"sort":"price","data_collection":"deny"}`,
		},
		{providerType: "requesty", call: private},
		{
			providerType: "openrouter", call: providers.Call{MaxPrice: providers.Price{PromptToken: 0.07e-6}},
			expected: `"provider":{"max_price":{"prompt":"0.07","completion":"0"}}`,
		},
		{
			providerType: "openrouter", call: providers.Call{Private: true, MaxPrice: maxPrice},
			input:    `"provider":{"max_price":{"prompt":"1.5","completion":99,"image":0.1},"zdr":true}`,
			expected: `"provider":{"zdr":true,"max_price":{"image":0.1,"prompt":"1.5","completion":"15"},"data_collection":"deny"}`,
		},
		{
			providerType: "openrouter", call: providers.Call{MaxPrice: maxPrice},
			input:    `"provider":{"data_collection":"allow","max_price":null}`,
			expected: `"provider":{"data_collection":"allow","max_price":{"prompt":"3","completion":"15"}}`,
		},
		{providerType: "openai", call: providers.Call{MaxPrice: providers.Price{PromptToken: 3e-6}}},
	})
}

func TestOpenAIDialect_SendTemperatureForwardsTemperatureToReasoningModel(t *testing.T) {
	call := newCall(t, `{"model":"m","temperature":0.3,`+helloMessages+`}`)
	call.Model = "o3"
	body := captureRequest(t, providers.Config{Type: "openai", SendTemperature: true}, call).body
	if gjson.Get(body, "temperature").Num != 0.3 {
		t.Errorf("request body = %s, expected temperature 0.3", body)
	}
}

func TestOllamaDialect_PrivateCallIsNotSentToCloudModel(t *testing.T) {
	for _, test := range []struct {
		baseURL, model string
		expectedSent   bool
	}{
		{"", "qwen3:8b", true},
		{"", "kimi-k2.5:cloud", false},
		{"", "gpt-oss:120b-cloud", false},
		{"https://ollama.com/v1", "qwen3:8b", false},
	} {
		call := newCall(t, plainRequest)
		call.Model = test.model
		call.Private = true
		captured := captureRequest(t, providers.Config{Type: "ollama", BaseURL: test.baseURL}, call)
		if isSent := captured.Request != nil; isSent != test.expectedSent {
			t.Errorf("model %s at %q: sent = %t, expected %t", test.model, test.baseURL, isSent, test.expectedSent)
		}
	}
}

func TestDialects_RemoveRejectedFeaturesFromHistory(t *testing.T) {
	const longID = "functions.a_tool_with_a_rather_long_name:0123456789"
	call := newCall(t, `{"model":"m","messages":[{"role":"developer","content":"Be brief."},{"role":"user","content":"hi"},
		{"role":"assistant","content":null,"refusal":null,"annotations":[],"reasoning":"r","reasoning_content":"r",
		"function_call":null,"tool_calls":[
			{"index":0,"id":"`+longID+`","type":"function","function":{"name":"f","arguments":"{}"},
			"extra_content":{"google":{"thought_signature":"c2ln"}}},
			{"id":"abcDEF123","type":"function","function":{"name":"f","arguments":"{\"id\":1}"}}]},
		{"role":"tool","tool_call_id":"`+longID+`","content":"1"},{"role":"tool","tool_call_id":"abcDEF123","content":"2"}]}`)
	for _, test := range []struct{ providerType, firstRole, messageKeys, callKeys, idPattern string }{
		{"mistral", "system", "role,content,tool_calls", "id,type,function", `^[a-zA-Z0-9]{9}$`},
		{"groq", "developer", "role,content,reasoning,tool_calls", "id,type,function", longID},
		{"cerebras", "developer", "role,content,reasoning,tool_calls", "id,type,function", longID},
		{"openai", "developer", "role,content,annotations,reasoning,reasoning_content,tool_calls", "id,type,function", `^.{1,40}$`},
		{
			"openrouter", "developer", "role,content,refusal,annotations,reasoning,reasoning_content,function_call,tool_calls",
			"index,id,type,function,extra_content", longID,
		},
	} {
		body := captureRequest(t, providers.Config{Type: test.providerType}, call).body
		getValue := func(path string) string { return gjson.Get(body, "messages."+path).String() }
		listKeys := func(path string) string {
			return strings.NewReplacer(`"`, "", "[", "", "]", "").Replace(getValue(path + ".@keys"))
		}

		id := getValue("2.tool_calls.0.id")
		isRewritten := getValue("0.role") == test.firstRole && listKeys("2") == test.messageKeys &&
			listKeys("2.tool_calls.0") == test.callKeys && regexp.MustCompile(test.idPattern).MatchString(id)
		isConsistent := getValue("3.tool_call_id") == id && getValue("4.tool_call_id") == "abcDEF123" &&
			getValue("2.tool_calls.1.function.arguments") == `{"id":1}`
		if !json.Valid([]byte(body)) || !isRewritten || !isConsistent {
			t.Errorf("request body = %s, expected %+v with matching tool call ids", body, test)
		}
	}
}

func TestDialects_LeaveCompatibleMessagesUnchanged(t *testing.T) {
	const (
		prefix = `[ {"role": "user", "content": "hi"} , `
		suffix = ` , {"role": "tool", "tool_call_id": "call_1", "content": "1"} ]`
		input  = prefix + `{"role": "assistant", "refusal": null, "tool_calls": [{"id": "call_1", "index": 0}]}` + suffix
	)
	body := captureRequest(t, providers.Config{Type: "openai"}, newCall(t, `{"model":"m", "messages" : `+input+`}`)).body
	expected := prefix + `{"role": "assistant","tool_calls": [{"id": "call_1"}]}` + suffix
	if actual := gjson.Get(body, "messages").Raw; actual != expected {
		t.Errorf("messages:\nactual   %s\nexpected %s", actual, expected)
	}
}
