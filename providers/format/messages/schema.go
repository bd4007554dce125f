package messages

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

var enforcedStringFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}

// convertSchema restricts schema to the subset that Anthropic enforces. isClosed is false if it has
// an open object, such as a map, for which the converted schema would allow only {}.
func convertSchema(schema string) (converted string, isClosed bool) {
	isClosed = true
	converted = translate.RewriteSchema(schema, func(keywords []translate.Keyword) []translate.Keyword {
		properties := translate.FindKeyword(keywords, "properties")
		additionalProperties := translate.FindKeyword(keywords, "additionalProperties")
		isObject := properties != "" || strings.Contains(translate.FindKeyword(keywords, "type"), `"object"`)
		if isObject && additionalProperties != "false" {
			isClosed = isClosed && additionalProperties == "" && gjson.Get(properties, "@keys.#").Int() > 0
			keywords = append(keywords, translate.Keyword{Key: "additionalProperties", Value: "false"})
		}
		return moveUnenforcedKeywordsToDescription(keywords)
	})
	return converted, isClosed
}

// moveUnenforcedKeywordsToDescription replaces the keywords that Anthropic rejects with text in the description.
func moveUnenforcedKeywordsToDescription(keywords []translate.Keyword) []translate.Keyword {
	var enforced []translate.Keyword
	var unenforced []string
	hasAnyOf := translate.FindKeyword(keywords, "anyOf") != ""
	for _, keyword := range keywords {
		switch {
		case keyword.Key == "description", keyword.Key == "$schema", keyword.Key == "$id":
		case keyword.Key == "oneOf" && !hasAnyOf:
			enforced = append(enforced, translate.Keyword{Key: "anyOf", Value: keyword.Value})
		case isEnforcedKeyword(keyword):
			enforced = append(enforced, keyword)
		default:
			unenforced = append(unenforced, keyword.Key+": "+keyword.Value)
		}
	}

	description := rawjson.Unquote(translate.FindKeyword(keywords, "description"))
	if unenforced != nil {
		description = strings.TrimSpace(description + " (" + strings.Join(unenforced, ", ") + ")")
	}
	if description != "" {
		enforced = append(enforced, translate.Keyword{Key: "description", Value: rawjson.Quote(description)})
	}
	return enforced
}

func isEnforcedKeyword(keyword translate.Keyword) bool {
	switch keyword.Key {
	case "$ref", "$defs", "definitions", "type", "anyOf", "allOf", "title", "enum", "const",
		"properties", "additionalProperties", "required", "items", "pattern":
		return true
	case "minItems":
		return keyword.Value == "0" || keyword.Value == "1"
	case "format":
		return slices.Contains(enforcedStringFormats, rawjson.Unquote(keyword.Value))
	}
	return false
}
