package translate_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/providers"
)

var userQuestion = buildUserMessage(`"q"`)

func buildSchemaRequest(schema string) string {
	return helloMessages + `,"response_format":{"type":"json_schema","json_schema":{"name":"n","strict":true,"schema":` + schema + "}}"
}

// requestCase has a request's members, and the expected paths of each translation in the form of assertPaths.
type requestCase struct{ members, expectedAnthropic, expectedGemini string }

func runRequestCases(t *testing.T, cases map[string]requestCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			assertPaths(t, newStub(oldClaude).translateRequest(t, test.members), test.expectedAnthropic)
			assertPaths(t, newStub(oldGemini).translateRequest(t, test.members), test.expectedGemini)
		})
	}
}

func TestEncodeRequest_TranslatesMessages(t *testing.T) {
	const ephemeralText = `{"type":"text","text":"b","cache_control":{"type":"ephemeral"}}`
	runRequestCases(t, map[string]requestCase{
		"minimal request": {
			helloMessages,
			`"@this":{"model":"claude-haiku-4-5","max_tokens":32000,"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}]}`,
			`"@this":{"generationConfig":{},"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`,
		},
		"system and developer messages": {
			buildMessages(`{"content":"a","role":"system"}`, userQuestion, `{"role":"developer","content":[`+ephemeralText+`]}`),
			`"system":[{"type":"text","text":"a"},` + ephemeralText + `],"messages.#":1`,
			`"systemInstruction":{"parts":[{"text":"a"},{"text":"b"}]},"contents.#":1`,
		},
		"only a system message": {
			buildMessages(`{"role":"system","content":"a"}`),
			`"system":null,"messages.0.content.0.text":"a"`,
			`"contents.0":{"role":"user","parts":[{"text":"a"}]}`,
		},
		"empty, named and refusal messages": {
			buildMessages(`{"role":"assistant","refusal":"no"}`, `{"role":"user","name":"Ada","content":"q"}`,
				`{"role":"assistant","content":""}`, buildUserMessage(`" "`)),
			`"messages.#.content.#.text":[["(empty)"],["no"],["Ada:","q"],["(empty)"]]`,
			`"contents.#.role":["user","model","user","user"]`,
		},
		"images": {
			buildMessages(buildUserMessage("[" + buildImagePart(`data:image\/jpeg;base64,iVBORw0KGgoAAAAN`) + "," +
				buildImagePart("https://example.com/a.WEBP?x=1") + "," + buildImagePart("data:image/jpg;base64,AAAA") + "]")),
			`"messages.0.content.#.source":[{"type":"base64","media_type":"image/png","data":"iVBORw0KGgoAAAAN"},
				{"type":"url","url":"https://example.com/a.WEBP?x=1"},{"type":"base64","media_type":"image/jpeg","data":"AAAA"}]`,
			`"contents.0.parts.0":{"inlineData":{"mimeType":"image/png","data":"iVBORw0KGgoAAAAN"}},
				"contents.0.parts.1":{"fileData":{"mimeType":"image/webp","fileUri":"https://example.com/a.WEBP?x=1"}}`,
		},
		"PDF": {
			buildMessages(buildUserMessage(
				`[{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/octet-stream;base64,JVBERi0x"}}]`)),
			`"messages.0.content.0":{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0x"}}`,
			`"contents.0.parts.0.inlineData.mimeType":"application/pdf"`,
		},
	})
}

func TestEncodeRequest_TranslatesSamplingSettings(t *testing.T) {
	runRequestCases(t, map[string]requestCase{
		"supported and ignored settings": {
			helloMessages + `, "max_completion_tokens":9,"temperature" : 0,"top_k":3,"stop":"END","seed":4,` +
				`"n":1,"logprobs":false,"frequency_penalty":0,"store":true,"tools":null`,
			`"max_tokens":9,"temperature":0,"top_k":3,"stop_sequences":["END"]`,
			`"generationConfig":{"maxOutputTokens":9,"temperature":0,"topK":3,"stopSequences":["END"],"seed":4}`,
		},
		"temperature above 1": {
			helloMessages + `,"temperature":1.5,"top_p":0.5`,
			`"temperature":1,"top_p":null`,
			`"generationConfig":{"temperature":1.5,"topP":0.5}`,
		},
	})
}

