package providers_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/schema"
)

func TestParseRequest_ExtractsFeatures(t *testing.T) {
	const body = "\ufeff" + `{"mod\u0065l":"a\/b", "stream":true, "safety_identifier":"s", "\u0075ser":"ada", "evalloop":{"private":true},
		"max_tokens":5, "max_completion_tokens":9.0, "temperature":null, "tools":[{}], "messages":[
		{"role":"assistant","content":null},
		{"role":"user","content":[{"type":"text","text":"a\nb"},
		{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAAAAAA"}}]}]}`
	expected := &providers.Request{
		Format: providers.ChatFormat, Model: "a/b", Stream: true, User: "ada", Options: `{"private":true}`, MaxTokens: 9,
		ChoiceCount: 1, ImageCount: 1, HasImages: true, HasTools: true,
		BodyBytes: len(body), PromptBytes: len("\"a\nb\"{}"), ImageBytes: len(`{"url":"data:image/png;base64,AAAAAAAA"}`),
	}
	if diff := cmp.Diff(expected, newCall(t, body).Request, cmpopts.IgnoreFields(providers.Request{}, "Raw")); diff != "" {
		t.Errorf("request differs (-expected +actual):\n%s", diff)
	}

	request := newCall(t, `{"model":"m","tools":[],"messages":[{"role":"user","content":"\"type\":\"image_url\""}]}`).Request
	if request.HasImages || request.HasTools {
		t.Errorf("HasImages = %t, HasTools = %t, expected both false", request.HasImages, request.HasTools)
	}
}

func TestParseRequest_RejectsInvalidRequestWithoutQuotingIt(t *testing.T) {
	buildBody := func(members string) string { return `{"model":"m",` + helloMessages + `,` + members + `}` }
	var manyKeys strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&manyKeys, `"k%d":0,`, i)
	}
	for _, test := range []struct{ body, expected string }{
		{``, "input is empty"},
		{`[]`, "must be a JSON object"},
		{`{"model":"m","messages":[{"content":"SECRET`, "line 1, column"},
		{plainRequest + `{}`, "not valid JSON"},
		{buildBody(`"x":"SECRET\q"`), "not valid JSON"},
		{buildBody("\"x\":\"\xff\""), "not valid UTF-8"},
		{buildBody(`"x":` + strings.Repeat("[", 1_000_000)), "maximum depth of 200"},
		{buildBody(manyKeys.String() + `"x":0`), "fewer than 1000 keys"},
		{`{}`, "model: is required\n  messages: is required"},
		{`{"model":"","messages":[]}`, "model: must be a non-empty string\n  messages: must be an array"},
		{`{"model":1,"messages":"SECRET"}`, "model: must be a non-empty string\n  messages: must be an array"},
		{`{"model":"m","messages":["SECRET"]}`, "messages[0]: must be an object"},
		{`{"model":"m","messages":[{"role":"user"},{"content":"SECRET"}]}`, "messages[1].role: must be"},
		{`{"model":"m","messages":[{"role":"user","content":7}]}`, "messages[0].content: must be"},
		{buildBody(`"private":true`), `private: must be set inside the "evalloop" object`},
		{buildBody(`"extra_body":{"evalloop":{"route":[{"apiKey":"SECRET"}]}}`), "extra_body.evalloop: must be set at the top level"},
		{buildBody(`"stream":"true"`), "stream: must be true or false"},
		{buildBody(`"stream_options":{"include_usage":1}`), "stream_options.include_usage: must be"},
		{buildBody(`"max_tokens":1.5`), "max_tokens: must be an integer"},
		{buildBody(`"max_tokens":1e30`), "max_tokens: must be an integer"},
		{buildBody(`"max_completion_tokens":0`), "max_completion_tokens: must be an integer"},
		{buildBody(`"temperature":"SECRET"`), "temperature: must be a non-negative number"},
		{buildBody(`"user":{}`), "user: must be a string"},
		{buildBody(`"tools":{}`), "tools: must be an array"},
		{buildBody(`"evalloop":[]`), "evalloop: must be an object"},
		{buildBody(`"m\u006fdel":"expensive"`), "model: duplicate key"},
		{buildBody(`"my SECRET":1,"my SECRET":2`), "duplicate key"},
		{buildBody(`"Model":"expensive"`), `Model: keys are case-sensitive; expected "model"`},
		{buildBody(`"uſer":"SECRET"`), `keys are case-sensitive; expected "user"`},
		{buildBody(`"models":["expensive"]`), "models: is not supported"},
	} {
		_, err := providers.ChatFormat.ParseRequest([]byte(test.body))
		_, isProblems := errors.AsType[schema.Problems](err)
		if !isProblems || !strings.Contains(err.Error(), test.expected) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("body %.100s: error = %v, expected schema.Problems with %q and no secret", test.body, err, test.expected)
		}
	}
}

