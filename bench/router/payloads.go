package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
)

// endMarker is the last word of every simulated response, so its absence shows that a response was truncated.
const endMarker = "end."

type jsonObject = map[string]any

func generateText(wordCount int) string {
	return strings.Repeat("word ", wordCount-1) + endMarker
}

// generateConversation returns about sizeBytes of messages. Like real prompts, they contain quotes, line
// breaks, code and non-ASCII characters.
func generateConversation(sizeBytes int) (messages []jsonObject) {
	const maxMessageBytes = 4 << 10
	const paragraph = "Review this change and say what could break. The caller passes \"café\" as the name, and expects a list back.\n" +
		"for i := range names { seen[names[i]] = true }\nExplain each risk in a sentence, most serious first.\n"
	for remainingBytes := sizeBytes; remainingBytes > len(paragraph); remainingBytes -= maxMessageBytes {
		role := []string{"user", "assistant"}[len(messages)%2]
		content := strings.Repeat(paragraph, min(remainingBytes, maxMessageBytes)/len(paragraph))
		messages = append(messages, jsonObject{"role": role, "content": content})
	}
	return messages
}

var searchSchema = jsonObject{
	"type":                 "object",
	"required":             []string{"query"},
	"additionalProperties": false,
	"properties": jsonObject{
		"query": jsonObject{"type": "string", "description": "What to look for, in the user's own words."},
		"limit": jsonObject{"type": "integer", "description": "How many results to return."},
	},
}

func generateTools(count int) (tools []jsonObject) {
	for i := range count {
		function := jsonObject{
			"name":        fmt.Sprint("tool_", i),
			"description": "Searches one of the company's archives, and returns the best passages.",
			"parameters":  searchSchema,
		}
		tools = append(tools, jsonObject{"type": "function", "function": function})
	}
	return tools
}

func generateImageMessages(imageBytes int) []jsonObject {
	image := make([]byte, imageBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image) // ChaCha8.Read never returns an error.
	content := []jsonObject{
		{"type": "text", "text": "What is in this picture?"},
		{"type": "image_url", "image_url": jsonObject{"url": "data:image/png;base64," + base64.StdEncoding.EncodeToString(image)}},
	}
	return []jsonObject{{"role": "user", "content": content}}
}
