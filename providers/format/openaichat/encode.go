package openaichat

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
)

// Prompt is the content of a chat request as plain values.
type Prompt struct {
	Model  string
	System string
	// History holds the turns before Text.
	History []Message
	Text    string
	// Images are the contents of PNG, JPEG, GIF or WebP files that accompany Text.
	Images [][]byte
	// Schema, unless nil, is a JSON Schema that the response must match.
	Schema      []byte
	MaxTokens   int
	Temperature *float64
}

// Message is one turn of a conversation. Its Role is "user" or "assistant".
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type jsonObject = map[string]any

// EncodePrompt returns the request body for prompt. Cache keys are derived from these bytes, so the
// member order and the escaping of encoding/json must not change.
func EncodePrompt(prompt Prompt) ([]byte, error) {
	request := struct {
		Model          string     `json:"model"`
		Messages       []any      `json:"messages"`
		MaxTokens      int        `json:"max_tokens,omitempty"`
		Temperature    *float64   `json:"temperature,omitempty"`
		ResponseFormat jsonObject `json:"response_format,omitempty"`
	}{Model: prompt.Model, Messages: buildMessages(prompt), MaxTokens: prompt.MaxTokens, Temperature: prompt.Temperature}
	if prompt.Schema != nil {
		request.ResponseFormat = jsonObject{
			"type":        "json_schema",
			"json_schema": jsonObject{"name": "answer", "schema": json.RawMessage(prompt.Schema)},
		}
	}
	return json.Marshal(request)
}

func buildMessages(prompt Prompt) []any {
	var messages []any
	if prompt.System != "" {
		messages = append(messages, Message{Role: "system", Content: prompt.System})
	}
	for _, message := range prompt.History {
		messages = append(messages, message)
	}
	switch {
	case len(prompt.Images) > 0:
		messages = append(messages, jsonObject{"role": "user", "content": buildContentParts(prompt)})
	case prompt.Text != "":
		messages = append(messages, Message{Role: "user", Content: prompt.Text})
	}
	return messages
}

func buildContentParts(prompt Prompt) []jsonObject {
	var parts []jsonObject
	if prompt.Text != "" {
		parts = append(parts, jsonObject{"type": "text", "text": prompt.Text})
	}
	for _, image := range prompt.Images {
		dataURL := "data:" + http.DetectContentType(image) + ";base64," + base64.StdEncoding.EncodeToString(image)
		parts = append(parts, jsonObject{"type": "image_url", "image_url": jsonObject{"url": dataURL}})
	}
	return parts
}
