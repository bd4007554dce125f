package judge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/evalloop/evalloop/pipelines/dataset"
)

var errNoReference = errors.New(`field "expected" is missing or empty`)

// validateReferences returns an error if c has no reference or a blank one. Every answer would contain and match a
// blank reference.
func validateReferences(c *dataset.Case) error {
	references := c.ListReferences()
	if references == nil || slices.ContainsFunc(references, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return errNoReference
	}
	return nil
}

// normalizeText trims text, and converts it to LF line endings and Unicode NFC, because "é" can be one code point or
// two. If ignoreCase is true, it also applies case folding.
func normalizeText(text string, ignoreCase bool) string {
	if ignoreCase {
		text = cases.Fold().String(text)
	}
	return norm.NFC.String(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")))
}

func normalizeReferences(c *dataset.Case, ignoreCase bool) []string {
	references := c.ListReferences()
	for i, reference := range references {
		references[i] = normalizeText(reference, ignoreCase)
	}
	return references
}

// summarizeError returns the message of err on one line, truncated to 300 characters.
func summarizeError(err error) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(err.Error()), " "))
}