func TestEncodeRequest_TranslatesToolsAndToolChoice(t *testing.T) {
	const parameters = `{"type":"object","properties":{"a":{"type":"string"}}}`
	runRequestCases(t, map[string]requestCase{
		"parameters without type": {
			helloMessages + `,"tools":[{"type":"function","function":{"name":"f","description":"d",` +
				`"parameters":{"properties":{"a":{"type":"string"}}}}}]`,
			`"tools":[{"name":"f","description":"d","input_schema":` + parameters + `}],"tool_choice":null`,
			`"tools":[{"functionDeclarations":[{"name":"f","description":"d","parametersJsonSchema":` + parameters + `}]}],
				"toolConfig":null`,
		},
		"strict tool": {
			helloMessages + `,"tools":[{"function":{"name":"f","strict":true}}]`,
			`"tools.0.strict":true`,
			`"toolConfig.functionCallingConfig.mode":"VALIDATED"`,
		},
		"tool_choice none": {
			helloMessages + `,"tool_choice":"none",` + oneTool,
			`"tool_choice":{"type":"none"}`,
			`"toolConfig.functionCallingConfig":{"mode":"NONE"}`,
		},
		"tool_choice required": {
			helloMessages + `,"tool_choice":"required",` + oneTool,
			`"tool_choice":{"type":"any"}`,
			`"toolConfig.functionCallingConfig":{"mode":"ANY"}`,
		},
		"parallel calls disabled": {
			helloMessages + `,"parallel_tool_calls":false,` + oneTool,
			`"tool_choice":{"type":"auto","disable_parallel_tool_use":true}`,
			`"toolConfig":null`,
		},
		"forced tool": {
			helloMessages + `,"tool_choice":{"type":"function","function":{"name":"f"}},` + oneTool,
			`"tool_choice":{"type":"tool","name":"f"}`,
			`"toolConfig.functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["f"]}`,
		},
		"allowed tools": {
			helloMessages + `,"tools":[{"function":{"name":"f"}},{"function":{"name":"g"}}],` +
				`"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[{"function":{"name":"g"}}]}}`,
			`"tools.#.name":["g"]`,
			`"tools.0.functionDeclarations.#.name":["g"]`,
		},
	})
}

func TestEncodeRequest_PairsToolCallsWithResults(t *testing.T) {
	const twoTexts = `[{"type":"text","text":"1"},{"type":"text","text":"2"}]`
	runRequestCases(t, map[string]requestCase{
		"results out of order": {
			buildMessages(userQuestion, buildAssistantMessage(buildToolCall("a", "f", `{"x":1}`), buildToolCall("b", "g", "")),
				buildToolResult("b", `""`), buildToolResult("a", twoTexts)),
			`"messages.#":3,
				"messages.1.content":[{"type":"tool_use","id":"a","name":"f","input":{"x":1}},
					{"type":"tool_use","id":"b","name":"g","input":{}}],
				"messages.2.content":[{"type":"tool_result","tool_use_id":"a","content":` + twoTexts + `},
					{"type":"tool_result","tool_use_id":"b"}]`,
			`"contents.#":3,
				"contents.1.parts":[{"functionCall":{"id":"a","name":"f","args":{"x":1}}},{"functionCall":{"id":"b","name":"g","args":{}}}],
				"contents.2.parts.#.functionResponse":
					[{"id":"a","name":"f","response":{"output":"1\n2"}},{"id":"b","name":"g","response":{"output":""}}]`,
		},
		"image in result": {
			buildMessages(userQuestion, buildAssistantMessage(buildToolCall("a", "f", "{}")),
				buildToolResult("a", "["+buildImagePart("data:image/png;base64,AAAA")+"]")),
			`"messages.2.content.0.content.0.type":"image"`,
			`"contents.3.parts.0.inlineData.data":"AAAA"`,
		},
		"invalid and duplicate ids": {
			buildMessages(userQuestion,
				buildAssistantMessage(buildToolCall("functions.f:0", "f", "{}")), buildToolResult("functions.f:0", `"1"`),
				buildAssistantMessage(buildToolCall("x", "f", "{}"), buildToolCall("x", "f", "{}")),
				buildToolResult("x", `"2"`), buildToolResult("x", `"3"`)),
			`"messages.#.content.#.id|@flatten":["call_0_0","x","call_2_2"],
				"messages.#.content.#.tool_use_id|@flatten":["call_0_0","x","call_2_2"]`,
			`"contents.#.parts.#.functionResponse.response.output|@flatten":["1","2","3"]`,
		},
	})
}

