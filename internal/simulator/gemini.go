package simulator

import (
	"cmp"
	"fmt"
	"strings"
)

var geminiFormat = &format{
	renderTemplate: renderGeminiTemplate,
	appendUsage:    appendGeminiUsage,
	renderErrorBody: func(status int) string {
		return fmt.Sprintf(`{"error":{"code":%d,"message":%q,"status":%q}}`,
			status, failureMessage, cmp.Or(geminiErrorStatuses[status], "INTERNAL"))
	},
	renderErrorEvent: func(errorBody string) string { return errorBody + "\n" }, // Gemini omits "data:".
	keepAlive:        "\r\n\r\n",                                                // Google's SDK rejects a comment.
	toolResultMarker: `"functionResponse"`,
}

var geminiErrorStatuses = map[int]string{
	400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 402: "RESOURCE_EXHAUSTED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND",
	429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
}

func appendGeminiUsage(dst []byte, counts usage) []byte {
	dst = appendCount(dst, `{"promptTokenCount":`, counts.promptTokens)
	if counts.cachedTokens > 0 {
		dst = appendCount(dst, `,"cachedContentTokenCount":`, counts.cachedTokens)
	}
	dst = appendCount(dst, `,"candidatesTokenCount":`, counts.completionTokens)
	return append(appendCount(dst, `,"totalTokenCount":`, counts.promptTokens+counts.completionTokens), '}')
}

func renderGeminiTemplate(model string, output content) (t template) {
	renderObject := func(parts, finishReason string) string {
		return `{"candidates":[{"content":{"parts":[` + parts + `],"role":"model"},` + finishReason + `"index":0}],` +
			`"usageMetadata":` + usagePlaceholder + `,"modelVersion":` + quoteJSON(model) + `,"responseId":"simulated"}`
	}
	renderEvent := func(parts, finishReason string) string {
		return "data: " + renderObject(parts, finishReason) + "\r\n\r\n"
	}
	renderTextPart := func(text string) string { return `{"text":` + quoteJSON(text) + "}" }
	var parts []string
	addPart := func(part string) {
		parts = append(parts, part)
		t.chunks = append(t.chunks, renderEvent(part, ""))
	}

	if output.reasoning != "" {
		addPart(`{"text":` + quoteJSON(output.reasoning) + `,"thought":true}`)
	}
	if output.textChunks != nil {
		parts = append(parts, renderTextPart(strings.Join(output.textChunks, "")))
	}
	for _, text := range output.textChunks {
		t.chunks = append(t.chunks, renderEvent(renderTextPart(text), ""))
	}
	signatureMember := `,"thoughtSignature":` + signature // Gemini signs only the first call.
	for _, call := range output.toolCalls {
		addPart(`{"functionCall":{"name":` + quoteJSON(call.Name) + `,"args":` + call.Arguments + "}" + signatureMember + "}")
		signatureMember = ""
	}

	finishReason := `"finishReason":"STOP",`
	if output.isFiltered {
		finishReason = `"finishReason":"SAFETY",`
	}
	t.body = renderObject(strings.Join(parts, ","), finishReason)
	t.streamEnd = renderEvent(renderTextPart(""), finishReason)
	return t
}
