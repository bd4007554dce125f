package catalog

import (
	"cmp"
	"strings"
)

// canonicalLabs maps other providers' names for a lab to OpenRouter's.
var canonicalLabs = map[string]string{
	"meta": "meta-llama", "mistral": "mistralai", "alibaba": "qwen", "xai": "x-ai",
	"deepseek-ai": "deepseek", "coherelabs": "cohere",
}

// labByFamily maps the first word of an id without a lab prefix to its lab.
var labByFamily = map[string]string{
	"claude": "anthropic", "gemini": "google", "gemma": "google",
	"gpt": "openai", "chatgpt": "openai", "o": "openai", "llama": "meta-llama",
	"mistral": "mistralai", "mixtral": "mistralai", "ministral": "mistralai", "magistral": "mistralai",
	"codestral": "mistralai", "devstral": "mistralai", "pixtral": "mistralai",
	"nemotron": "nvidia", "qwen": "qwen", "qwq": "qwen", "deepseek": "deepseek",
	"phi": "microsoft", "command": "cohere", "grok": "x-ai", "nova": "amazon",
}

// NormalizeLab returns lab in the spelling of api.Model.Lab.
func NormalizeLab(lab string) string {
	lab = strings.ToLower(strings.TrimSpace(lab))
	return cmp.Or(canonicalLabs[lab], lab)
}

// InferLab returns the lab that precedes the slash in id or, without a slash, the lab of a
// well-known model family. It returns "" for any other id.
func InferLab(id string) string {
	id = strings.ToLower(strings.TrimPrefix(id, "~"))
	if lab, _, hasPrefix := strings.Cut(id, "/"); hasPrefix {
		return NormalizeLab(lab)
	}
	if end := strings.IndexAny(id, "-_.:0123456789"); end >= 0 {
		id = id[:end]
	}
	return labByFamily[id]
}