func TestEncodeRequest_TranslatesResponseFormat(t *testing.T) {
	runRequestCases(t, map[string]requestCase{
		"json_object": {
			helloMessages + `,"response_format":{"type":"json_object"}`,
			`"system.#(text%\"*JSON object*\").type":"text"`,
			`"generationConfig":{"responseMimeType":"application/json"}`,
		},
		"closed schema": {
			buildSchemaRequest(`{"type":"object","properties":{"minimum":{"type":"integer","minimum":1},` +
				`"k":{"oneOf":[{"const":"a"},{"$ref":"#/$defs/b","title":"t"}]}},"$defs":{"b":{"type":"null"}}}`),
			`"system":null,"output_config.format":{"type":"json_schema","schema":{
				"type":"object","additionalProperties":false,"$defs":{"b":{"type":"null"}},
				"properties":{"minimum":{"type":"integer","description":"(minimum: 1)"},
				"k":{"anyOf":[{"const":"a"},{"$ref":"#/$defs/b"}]}}}}`,
			`"generationConfig.responseJsonSchema.properties":
				{"minimum":{"type":"integer","minimum":1},"k":{"oneOf":[{"enum":["a"]},{"$ref":"#/$defs/b"}]}}`,
		},
		"schema of a map": {
			buildSchemaRequest(`{"type":"object","additionalProperties":{"type":"string"}}`),
			`"output_config":null,"system.#(text%\"*additionalProperties*\").type":"text"`,
			`"generationConfig.responseJsonSchema.additionalProperties.type":"string"`,
		},
	})
}

func TestEncodeRequest_AdaptsReasoningToModelVersion(t *testing.T) {
	buildEffort := func(level string) string { return `"reasoning_effort":"` + level + `",` }
	buildToolLoop := func(signature string) string {
		return oneTool + "," + buildMessages(userQuestion,
			buildAssistantMessage(buildToolCall("a", "f", "{}", signature), buildToolCall("b", "f", "{}")),
			buildToolResult("a", `"1"`), buildToolResult("b", `"2"`))
	}
	const (
		thinkingConfig = `"generationConfig.thinkingConfig":`
		signatures     = `"contents.1.parts.#.thoughtSignature":`
	)
	for _, test := range []struct{ model, members, expected string }{
		{
			oldClaude, buildEffort("medium") + `"temperature":0,` + helloMessages,
			`"thinking":{"type":"enabled","budget_tokens":8192},"temperature":null`,
		},
		{oldClaude, buildEffort("high") + `"max_tokens":4000,` + helloMessages, `"thinking.budget_tokens":2000`},
		{oldClaude, buildEffort("low") + buildToolLoop(""), `"thinking":null`},
		{
			oldClaude, buildEffort("low") + buildToolLoop(claudeSignature),
			`"thinking.type":"enabled","messages.1.content.0":` + thinkingBlock,
		},
		{oldClaude, `"thinking":{"type":"enabled","budget_tokens":2000},` + helloMessages, `"thinking.budget_tokens":2000`},
		{newClaude, `"temperature":0,"top_p":0.5,` + helloMessages, `"@keys":["model","max_tokens","messages"]`},
		{
			newClaude, `"reasoning":{"effort":"minimal"},` + helloMessages,
			`"thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"low"}`,
		},
		{newClaude, buildEffort("none") + helloMessages, `"thinking":null,"output_config":{"effort":"low"}`},
		{newClaude, buildToolLoop(geminiSignature), `"messages.1.content.#.type":["tool_use","tool_use"]`},
		{
			"claude-haiku-5-5", buildEffort("none") + buildToolLoop(claudeSignature),
			`"thinking":{"type":"disabled"},"messages.1.content.0.type":"tool_use"`,
		},
		{oldGemini, buildEffort("none") + helloMessages, thinkingConfig + `{"thinkingBudget":0}`},
		{oldGemini, buildEffort("low") + helloMessages, thinkingConfig + `{"thinkingBudget":1024,"includeThoughts":true}`},
		{"gemini-2.5-pro", buildEffort("none") + helloMessages, thinkingConfig + `{"thinkingBudget":128}`},
		{"gemma-3-27b-it", buildEffort("low") + helloMessages, thinkingConfig + `null`},
		{newGemini, buildEffort("medium") + helloMessages, thinkingConfig + `{"thinkingLevel":"MEDIUM","includeThoughts":true}`},
		{newGemini, buildToolLoop(geminiSignature), signatures + `["U0lH"]`},
		{"gemini-flash-latest", buildToolLoop(claudeSignature), signatures + `["c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="]`},
	} {
		assertPaths(t, newStub(test.model).translateRequest(t, test.members), test.expected)
	}
}

