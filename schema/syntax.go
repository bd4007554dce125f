package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// MaxDepth is the maximum nesting depth of JSON. gjson.Valid is recursive, so unlimited depth would overflow the stack.
const MaxDepth = 200

// ValidateJSON returns nil if text is exactly one JSON value. A syntax error names its line and column.
func ValidateJSON(text string) error {
	if exceedsMaxDepth(text) {
		return fmt.Errorf("JSON nesting exceeds the maximum depth of %d", MaxDepth)
	}
	if gjson.Valid(text) {
		return nil
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("input is empty; expected JSON")
	}

	syntaxErr, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage)))
	if !ok {
		return errors.New("input is not valid JSON")
	}
	prefix := text[:syntaxErr.Offset]
	line := strings.Count(prefix, "\n") + 1
	column := utf8.RuneCountInString(prefix[strings.LastIndexByte(prefix, '\n')+1:])
	// syntaxErr quotes one character, which is too little to recognize a NaN or a comment.
	snippet, _, _ := strings.Cut(text[max(0, len(prefix)-1):], "\n")
	return fmt.Errorf("not valid JSON at line %d, column %d, near %.20q: %w",
		line, column, strings.TrimSpace(snippet), syntaxErr)
}

func exceedsMaxDepth(text string) bool {
	if strings.Count(text, "{")+strings.Count(text, "[") <= MaxDepth {
		return false
	}

	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			depth++
			if depth > MaxDepth {
				return true
			}
		case '}', ']':
			depth--
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
	}
	return false
}
