package input

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Kind is the kind of a Document.
type Kind string

// The kinds of document. KindAny matches both of the others.
const (
	KindAny        Kind = ""
	KindScorecard  Kind = "scorecard"
	KindCandidates Kind = "candidates"
)

// AddKindFlag adds --kind.
func AddKindFlag(command *cobra.Command, kind *Kind, usage string) {
	cmdutil.AddEnumFlag(command, kind, "kind", usage, KindScorecard, KindCandidates)
}

// String returns the kind as a noun phrase for messages.
func (k Kind) String() string {
	if k == KindCandidates {
		return "a list of candidates"
	}
	return "a scorecard"
}

// Document is a loaded scorecard or list of candidates.
type Document struct {
	// Name identifies the document in messages.
	Name string
	// Version is the scorecard's version in the registry, or 0.
	Version int
	// IsImported is true for another tool's file. ImportNotes then lists what the import omitted or assumed.
	IsImported  bool
	ImportNotes []string

	// At most one of Scorecard and Candidates is set.
	Scorecard  *scorecard.Scorecard
	Candidates *candidates.Candidates
}

// parseNativeDocument parses a document in one of Evalloop's own formats.
func parseNativeDocument(name string, data []byte, now time.Time) (Document, error) {
	doc := Document{Name: name}
	text, err := schema.DecodeText(data)
	switch {
	case err != nil:
	// Matching a prefix sends an unsupported version to the parser that can report it.
	case strings.HasPrefix(schema.DetectDocumentType(text), "model-candidates"):
		doc.Candidates, err = candidates.ParseText(text, now)
	default:
		doc.Scorecard, err = scorecard.ParseText(text, now)
	}
	if err != nil {
		return doc, fmt.Errorf("%s: %w", name, err)
	}
	return doc, nil
}

// Kind returns KindCandidates or KindScorecard.
func (d Document) Kind() Kind {
	if d.Candidates != nil {
		return KindCandidates
	}
	return KindScorecard
}

// ValidateKind returns an error unless the document's kind matches expected.
func (d Document) ValidateKind(expected Kind) error {
	if expected != KindAny && d.Kind() != expected {
		return fmt.Errorf("%s is %s; expected %s", d.Name, d.Kind(), expected)
	}
	return nil
}

// Source returns the source of the scorecard or of the candidates.
func (d Document) Source() string {
	if d.Candidates != nil {
		return d.Candidates.Source
	}
	return d.Scorecard.Source
}

// SetSource changes the source of the scorecard or of the candidates.
func (d Document) SetSource(source string) {
	if d.Candidates != nil {
		d.Candidates.Source = source
	} else {
		d.Scorecard.Source = source
	}
}

// Content returns whichever of Scorecard and Candidates is set.
func (d Document) Content() any {
	if d.Candidates != nil {
		return d.Candidates
	}
	return d.Scorecard
}
