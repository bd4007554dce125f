package providers_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/providers"
)

func TestListFormats_NamesAndPathsAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, format := range providers.ListFormats() {
		for _, value := range []string{format.Name(), format.Path()} {
			if value == "" || seen[value] {
				t.Errorf("format %T: name or path %q is empty or duplicated", format, value)
			}
			seen[value] = true
		}
	}
}

func TestChatFormat_ParsesJSONOutput(t *testing.T) {
	for responseFormat, expected := range map[string]struct {
		required, hasError bool
		schema             string
	}{
		`{"type":"text"}`:        {},
		`{"type":"json_object"}`: {required: true},
		`{"type":"json_schema","json_schema":{"schema":null}}`:    {required: true},
		`{"type":"json_schema","json_schema":{"schema":{"a":1}}}`: {required: true, schema: `{"a":1}`},
		`{"type":"json_schema"}`:                                  {required: true, hasError: true},
	} {
		actual := newCall(t, `{"model":"m","response_format":`+responseFormat+`,`+helloMessages+`}`).Request.JSONOutput
		if actual.Required != expected.required || actual.Schema != expected.schema || (actual.Err != nil) != expected.hasError {
			t.Errorf("response_format %s: JSONOutput = %+v, expected %+v", responseFormat, actual, expected)
		}
	}
}

func TestChatFormat_InspectsEveryChoice(t *testing.T) {
	const parts = `[{"type":"thinking"},{"type":"text","text":"a"},{"type":"text","text":"b"}]`
	buildResponse := func(firstContent, lastContent string) string {
		return `{"choices":[{"message":{"content":` + firstContent + `}},{"message":` + toolCallMessage + `},` +
			`{"message":{"content":` + lastContent + `},"finish_reason":"length"}]}`
	}
	response := []byte(buildResponse(parts, `"c"`))
	format := providers.ChatFormat

	if actual := format.ExtractText(response); actual != "ab" {
		t.Errorf("ExtractText = %q, expected \"ab\"", actual)
	}
	if !format.IsTruncated(response) || format.IsTruncated([]byte(buildCompletion(`{}`, "stop"))) {
		t.Error("IsTruncated does not match finish_reason \"length\"")
	}

	rewritten, err := format.RewriteText(response, func(text string) (string, error) { return strings.ToUpper(text), nil })
	if expected := buildResponse(`"AB"`, `"C"`); err != nil || string(rewritten) != expected {
		t.Errorf("RewriteText = %s (error: %v), expected %s", rewritten, err, expected)
	}
	errRejected := errors.New("rejected")
	if _, err := format.RewriteText(response, func(string) (string, error) { return "", errRejected }); !errors.Is(err, errRejected) {
		t.Errorf("RewriteText error = %v, expected the error of the callback", err)
	}
}

func TestChatFormat_ReplaysCompletionAsStream(t *testing.T) {
	completion := []byte(buildCompletion(`{"content":"hi"}`, "stop"))
	for request, expectedTokens := range map[string]int64{streamRequest: 0, usageRequest: 3} {
		events := providers.ChatFormat.ReplayAsStream(completion, newCall(t, request).Request)
		actual := accumulateChunks(t, string(events))
		if actual.Choices[0].Message.Content != "hi" || actual.Usage.PromptTokens != expectedTokens ||
			!providers.ChatFormat.IsStreamEnd(events) {
			t.Errorf("events = %s, expected the text, %d prompt tokens and the terminator", events, expectedTokens)
		}
	}
}

func TestChatFormat_EncodesErrorWithDetails(t *testing.T) {
	type details struct {
		Limit string `json:"limit,omitempty"`
	}
	for _, test := range []struct {
		actual   []byte
		expected string
	}{
		{
			providers.ChatFormat.EncodeError(providers.APIError{Status: http.StatusNotFound, Code: "c", Message: "<m>", Param: "model"}),
			`{"error":{"message":"<m>","type":"invalid_request_error","param":"model","code":"c"}}` + "\n",
		},
		{
			providers.ChatFormat.EncodeError(providers.APIError{
				Status: http.StatusBadGateway, Code: "c", Message: "m", Details: details{},
			}),
			`{"error":{"message":"m","type":"server_error","param":null,"code":"c"}}` + "\n",
		},
		{
			providers.ChatFormat.EncodeStreamError(providers.APIError{Code: "c", Message: "<m>", Details: details{"daily"}}),
			`data: {"error":{"message":"\u003cm\u003e","type":"server_error","param":null,"code":"c","limit":"daily"}}` + "\n\n",
		},
	} {
		if string(test.actual) != test.expected {
			t.Errorf("encoded error:\nactual   %q\nexpected %q", test.actual, test.expected)
		}
	}
}