func TestEncodeRequest_AppliesCallOverrides(t *testing.T) {
	entry := &providers.Model{MaxOutputTokens: 64_000}
	geminiCall := providers.Call{Model: oldGemini, MaxTokens: 5, Temperature: new(0.5), Reasoning: "none"}
	for _, test := range []struct {
		call                   providers.Call
		extraMembers, expected string
	}{
		{providers.Call{Model: newClaude, CatalogEntry: entry, Temperature: new(0.5)}, "", `"max_tokens":64000,"temperature":0.5`},
		{providers.Call{Model: newClaude, CatalogEntry: entry}, `,"max_tokens":99999`, `"max_tokens":64000`},
		{providers.Call{Model: oldClaude, MaxTokens: 100, Reasoning: "high"}, "", `"thinking":null`},
		{geminiCall, "", `"generationConfig":{"maxOutputTokens":5,"temperature":0.5,"thinkingConfig":{"thinkingBudget":0}}`},
		{
			geminiCall, `,"max_tokens":9,"temperature":1,"reasoning_effort":"low"`,
			`"generationConfig":{"maxOutputTokens":5,"temperature":1,"thinkingConfig":{"thinkingBudget":1024,"includeThoughts":true}}`,
		},
	} {
		stub := &stubUpstream{call: test.call, sendTemperature: true}
		assertPaths(t, stub.translateRequest(t, helloMessages+test.extraMembers), test.expected)
	}
}

func TestGoogleEndpoint_EscapesModelAsOnePathSegment(t *testing.T) {
	for model, segment := range map[string]string{"models/gemini-x": "gemini-x", "../files?a#b": "..%2Ffiles%3Fa%23b"} {
		stub := newStub(model)
		stub.translateRequest(t, `"stream":true,`+helloMessages)
		expected := "/v1/models/" + segment + ":streamGenerateContent?alt=sse"
		if actual := stub.requests[0].URL.RequestURI(); actual != expected {
			t.Errorf("request URI = %s, expected %s", actual, expected)
		}
	}
}

