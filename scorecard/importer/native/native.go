// Package native imports a file that already is a model-scorecard/1.
package native

import (
	"errors"
	"strings"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
)

// Name is the format's name.
const Name = schema.Scorecard

// ErrCandidates is the error for a model-candidates document.
var ErrCandidates = errors.New("document is a list of candidates; expected a scorecard")

// Format implements importer.Format.
type Format struct{ options builder.Options }

// NewFormat returns a Format for one import.
func NewFormat(options builder.Options) *Format { return &Format{options: options} }

// Name returns the value of Result.Format.
func (*Format) Name() string { return Name }

// ConsumeMember skips "cases", which would make the outline large if it precedes "schema".
func (*Format) ConsumeMember(member input.Member, decoder *input.Decoder) (bool, error) {
	if member.Key != "cases" {
		return false, nil
	}
	return true, decoder.SkipValue()
}

// Detect reports whether file is an Evalloop document or resembles a scorecard. The latter is accepted so that the
// parser reports its invalid "schema".
func (*Format) Detect(file *input.File) bool {
	outline := file.Outline
	resemblesScorecard := outline.Members["scores"].IsArray() ||
		outline.HasMember("generatedAt") || outline.HasMember("schema")
	return outline.DocumentType != "" || outline.IsOnlyValue && resemblesScorecard
}

// Import parses the scorecard, and replaces its assumed directions with those in the options.
func (f *Format) Import(file *input.File) (builder.Result, error) {
	if strings.HasPrefix(file.Outline.DocumentType, "model-candidates") {
		return builder.Result{}, ErrCandidates
	}
	text, err := file.ReadText()
	if err != nil {
		return builder.Result{}, err
	}

	card, err := scorecard.ParseText(text, f.options.Now)
	if err == nil {
		err = f.options.ResolveAssumedDirections(card.Scores)
	}
	return builder.Result{Scorecard: card, Format: Name}, err
}
