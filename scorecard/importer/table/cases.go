package table

import (
	"cmp"
	"fmt"
	"strings"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// trialReader converts the rows of a table of cases to trials.
type trialReader struct {
	sheet                                    *sheet
	identities                               *identityReader
	keys                                     *keyReader
	verdictColumn, errorColumn, cachedColumn int
	emptyCellCount                           int
	// scores accumulates the scores of the next trial.
	scores scorecard.CaseScores
}

// readCases adds one trial for each row or, if the headers are models or tasks, for each result cell.
func (s *sheet) readCases() error {
	if _, err := s.readDates(); err != nil {
		return err
	}
	if err := cmp.Or(s.validateErrorColumn(), s.validateRepeatedIDs()); err != nil {
		return err
	}

	reader := trialReader{
		sheet:         s,
		identities:    newIdentityReader(s),
		keys:          newKeyReader(s),
		verdictColumn: s.getColumn(verdictRole),
		errorColumn:   s.getColumn(errorRole),
		cachedColumn:  s.getColumn(cachedRole),
	}
	s.builder.Trials = make([]scorecard.Case, 0, len(s.Rows))
	for i := range s.Rows {
		if err := reader.readRow(&s.Rows[i]); err != nil {
			return err
		}
	}
	s.addEmptyCellNote(reader.emptyCellCount)

	if s.hasRole(metricRole) {
		joinMetricRows(s.builder)
	}
	s.deriveVerdicts()
	return nil
}

func (r *trialReader) readRow(row *schematable.Row) error {
	trial, err := r.identities.readIdentity(row)
	if err != nil {
		return err
	}
	if trial.Verdict, err = r.readVerdict(row); err != nil {
		return err
	}

	isTrialPerRow := r.sheet.headerKind == metricHeaders
	isUnmeasured := trial.Verdict == scorecard.Unmeasured
	for i := range r.sheet.resultColumns {
		column := &r.sheet.resultColumns[i]
		if isResult(getCell(row, column.index)) {
			err = r.readScore(row, column, isUnmeasured)
		} else if isTrialPerRow && !isUnmeasured {
			r.emptyCellCount++
		}
		if err == nil && !isTrialPerRow {
			err = r.addTrial(&trial, row, column)
		}
		if err != nil {
			return err
		}
	}
	if isTrialPerRow {
		return r.addTrial(&trial, row, nil)
	}
	return nil
}

// readVerdict returns the verdict of row, or "" if the table has no verdict column and row has no error.
func (r *trialReader) readVerdict(row *schematable.Row) (verdict scorecard.Verdict, err error) {
	if r.verdictColumn >= 0 {
		text := getCell(row, r.verdictColumn)
		verdict = parseVerdictColumn(text)
		if isMissing(text) {
			verdict = scorecard.Unmeasured
		} else if verdict == "" {
			return "", r.sheet.newCellError(row, r.verdictColumn,
				"is neither pass nor fail; correct it, or ignore the column with --column %q",
				r.sheet.Header[r.verdictColumn]+"=ignore")
		}
	}
	if verdict != scorecard.Pass && isErrorText(getCell(row, r.errorColumn)) {
		verdict = scorecard.Unmeasured
	}
	return verdict, nil
}

// readScore appends the row's cell in column to r.scores, if it is finite.
func (r *trialReader) readScore(row *schematable.Row, column *resultColumn, isUnmeasured bool) error {
	key, err := r.keys.readKey(row, column)
	if err != nil {
		return err
	}
	value, err := r.sheet.readNumber(row, column.index)
	if err != nil {
		return err
	}

	if builder.IsFinite(value) {
		r.scores = append(r.scores, scorecard.CaseScore{Metric: key.metric, Value: value})
	} else if !isUnmeasured {
		r.sheet.builder.RecordNonFinite(fmt.Sprintf("%s on line %d", column.name, row.Line))
	}
	return r.sheet.readDirection(row, key.metric)
}

// addTrial adds trial with the accumulated scores. column is nil for a trial that covers the whole row.
func (r *trialReader) addTrial(trial *scorecard.Case, row *schematable.Row, column *resultColumn) error {
	key, err := r.keys.readKey(row, column)
	if err != nil {
		return err
	}
	trial.Model, trial.Task = key.model, key.task
	trial.Scores = r.scores
	r.sheet.builder.AddTrial(*trial, parseVerdict(getCell(row, r.cachedColumn)) == scorecard.Pass)
	r.scores = r.scores[:0]
	return nil
}

// deriveVerdicts sets the verdicts from the cells if those have no metric name. Otherwise, if the table has no verdict
// column, it uses the first pass/fail metric of the first trial that has scores.
func (s *sheet) deriveVerdicts() {
	trials := s.builder.Trials
	if s.headerKind != metricHeaders && !s.hasRole(metricRole) && s.options.Metric == "" {
		builder.AssignVerdicts(trials, "", false)
		for i := range trials {
			trials[i].Scores = nil
		}
		return
	}
	if s.hasRole(verdictRole) {
		return
	}

	for i := range trials {
		for _, score := range trials[i].Scores {
			if s.builder.IsPassFailMetric(score.Metric) || strings.EqualFold(score.Metric, "score") {
				builder.AssignVerdicts(trials, score.Metric, false)
				return
			}
		}
		if len(trials[i].Scores) > 0 {
			return
		}
	}
}

// isErrorText reports whether a cell of the error column indicates an error. "0", "false" and "no" do not.
func isErrorText(text string) bool {
	return !isMissing(text) && parseVerdict(text) != scorecard.Fail || strutil.ContainsWord(text, "fail failed")
}

// validateErrorColumn rejects a table in which every failed trial has an error. Some tools write the reason for a wrong
// answer there, and treating those as outages would hide all failures.
func (s *sheet) validateErrorColumn() error {
	verdictColumn, errorColumn := s.getColumn(verdictRole), s.getColumn(errorRole)
	if verdictColumn < 0 || errorColumn < 0 || s.hasExplicitRole[errorColumn] {
		return nil
	}

	hasFailure := false
	for i := range s.Rows {
		if row := &s.Rows[i]; parseVerdictColumn(getCell(row, verdictColumn)) == scorecard.Fail {
			if !isErrorText(getCell(row, errorColumn)) {
				return nil
			}
			hasFailure = true
		}
	}
	if !hasFailure {
		return nil
	}
	header := s.Header[errorColumn]
	return fmt.Errorf("every failed trial has an error, which may describe a wrong answer or an outage; "+
		"set --column %q to count them as failures, or --column %q to count them as unmeasured", header+"=ignore", header+"=error")
}

// joinMetricRows merges the trials of a long-format table, each of which has one metric of the real trial.
func joinMetricRows(b *builder.Builder) {
	type metricKey struct {
		trialNumber int
		metric      string
	}
	// In unnumbered rows, the second occurrence of a metric belongs to the second trial.
	type trialKey struct{ trialNumber, occurrence int }
	occurrences := map[metricKey]int{}
	joinedIndexes := map[trialKey]int{}
	joined := make([]scorecard.Case, 0, len(b.Trials)/2)
	isCached := make([]bool, 0, len(b.Trials)/2)

	for _, group := range scorecard.GroupByCase(b.Trials) {
		clear(occurrences)
		clear(joinedIndexes)
		for _, i := range group {
			row := b.Trials[i]
			metric := metricKey{trialNumber: row.Trial}
			if len(row.Scores) > 0 {
				metric.metric = row.Scores[0].Metric
			}
			key := trialKey{row.Trial, occurrences[metric]}
			occurrences[metric]++

			index, seen := joinedIndexes[key]
			if !seen {
				joinedIndexes[key] = len(joined)
				joined = append(joined, row)
				isCached = append(isCached, b.IsCached[i])
				continue
			}
			trial := &joined[index]
			trial.Scores = append(trial.Scores, row.Scores...)
			if trial.Verdict != scorecard.Fail && row.Verdict != scorecard.Pass {
				trial.Verdict = cmp.Or(row.Verdict, trial.Verdict)
			}
		}
	}
	b.Trials, b.IsCached = joined, isCached
}