func TestCodec_RejectsUntranslatableRequestBeforeSending(t *testing.T) {
	both := []string{oldClaude, oldGemini}
	claudeOnly, geminiOnly := both[:1], both[1:]
	buildPartRequest := func(part string) string { return buildMessages(buildUserMessage("[" + part + "]")) }
	for _, test := range []struct {
		members, expected string
		models            []string
	}{
		{helloMessages + `,"n":2`, "n is not supported", both},
		{helloMessages + `,"logprobs":true`, "logprobs", both},
		{helloMessages + `,"logit_bias":{"1":2}`, "logit_bias", both},
		{helloMessages + `,"web_search_options":{}`, "web_search_options", both},
		{helloMessages + `,"functions":[{"name":"f"}]`, "functions", both},
		{helloMessages + `,"a SECRET":1`, "a top-level key of the request", both},
		{helloMessages + `,"reasoning":{"max_tokens":5}`, "reasoning.max_tokens", both},
		{helloMessages + `,"reasoning":"SECRET"`, "must be an object", both},
		{helloMessages + `,"reasoning_effort":"SECRET"`, "must be one of", both},
		{buildSchemaRequest(`{"title":"` + strings.Repeat("a", 1<<20) + `"}`), "1 MiB", both},
		{helloMessages + `,"stop":5`, "stop must be", both},
		{helloMessages + `,"response_format":{"type":"SECRET"}`, "response_format.type", both},
		{helloMessages + `,"tools":[{"type":"custom","custom":{"name":"SECRET"}}]`, "tools[0]", both},
		{helloMessages + `,"tool_choice":"required"`, "tools is empty", both},
		{helloMessages + `,"tool_choice":{"type":"function","function":{"name":"SECRET"}},` + oneTool, "not declared in tools", both},
		{buildPartRequest(`{"type":"input_audio","input_audio":{"data":"SECRET"}}`), "messages[0]: a part must be", both},
		{buildPartRequest(buildImagePart("file:///SECRET")), "http(s) URL", both},
		{buildPartRequest(buildImagePart("data:text/plain;base64,AAAA")), "an image or a PDF", both},
		{buildMessages(`{"role":"system","content":[` + buildImagePart("https://example.com/a") + "]}"), "only user and tool", both},
		{buildMessages(`{"role":"SECRET","content":"a"}`), "role must be", both},
		{buildMessages(userQuestion, buildToolResult("SECRET", `"1"`)), "messages[1]: tool_call_id", both},
		{buildMessages(userQuestion, buildAssistantMessage(buildToolCall("a", "f", "{}"))), "no tool message", both},
		{
			buildMessages(userQuestion, buildAssistantMessage(buildToolCall("a", "f", `{"SECRET`)), buildToolResult("a", `"1"`)),
			"JSON object", both,
		},
		{helloMessages + `,"frequency_penalty":1`, "frequency_penalty", claudeOnly},
		{helloMessages + `,"reasoning_effort":"low","max_tokens":100`, "2048", claudeOnly},
		{helloMessages + `,"reasoning_effort":"low","tool_choice":"required",` + oneTool, "forced tool", claudeOnly},
		{helloMessages + `,"stop":["\n"]`, "white space", claudeOnly},
		{
			helloMessages + `,"tools":[{"function":{"name":"f","strict":true,"parameters":{"type":"object"}}}]`,
			"tools[0] is strict", claudeOnly,
		},
		{helloMessages + `,"thinking":{"type":"adaptive"}`, "thinking", geminiOnly},
	} {
		for _, model := range test.models {
			stub := newStub(model)
			_, failure := stub.sendChat(t, test.members)
			if failure.Kind != providers.KindBadRequest || failure.Billed || len(stub.requests) > 0 ||
				!strings.Contains(failure.Message, test.expected) || strings.Contains(failure.Message, "SECRET") {
				t.Errorf("%s, %.200s: failure = %#v after %d requests, expected an unbilled bad_request with %q and no request",
					model, test.members, failure, len(stub.requests), test.expected)
			}
		}
	}
}

func TestCodec_MalformedKeyTakesPrecedenceOverTranslationError(t *testing.T) {
	for _, model := range []string{oldClaude, oldGemini} {
		stub := newStub(model)
		stub.call.Key = "a\nb"
		_, failure := stub.sendChat(t, helloMessages+`,"n":2`)
		if failure == nil || failure.Kind != providers.KindAuth || len(stub.requests) > 0 {
			t.Errorf("%s: failure = %v after %d requests, expected kind auth and no request", model, failure, len(stub.requests))
		}
	}
}

func TestCodec_RetriesOnceWithoutRejectedSignatures(t *testing.T) {
	const signatureError = `!{"error":{"message":"Invalid signature"}}`
	for model, signature := range map[string]string{newClaude: claudeSignature, newGemini: geminiSignature} {
		history := buildMessages(userQuestion, buildAssistantMessage(buildToolCall("a", "f", "{}", signature)), buildToolResult("a", `"1"`))

		stub := newStub(model, signatureError, signatureError, signatureError)
		_, failure := stub.sendChat(t, history)
		if failure.Kind != providers.KindBadRequest || len(stub.requests) != 2 || strings.Contains(stub.validateLastBody(t).Raw, "U0lH") {
			t.Errorf("%s: failure = %v after %d requests, expected bad_request after a retry without the signature",
				model, failure, len(stub.requests))
		}

		stub = newStub(model, `!{"error":{"message":"Something else"}}`)
		stub.translateRequest(t, history)
		if len(stub.requests) != 1 {
			t.Errorf("%s: %d requests for an unrelated error, expected 1", model, len(stub.requests))
		}
	}
}

func encodeJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestEncodeRequest_PreservesArbitraryText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "prefix") + "x" + rapid.StringOf(rapid.RuneFrom([]rune("\"\\{[,:\n\x00"))).Draw(t, "suffix")
		quoted := encodeJSON(text)
		arguments := encodeJSON(map[string]string{text: text})
		toolCall := `{"id":` + quoted + `,"function":{"name":` + quoted + `,"arguments":` + encodeJSON(arguments) + "}}"
		members := `"tools":[{"function":{"name":` + quoted + `,"description":` + quoted + "}}]," + buildMessages(
			`{"role":"system","content":`+quoted+"}",
			buildUserMessage(quoted),
			`{"role":"assistant","content":`+quoted+`,"tool_calls":[`+toolCall+"]}",
			`{"role":"tool","tool_call_id":`+quoted+`,"content":`+quoted+"}")

		expected := "[" + strings.Repeat(quoted+",", 5) + arguments + "]"
		assertPaths(t, newStub(newClaude).translateRequest(t, members),
			`"[system.0.text,tools.0.description,messages.0.content.0.text,messages.1.content.0.text,`+
				`messages.2.content.0.content.0.text,messages.1.content.1.input]":`+expected)
		assertPaths(t, newStub(newGemini).translateRequest(t, members),
			`"[systemInstruction.parts.0.text,tools.0.functionDeclarations.0.description,contents.0.parts.0.text,contents.1.parts.0.text,`+
				`contents.2.parts.0.functionResponse.response.output,contents.1.parts.1.functionCall.args]":`+expected)
	})
}

// forEachValue calls visit for every value nested in parent.
func forEachValue(parent gjson.Result, visit func(gjson.Result)) {
	for _, value := range parent.ForEach {
		visit(value)
		if value.Type == gjson.JSON {
			forEachValue(value, visit)
		}
	}
}

func TestEncodeRequest_WrongValueTypeIsRejectedOrSentAsValidJSON(t *testing.T) {
	original := `{"model":"m","stop":["a"],"reasoning":{"effort":"low"},"top_k":1,` +
		`"tool_choice":{"type":"function","function":{"name":"f"}},"tools":[{"function":{"name":"f","description":"d","strict":true,` +
		`"parameters":{"type":"object","properties":{"a":{"const":"b","items":[{}]}}}}}],` +
		`"response_format":{"type":"json_schema","json_schema":{"schema":{"properties":{"a":{"$ref":"b"}}}}},` +
		buildMessages(
			buildUserMessage(`[{"type":"text","text":"a","refusal":"b"},`+buildImagePart("data:image/png;base64,AAAA")+"]"),
			buildAssistantMessage(buildToolCall("a", "f", "{}", claudeSignature), buildToolCall("b", "f", "{}", geminiSignature)),
			buildToolResult("a", `"1"`), buildToolResult("b", `"2"`)) + "}"

	requestCount := 0
	forEachValue(gjson.Parse(original), func(value gjson.Result) {
		for _, replacement := range []string{"null", "7", `""`, `"data:,"`, "[]", "{}", "[7]", `{"a":{}}`} {
			body := original[:value.Index] + replacement + original[value.Index+len(value.Raw):]
			request, err := providers.ChatFormat.ParseRequest([]byte(body))
			if err != nil {
				continue
			}
			for _, stub := range []*stubUpstream{newStub(newClaude), newStub(newGemini)} {
				stub.call.Request = request
				_, err := stub.newProvider(t).Send(t.Context(), stub.call)
				if len(stub.requests) > 0 && !json.Valid(stub.readLastBody()) {
					t.Errorf("%s was translated to invalid JSON %s (error: %v)", body, stub.readLastBody(), err)
				}
				requestCount += len(stub.requests)
			}
		}
	})
	if requestCount < 500 {
		t.Errorf("%d requests were sent, expected at least 500", requestCount)
	}
}
