// Package builder collects the scores and trials that an import format reads, and builds a valid scorecard from them.
// It applies the rules that all formats share: default names, trial numbers, cached responses and metric directions.
package builder

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

const (
	// DefaultName replaces a missing model, task, metric or case id.
	DefaultName = "default"
	// UnnumberedTrial is the Case.Trial of a trial that Build numbers after the other trials of its case.
	UnnumberedTrial = -1
)

// Result is an imported file.
type Result struct {
	Scorecard *scorecard.Scorecard
	// Format is the name of the file's format.
	Format string
	// Notes describe what the import omitted or assumed, with controls escaped. Scorecard.ImportNotes has the same texts.
	Notes []string
}

// Builder accumulates the results of one file.
type Builder struct {
	Options Options
	// Date is the date of the run. If it is zero, Build uses Options.Now.
	Date     schema.Date
	Scores   []scorecard.Score
	Manifest schema.Extra
	Trials   []scorecard.Case
	// IsCached[i] is set if a response cache served Trials[i].
	IsCached []bool
	// AllowsRetries makes the last of several trials with one number replace the others. Otherwise they are an error.
	AllowsRetries bool
	// SlicesAreScorers is set if a score's slice names its scorer, which can then determine the score's direction.
	SlicesAreScorers bool

	formatName string
	notes      []string
	// declaredDirections maps metrics to the HigherIsBetter that the file declares.
	declaredDirections map[metricKey]bool
	// nonFiniteValues describes the values that were omitted because they are NaN or infinite.
	nonFiniteValues []string
	// caseGroups has the trial indexes of each case. normalizeTrials sets it.
	caseGroups [][]int
	// scoreArena is the backing array for the scores of recent trials.
	scoreArena scorecard.CaseScores
}

// New returns an empty Builder. formatName is the Result.Format, and the default source.
func New(formatName string, options Options) *Builder {
	return &Builder{Options: options, formatName: formatName, declaredDirections: map[metricKey]bool{}}
}

// AddNote records data that the import omitted, or an assumption that it made.
func (b *Builder) AddNote(format string, args ...any) {
	b.notes = append(b.notes, schema.EscapeControls(fmt.Sprintf(format, args...)))
}

// AddScore adds score. It omits a score whose Value is not finite, and a Stderr that is negative or not finite.
func (b *Builder) AddScore(score scorecard.Score) {
	if !IsFinite(score.Value) {
		b.RecordNonFinite(fmt.Sprintf("%s of %s is %v", score.Metric, cmp.Or(score.Task, score.Model), score.Value))
		return
	}
	if score.Stderr != nil && (!IsFinite(*score.Stderr) || *score.Stderr < 0) {
		score.Stderr = nil
	}
	b.Scores = append(b.Scores, score)
}

// RecordNonFinite records the description of a value that was omitted because it is NaN or infinite.
func (b *Builder) RecordNonFinite(description string) {
	b.nonFiniteValues = append(b.nonFiniteValues, description)
}

// AddTrial adds trial. It copies trial.Scores, so the caller may reuse that slice.
func (b *Builder) AddTrial(trial scorecard.Case, isCached bool) {
	if count := len(trial.Scores); count > cap(b.scoreArena)-len(b.scoreArena) {
		b.scoreArena = make(scorecard.CaseScores, 0, max(count, 4096))
	}
	start := len(b.scoreArena)
	b.scoreArena = append(b.scoreArena, trial.Scores...)
	trial.Scores = slices.Clip(b.scoreArena[start:])

	b.Trials = intern.AppendDoubling(b.Trials, trial)
	b.IsCached = intern.AppendDoubling(b.IsCached, isCached)
}

// ReadTrials calls readRow for each element of the decoder's next array. It preallocates Trials for the estimated
// number of remaining rows, because growth by doubling would use twice the memory.
func (b *Builder) ReadTrials(decoder *input.Decoder, readRow func(*input.Decoder) error) error {
	const minSampleRows = 1024
	return decoder.ForEachChild(func() error {
		if count := len(b.Trials); count >= minSampleRows && count == cap(b.Trials) {
			b.Trials = slices.Grow(b.Trials, decoder.EstimateRemainingRows(count)+count/4)
		}
		return readRow(decoder)
	})
}

// Build validates and normalizes the results, and returns the scorecard. The Builder must not be used afterwards.
func (b *Builder) Build() (Result, error) {
	if b.Date.Time.IsZero() {
		b.Date = schema.NewDay(b.Options.Now)
	}
	if b.Date.Time.After(b.Options.Now.Add(schema.MaxClockSkew)) {
		return Result{}, fmt.Errorf("run date %s is more than a day in the future", b.Date)
	}

	for _, step := range []func() error{b.normalizeNames, b.normalizeTrials, b.completeScores, b.resolveDirections} {
		if err := step(); err != nil {
			return Result{}, err
		}
	}

	card := &scorecard.Scorecard{
		Source:      cmp.Or(b.Options.Source, b.formatName),
		GeneratedAt: b.Date,
		Scores:      b.Scores,
		Manifest:    b.Manifest,
		ImportNotes: b.buildImportNotes(),
		Cases:       b.Trials,
	}
	return Result{Scorecard: card, Format: b.formatName, Notes: b.notes}, nil
}

// buildImportNotes returns the notes as ImportNotes. They are scoped to the file's model and task, if it has only one,
// so that a merge can drop them together with those results.
func (b *Builder) buildImportNotes() (notes []scorecard.ImportNote) {
	model, task := b.Scores[0].Model, b.Scores[0].Task
	for _, score := range b.Scores {
		if score.Model != model {
			model = ""
		}
		if score.Task != task {
			task = ""
		}
	}
	for _, text := range b.notes {
		notes = append(notes, scorecard.ImportNote{Model: model, Task: task, Text: text})
	}
	return notes
}

// IsFinite reports whether value is neither NaN nor infinite.
func IsFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
