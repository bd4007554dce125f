package chat

import "github.com/evalloop/evalloop/schema"

// The roles of a Message.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type completionRequest struct {
	Model       string        `json:"model"`
	Messages    []Message     `json:"messages"`
	Temperature *float64      `json:"temperature,omitempty"`
	MaxTokens   int           `json:"max_tokens,omitempty"`
	Options     routerOptions `json:"evalloop"`
}

type routerOptions struct {
	Evaluation bool    `json:"evaluation"`
	MaxUSD     float64 `json:"maxUsd"`
	Timeout    string  `json:"budget"`
}

func encodeRequest(settings Settings, messages []Message, maxUSD float64) ([]byte, error) {
	return schema.Marshal(completionRequest{
		Model:       settings.Model,
		Messages:    messages,
		Temperature: settings.Temperature,
		MaxTokens:   settings.MaxTokens,
		Options:     routerOptions{Evaluation: true, MaxUSD: maxUSD, Timeout: settings.Timeout.String()},
	})
}
