// Package validation has the field checks that several registry resources share. Each check appends to problems.
package validation

import (
	"slices"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/schema"
)

// MaxTextBytes limits a title, a reason or a link.
const MaxTextBytes = 2000

// CheckName validates the id of an item or definition, or the version of a definition.
func CheckName(problems *schema.Problems, path, name string) {
	if !access.IsValidName(name) || name != strings.TrimSpace(name) || strings.Trim(name, ".") == "" {
		problems.Add(path, "must be printable text of at most %d bytes, with no leading or trailing space",
			access.MaxNameBytes)
	}
}

// CheckText validates an optional title or reason.
func CheckText(problems *schema.Problems, path, text string) {
	if text != "" && (strings.TrimSpace(text) == "" || len(text) > MaxTextBytes || strings.Contains(text, "\x00")) {
		problems.Add(path, "must be non-blank text of at most %d bytes, with no NUL byte", MaxTextBytes)
	}
}

// CheckEnum validates an optional value that must be one of allowed.
func CheckEnum(problems *schema.Problems, path, value string, allowed []string) {
	if value != "" && !slices.Contains(allowed, value) {
		problems.Add(path, "must be one of %s, not %.60q", strings.Join(allowed, ", "), value)
	}
}

// CheckSource validates an optional source name.
func CheckSource(problems *schema.Problems, path, source string) {
	if err := client.ValidateSource(source); err != nil {
		problems.Add(path, "%v", err)
	}
}

// CheckLabel validates a label name.
func CheckLabel(problems *schema.Problems, path, label string) {
	if err := client.ValidateLabel(label); err != nil {
		problems.Add(path, "%v", err)
	}
}
