package documents

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/schema"
)

// maxRefBytes bounds the size of a cache key.
const maxRefBytes = 2 * client.MaxSourceBytes

// ParseRef parses an id, "source", "source@3" or "source@label".
func ParseRef(scope store.Scope, text string) (store.Ref, error) {
	if len(text) > maxRefBytes {
		return store.Ref{}, fmt.Errorf("is %d bytes long; the limit is %d", len(text), maxRefBytes)
	}
	if client.IsID(text) {
		return store.Ref{Scope: scope, ID: text}, nil
	}

	source, suffix, hasSuffix := strings.Cut(text, "@")
	ref := store.Ref{Scope: scope, Source: source}
	switch {
	case source == "" || (hasSuffix && suffix == "") || strings.Contains(suffix, "@"):
		return store.Ref{}, fmt.Errorf("%.80q is not a ref; expected an id, SOURCE, SOURCE@VERSION or SOURCE@LABEL",
			text)
	case strings.Trim(suffix, "0123456789") != "":
		ref.Label = suffix
	case hasSuffix:
		version, err := strconv.Atoi(suffix)
		if err != nil || version == 0 {
			return store.Ref{}, fmt.Errorf("%.80q has an invalid version number; versions start at 1", text)
		}
		ref.Version = version
	}
	return ref, nil
}

// ParseRefField parses the required field at path, and appends any error to problems.
func ParseRefField(problems *schema.Problems, path string, scope store.Scope, text string) store.Ref {
	// The ref becomes a cache key, which must not retain the buffer that text points into.
	ref, err := ParseRef(scope, strings.Clone(text))
	switch {
	case text == "":
		problems.Add(path, "is missing")
	case err != nil:
		problems.Add(path, "%v", err)
	}
	return ref
}

// ParseRefList parses the list of at most MaxRefs refs at path, and appends any errors to problems.
func ParseRefList(problems *schema.Problems, path string, scope store.Scope, texts []string) []store.Ref {
	if len(texts) > MaxRefs {
		problems.Add(path, "exceeds the limit of %d refs", MaxRefs)
		return nil
	}
	refs := make([]store.Ref, len(texts))
	for i, text := range texts {
		refs[i] = ParseRefField(problems, path, scope, text)
	}
	return refs
}

// NewNotFoundError returns the errdefs.NotFound error for a ref that does not resolve.
func NewNotFoundError(ref store.Ref) error {
	if ref.Label != "" {
		return errdefs.New(errdefs.NotFound, "source %q has no label %q in tenant %q",
			ref.Source, ref.Label, ref.Tenant)
	}
	return errdefs.New(errdefs.NotFound, "ref %q not found in the %s of tenant %q", ref, ref.Kind, ref.Tenant)
}

// NewDownsampledError returns the errdefs.Gone error for a deleted live version. subject identifies the version.
func NewDownsampledError(subject string) error {
	return errdefs.New(errdefs.Gone,
		"%s was downsampled: live versions are retained for 1 hour, then one per hour for 30 days, then one per day", subject)
}
