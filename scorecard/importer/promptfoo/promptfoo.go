// Package promptfoo imports the output of "promptfoo eval -o FILE.json".
package promptfoo

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

// Name is the format's name.
const Name = "promptfoo"

// scoreMetric is the metric of a row's overall "score".
const scoreMetric = "score"

// Format implements importer.Format.
type Format struct {
	builder *builder.Builder
	tests   *testIndex
	columns columnIndex
	// trialColumns[i] is the column index of builder.Trials[i].
	trialColumns  []int32
	metricNames   strutil.Pool
	hasInvalidRow bool

	// These buffers are reused for each row.
	row    row
	scores scorecard.CaseScores
}

// NewFormat returns a Format for one import.
func NewFormat(options builder.Options) *Format {
	return &Format{
		builder:     builder.New(Name, options),
		tests:       newTestIndex(),
		columns:     columnIndex{indexes: map[column]int32{}},
		metricNames: strutil.Pool{},
	}
}

// Name returns the value of Result.Format.
func (*Format) Name() string { return Name }

// ConsumeMember streams the rows, which are "results" or "results.results", depending on the version.
func (f *Format) ConsumeMember(member input.Member, decoder *input.Decoder) (bool, error) {
	if member.Key != "results" || member.Kind != '[' {
		return false, nil
	}
	return true, f.builder.ReadTrials(decoder, f.readRow)
}

// Detect accepts a JSON object that has promptfoo's rows, or the members that accompany them.
func (f *Format) Detect(file *input.File) bool {
	outline := file.Outline
	return outline.IsOnlyValue && (len(f.trialColumns) > 0 || outline.HasMember("evalId") ||
		outline.HasMember("prompts") && outline.HasMember("results") || outline.Members["results"].Get("stats").Exists())
}

func (f *Format) readRow(decoder *input.Decoder) error {
	r := &f.row
	*r = row{}
	if err := decoder.ReadMembers(r.findField); err != nil {
		return err
	}
	if !r.success.IsBool() || !r.prompt.Exists() {
		f.hasInvalidRow = true
		return nil
	}

	test := f.tests.identifyTest(r)
	trial := scorecard.Case{
		ID:      test.id,
		Trial:   builder.UnnumberedTrial,
		Verdict: builder.ToVerdict(r.success.Bool()),
		Scores:  f.collectScores(r),
		Digest:  test.digest,
	}
	if r.isErrored() {
		trial.Verdict = scorecard.Unmeasured
	}
	f.trialColumns = intern.AppendDoubling(f.trialColumns, f.columns.findOrAddColumn(r))
	f.builder.AddTrial(trial, r.isCached())
	return nil
}

// collectScores returns the row's finite scores. The result is valid until the next call.
func (f *Format) collectScores(r *row) scorecard.CaseScores {
	f.scores = f.scores[:0]
	f.appendScore(scoreMetric, r.score)
	if r.namedScores.IsObject() && r.namedScores.Raw != "{}" {
		r.namedScores.ForEach(func(name, value gjson.Result) bool {
			if !strings.EqualFold(name.Str, scoreMetric) {
				f.appendScore(name.Str, value)
			}
			return true
		})
	}
	return f.scores
}

func (f *Format) appendScore(metric string, value gjson.Result) {
	if number := input.GetNumberOrNaN(value); builder.IsFinite(number) {
		f.scores = append(f.scores, scorecard.CaseScore{Metric: f.metricNames.Intern(metric), Value: number})
	}
}

// Import combines the rows that ConsumeMember read with the rest of the file.
func (f *Format) Import(file *input.File) (builder.Result, error) {
	if f.hasInvalidRow {
		return builder.Result{}, errors.New(`a row of "results" lacks "success" or "prompt"`)
	}

	b := f.builder
	members := file.Outline.Members
	summary := members
	if members["results"].IsObject() {
		summary = members["results"].Map()
	}
	if millis := members["createdAt"].Int(); millis > 0 {
		b.Date = schema.NewTimestamp(time.UnixMilli(millis))
	} else {
		b.Date, _ = schema.ParseDate(summary["timestamp"].Str) // Build defaults a zero date.
	}
	// A passing assertion scores higher, even if its name, such as "cost", suggests otherwise.
	for metric := range f.metricNames {
		b.DeclareDirection(metric, "", true)
	}
	if len(b.Trials) == 0 {
		return importTotals(b, summary["prompts"].Array())
	}

	stats := summary["stats"]
	expectedRows := int(stats.Get("successes").Int() + stats.Get("failures").Int() + stats.Get("errors").Int())
	if expectedRows > len(b.Trials) {
		return builder.Result{}, fmt.Errorf(`file contains %d of the %d results counted in "stats"; the file is truncated`,
			len(b.Trials), expectedRows)
	}

	f.columns.completeLegacyColumns(summary["table"].Get("head.prompts").Array(), members["config"].Get("providers"))
	models := buildModelNames(f.columns.columns)
	for i := range b.Trials {
		trial := &b.Trials[i]
		trial.Model = models[f.trialColumns[i]]
		if f.tests.ambiguousIDs[trial.ID] {
			trial.ID += " " + builder.ShortenDigest(trial.Digest)
		}
	}
	return b.Build()
}

// importTotals imports the object that promptfoo's Node API returns, which is serialized without its rows.
func importTotals(b *builder.Builder, prompts []gjson.Result) (builder.Result, error) {
	var columns []column
	for i, prompt := range prompts {
		columns = append(columns, column{provider: prompt.Get("provider").Str, promptIndex: i})
	}

	for i, model := range buildModelNames(columns) {
		totals := prompts[i].Get("metrics")
		if totals.Get("testErrorCount").Int() > 0 {
			return builder.Result{}, fmt.Errorf(
				"file has only totals, which do not identify the errored tests of %.60q; use promptfoo eval -o FILE.json", model)
		}
		passCount := totals.Get("testPassCount").Float()
		if n := passCount + totals.Get("testFailCount").Float(); n > 0 {
			b.AddScore(scorecard.Score{Model: model, Metric: scorecard.PassRate, Value: passCount / n, N: int(n)})
			b.AddScore(scorecard.Score{Model: model, Metric: scoreMetric, Value: totals.Get("score").Float() / n, N: int(n)})
		}
	}
	b.AddNote("file has only totals, so no cases are imported; use promptfoo eval -o FILE.json to include them")
	return b.Build()
}
