package providers_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/providers"
)

// The expected values in this file are stored in caches, catalogs and events, or keep providers'
// prompt caches valid. They must not change between releases.

func TestWriteFingerprint_MatchesGoldenValues(t *testing.T) {
	const messages = `"messages":[{"role":"user","content":"hi"}]`
	for _, test := range []struct {
		parse          func([]byte) (*providers.Request, error)
		body, expected string
	}{
		{providers.ChatFormat.ParseRequest, `{"model":"fast",` + messages + `}`, messages + `,"model":"fast",`},
		{
			providers.ChatFormat.ParseRequest,
			`{"model":"fast","stream":true,"stream_options":{"include_usage":true},` + messages + `}`,
			messages + `,"model":"fast",`,
		},
		{
			providers.ChatFormat.ParseRequest,
			`{"user":"ada", "temperature" : 0.50,"max_tokens":5,"model":"a<b>\u00e9\u2028","evalloop":{"private":true},` +
				`"max_completion_tokens":9.0,"n":null,"x":[1, 2],` + messages + `}`,
			`"max_completion_tokens":9,"max_tokens":5,` + messages + `,"model":"a\u003cb\u003eé\u2028","temperature" : 0.50,"x":[1, 2],`,
		},
		{
			providers.EmbeddingsFormat.ParseRequest,
			`{"model":"e","input":["a","b"],"dimensions":2,"user":"ada"}`,
			`"dimensions":2,"input":["a","b"],"model":"e",`,
		},
	} {
		request, err := test.parse([]byte(test.body))
		if err != nil {
			t.Fatal(err)
		}
		var actual strings.Builder
		request.WriteFingerprint(&actual)
		if actual.String() != test.expected {
			t.Errorf("fingerprint of %s:\nactual   %s\nexpected %s", test.body, actual.String(), test.expected)
		}
	}
}

func TestModel_JSONMatchesGoldenValue(t *testing.T) {
	const expected = `[{"id":"m"},{"id":"a/b","lab":"a","chat":1,"images":2,"tools":1,"indirect":true,"aliasOf":"a/c",` +
		`"contextTokens":9,"maxOutputTokens":8,` +
		`"price":{"promptToken":0.000001,"completionToken":0.000002,"request":0.1,"image":0.2,"uncachedPromptToken":5e-7},` +
		`"created":"2027-03-01T00:00:00Z","expires":"2027-03-01T00:00:00Z","retired":true,"deprecated":true,` +
		`"line":"l","generation":7,"trainedOn":2,"retentionDays":0,"mustReason":true}]`
	date := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	models := []providers.Model{{ID: "m"}, {
		ID: "a/b", Lab: "a", Chat: providers.Yes, Images: providers.No, Tools: providers.Yes, Indirect: true, AliasOf: "a/c",
		ContextTokens: 9, MaxOutputTokens: 8,
		Price:   &providers.Price{PromptToken: 1e-6, CompletionToken: 2e-6, Request: 0.1, Image: 0.2, UncachedPromptToken: 5e-7},
		Created: date, Expires: date, Retired: true, Deprecated: true,
		Line: "l", Generation: 7, TrainedOn: providers.No, RetentionDays: new(0), RequiresReasoning: true,
	}}

	if actual, err := json.Marshal(models); err != nil || string(actual) != expected {
		t.Errorf("Marshal returned error %v and\nactual   %s\nexpected %s", err, actual, expected)
	}
	var decoded []providers.Model
	if err := json.Unmarshal([]byte(expected), &decoded); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(models, decoded); diff != "" {
		t.Errorf("decoded models differ (-expected +actual):\n%s", diff)
	}
}

func TestFailure_WireValuesMatchGoldenValues(t *testing.T) {
	const expected = `["auth" "rate_limit" "slow" "credit" "withdrawn" "unavailable" "bad_output" "aborted" "budget" ` +
		`"throttled" "not_configured" "bad_request" "other" "daily" "minute" "upstream" "other" "" "free" "paid"]`
	actual := fmt.Sprintf("%q", []any{
		providers.KindAuth, providers.KindRateLimit, providers.KindTimeout, providers.KindCredit, providers.KindModelNotFound,
		providers.KindUnavailable, providers.KindBadOutput, providers.KindAborted, providers.KindBudget,
		providers.KindThrottled, providers.KindNotConfigured, providers.KindBadRequest, providers.KindOther,
		providers.LimitDaily, providers.LimitMinute, providers.LimitUpstream, providers.LimitOther,
		providers.AllModels, providers.FreeModels, providers.PaidModels,
	})
	if actual != expected {
		t.Errorf("wire values:\nactual   %s\nexpected %s", actual, expected)
	}
}

func TestSend_DerivedToolIdentifiersMatchGoldenValues(t *testing.T) {
	for _, test := range []struct{ providerType, members, expected string }{
		{"mistral", `"messages":[{"role":"tool","tool_call_id":"call_1","content":"1"}]`, `"tool_call_id":"74196fe72"`},
		{"google", `"tools":[{"function":{"name":"3d.render"}}],` + helloMessages, `"name":"_3d_render_1f083cf0"`},
	} {
		sent := captureRequest(t, providers.Config{Type: test.providerType}, newCall(t, `{"model":"m",`+test.members+`}`))
		if !strings.Contains(sent.body, test.expected) {
			t.Errorf("%s: request body %s does not contain %s", test.providerType, sent.body, test.expected)
		}
	}
}
