// Package yamlhint recognizes common YAML typos and suggests corrections.
package yamlhint

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Rule pairs a pattern that matches a typo with the hint to show for it.
type Rule struct {
	Pattern *regexp.Regexp
	Hint    string
}

// Rules is a list of rules in priority order.
type Rules []Rule

// SyntaxRules match the lines for which the YAML parser's error gives neither the cause nor, often, the right line.
var SyntaxRules = Rules{
	{regexp.MustCompile(`^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(^ *|:|-)\x{A0}`), "has a no-break space (U+00A0); replace it with an ASCII space"},
	{regexp.MustCompile("^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`[{\[]([^"']*[ ,])?\$\{`), `has ${NAME} inside brackets, where it needs quotes: "${NAME}"`},
	{regexp.MustCompile(`"[A-Za-z]:\\[^\\]`), "has a Windows path in double quotes; use single quotes"},
	{regexp.MustCompile(`: @`), "has a value that starts with @, which needs quotes"},
}

// FindHint returns the hint of the first rule that matches text, or "".
func (rules Rules) FindHint(text string) string {
	for _, rule := range rules {
		if rule.Pattern.MatchString(text) {
			return rule.Hint
		}
	}
	return ""
}

// WrapSyntaxError appends to err, the parser's error for text, the hint for the first line that matches SyntaxRules.
func WrapSyntaxError(err error, text string) error {
	message := "not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(text, "{") { // JSON may be indented with tabs.
		text = strings.ReplaceAll(text, "\t", " ")
	}

	for i, line := range strings.Split(text, "\n") {
		code, _, _ := strings.Cut(line, "#")
		if hint := SyntaxRules.FindHint(code); hint != "" {
			return fmt.Errorf("%s; line %d %s", message, i+1, hint)
		}
	}
	return errors.New(message)
}
