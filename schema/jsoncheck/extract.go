package jsoncheck

import (
	"encoding/json"
	"strings"
)

const codeFence = "```"

// Extract returns the JSON in a model's answer, without any surrounding reasoning block, code fence or prose.
// It does not repair JSON, so truncated JSON is not found.
func Extract(answer string) (string, bool) {
	for _, strip := range []func(string) string{strings.TrimSpace, stripReasoning, stripCodeFence, stripProse} {
		answer = strings.TrimSpace(strip(answer))
		if json.Valid([]byte(answer)) {
			return answer, true
		}
	}
	return "", false
}

func stripReasoning(text string) string {
	if _, after, found := strings.Cut(text, "</think>"); found {
		return after
	}
	if strings.HasPrefix(text, "<think>") { // JSON in an unterminated reasoning block is only a draft.
		return ""
	}
	return text
}

func stripCodeFence(text string) string {
	_, content, _ := strings.Cut(text, codeFence)
	_, content, _ = strings.Cut(content, "\n") // Skip the language tag.
	if end := strings.LastIndex(content, "\n"+codeFence); end >= 0 {
		return content[:end]
	}
	return text
}

// stripProse returns the text from the first opening bracket to the last closing bracket.
func stripProse(text string) string {
	start := strings.IndexAny(text, "{[")
	end := strings.LastIndexAny(text, "}]")
	if start < 0 || end < start {
		return text
	}
	return text[start : end+1]
}
