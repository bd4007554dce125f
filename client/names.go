package client

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// MaxSourceBytes bounds a source's name, which is a key of indexes and caches.
const MaxSourceBytes = 256

// The ids of scorecards and of candidates start with these.
const (
	ScorecardIDPrefix  = "sc_"
	CandidatesIDPrefix = "cd_"
)

// reservedSources have another meaning as the {ref} segment of a URL.
var reservedSources = []string{"diff", "gate", "ingest", ".", ".."}

// ValidateSource rejects a source name that would make refs ambiguous.
func ValidateSource(name string) error {
	switch {
	case strings.Contains(name, "@"):
		return errors.New(`must not contain "@", which separates the source from the version in a ref`)
	case strings.Contains(name, ","):
		return errors.New("must not contain a comma, which separates refs")
	case len(name) > MaxSourceBytes:
		return fmt.Errorf("is %d bytes long; the limit is %d", len(name), MaxSourceBytes)
	case IsID(name):
		return fmt.Errorf("%q has the format of a document id; use a different source name", name)
	case slices.Contains(reservedSources, name):
		return fmt.Errorf("%q is reserved in the registry's URLs; use a different source name", name)
	}
	return nil
}

var labelNamePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._-]{0,63}$`)

// ValidateLabel rejects an invalid label name.
func ValidateLabel(name string) error {
	if !labelNamePattern.MatchString(name) {
		return fmt.Errorf(`must be a letter followed by up to 63 letters, digits, ".", "_" or "-", not %.80q`, name)
	}
	return nil
}

// IsID reports whether a ref has the form of a document's id.
func IsID(ref string) bool {
	const minDigits = 6
	for _, prefix := range [...]string{ScorecardIDPrefix, CandidatesIDPrefix} {
		if digits, found := strings.CutPrefix(ref, prefix); found {
			return len(digits) >= minDigits && strings.Trim(digits, "0123456789abcdef") == ""
		}
	}
	return false
}