func TestSend_AppliesCallOverridesToBody(t *testing.T) {
	server, provider := startSimulatedProvider(t, compatibleType, simulator.Behaviour{})
	server.StartRecording()
	for i, test := range []struct {
		members   string
		maxTokens int
		expected  string
	}{
		{`"user":"ada","x": [1.0, "\u00e9"],"evalloop":{},"temperature":0`, 0, `"x": [1.0, "\u00e9"],"temperature":0`},
		{`"temperature":null,"max_completion_tokens":9`, 0, `"max_completion_tokens":9,"temperature":0.5`},
		{`"max_completion_tokens":9`, 4, `"max_completion_tokens":4,"temperature":0.5`},
		{`"stream_options":{"include_usage":true}`, 4, `"max_tokens":4,"temperature":0.5`},
		{
			`"stream":true,"stream_options":{"include_usage":false,"x":1}`, 0,
			`"temperature":0.5,"stream_options":{"x":1,"include_usage":true},"stream":true`,
		},
	} {
		call := newCall(t, `{"model":"fast",`+test.members+`,`+helloMessages+`}`)
		call.MaxTokens = test.maxTokens
		call.Temperature = new(0.5)
		runAttempt(t.Context(), t, provider, call)

		expected := `{"model":"m",` + test.expected + `,` + helloMessages + `}`
		if actual := string(server.Requests()[i].Body); actual != expected {
			t.Errorf("request body:\nactual   %s\nexpected %s", actual, expected)
		}
	}
}

// encodeWithRandomLayout encodes object with a random member order, key escaping and white space.
func encodeWithRandomLayout(t *rapid.T, object map[string]any) string {
	var members []string
	for _, key := range rapid.Permutation(slices.Sorted(maps.Keys(object))).Draw(t, "order") {
		quotedKey, _ := json.Marshal(key)
		if rapid.Bool().Draw(t, "escaped") {
			quotedKey = fmt.Appendf(nil, `"\u%04x%s`, key[0], quotedKey[2:])
		}
		value, _ := json.Marshal(object[key])
		space := rapid.SampledFrom([]string{"", " ", "\r\n\t"}).Draw(t, "space")
		members = append(members, strings.Join([]string{"", string(quotedKey), ":", string(value), ""}, space))
	}
	return " {" + strings.Join(members, ",") + "}\n"
}

func TestSend_ChangesOnlyRouterMembers(t *testing.T) {
	server, provider := startSimulatedProvider(t, compatibleType, simulator.Behaviour{})
	server.StartRecording()
	rapid.Check(t, func(rt *rapid.T) {
		prompt := strings.Repeat(rapid.String().Draw(rt, "prompt"), rapid.SampledFrom([]int{1, 5000}).Draw(rt, "repetitions"))
		expected := map[string]any{"model": "m", "messages": []any{map[string]any{"role": "user", "content": prompt}}}
		for key, value := range rapid.MapOf(rapid.String(), rapid.String()).Draw(rt, "unknown members") {
			expected["x"+key] = map[string]any{"user": value}
		}
		input := maps.Clone(expected)
		maps.Copy(input, map[string]any{"model": "fast", "user": "ada", "safety_identifier": "ada", "evalloop": map[string]any{}})

		runAttempt(t.Context(), t, provider, newCall(t, encodeWithRandomLayout(rt, input)))

		requests := server.Requests()
		request := requests[len(requests)-1]
		var actual map[string]any
		if err := json.Unmarshal(request.Body, &actual); err != nil || !cmp.Equal(expected, actual) {
			rt.Fatalf("request body %.500s differs from the input (decoding error: %v)", request.Body, err)
		}
		if contentLength := request.Header.Get("Content-Length"); contentLength != strconv.Itoa(len(request.Body)) {
			rt.Fatalf("Content-Length = %q, expected %d", contentLength, len(request.Body))
		}
	})
}
