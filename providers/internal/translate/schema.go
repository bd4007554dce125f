package translate

import (
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// maxSchemaBytes limits the schemas that are rewritten, because each nesting level is scanned again.
const maxSchemaBytes = 1 << 20

func (c *Conversation) validateSchemaSize() error {
	size := len(c.Schema)
	for _, tool := range c.Tools {
		if tool.Strict {
			size += len(tool.Parameters)
		}
	}
	if size > maxSchemaBytes {
		return errors.New("the schemas of response_format and strict tools must not exceed 1 MiB in total")
	}
	return nil
}

// Keyword is a member of a JSON Schema, with a decoded key and a raw value.
type Keyword struct{ Key, Value string }

// FindKeyword returns the raw value of key in keywords, or "".
func FindKeyword(keywords []Keyword, key string) string {
	if index := slices.IndexFunc(keywords, func(keyword Keyword) bool { return keyword.Key == key }); index >= 0 {
		return keywords[index].Value
	}
	return ""
}

// RewriteSchema passes the keywords of schema, and of each of its subschemas, through rewrite.
func RewriteSchema(schema string, rewrite func([]Keyword) []Keyword) string {
	rewriter := schemaRewriter{output: rawjson.Builder{""}, rewrite: rewrite}
	rewriter.writeSchema(schema)
	return strings.Join(rewriter.output, "")
}

type schemaRewriter struct {
	output  rawjson.Builder
	rewrite func([]Keyword) []Keyword
}

func (r *schemaRewriter) writeSchema(schema string) {
	switch schema[0] {
	case '[':
		r.output.Add("[")
		for _, element := range gjson.Parse(schema).Array() {
			r.output.AddEntry()
			r.writeSchema(element.Raw)
		}
		r.output.Add("]")
	case '{':
		r.output.Add("{")
		for _, keyword := range r.rewrite(parseKeywords(schema)) {
			r.writeKeyword(keyword)
		}
		r.output.Add("}")
	default:
		r.output.Add(schema)
	}
}

func (r *schemaRewriter) writeKeyword(keyword Keyword) {
	r.output.AddEntry(rawjson.Quote(keyword.Key), ":")
	switch keyword.Key {
	case "properties", "$defs", "definitions":
		r.output.Add("{")
		for name, subschema := range rawjson.IterateMembers(keyword.Value) {
			r.output.AddEntry(rawjson.Quote(name), ":")
			r.writeSchema(subschema)
		}
		r.output.Add("}")
	case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf":
		r.writeSchema(keyword.Value)
	default:
		r.output.Add(keyword.Value)
	}
}

// parseKeywords returns the keywords of schema. It keeps only "$" keywords and definitions next to a "$ref", as Anthropic
// and Gemini require.
func parseKeywords(schema string) []Keyword {
	var keywords []Keyword
	for key, value := range rawjson.IterateMembers(schema) {
		keywords = append(keywords, Keyword{key, value})
	}
	if FindKeyword(keywords, "$ref") == "" {
		return keywords
	}
	return slices.DeleteFunc(keywords, func(keyword Keyword) bool {
		return !strings.HasPrefix(keyword.Key, "$") && keyword.Key != "definitions"
	})
}
