package gateway

import "strings"

const chatHint = "use POST /v1/chat/completions"

// hintsByResource maps the first segment of a path in a provider's API to the router's alternative.
// A hint is used only for a path that has no route.
var hintsByResource = map[string]string{
	"responses":   chatHint + ": client.chat.completions.create in OpenAI's SDKs, or openai.chat(model) in the Vercel AI SDK",
	"completions": chatHint + ", with the prompt as a user message",
	"messages":    chatHint + ", which also routes to Anthropic models",
	"assistants":  chatHint + ", with tools",
	"threads":     chatHint + ", and send the conversation with each request",
	"batches":     chatHint + " for each request",
	"files":       "send the file as a message content part to /v1/chat/completions",
	"models":      "GET /v1/models lists the profiles and tiers, which only the config can change",
	"chat":        chatHint,
	"embeddings":  "use POST /v1/embeddings",
}

// findNoRouteHint returns the alternative to a path that the router does not serve, or "".
func findNoRouteHint(path string) string {
	rest, hasVersion := strings.CutPrefix(path, "/v1/")
	resource, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	hint := hintsByResource[resource]
	switch {
	case hasVersion && hint == "":
		return "only chat, embeddings and models are served; call your provider directly for other endpoints"
	case !hasVersion && hint != "":
		return "the base URL must end in /v1"
	default:
		return hint
	}
}
