package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

var (
	// caseLabelPattern matches an input that is only a case's number or code, such as "12" or "Q3.b".
	caseLabelPattern = regexp.MustCompile(`^[A-Za-z]{0,8}[-_#]?\d+([-_.,]?[A-Za-z\d]{1,4}){0,2}$`)
	// floatIntegerPattern matches "7.0", which is how pandas writes integers in a column that had a missing value.
	floatIntegerPattern = regexp.MustCompile(`^\d+[.,]0$`)
)

// caseContent is what a case's digest covers.
type caseContent struct{ input, expected string }

// identityReader reads the case id, trial number and digest of rows.
type identityReader struct {
	sheet                                               *sheet
	idColumn, inputColumn, expectedColumn, digestColumn int
	trialColumn, languageColumn, sliceColumn            int
	// usesInputAsID is set if the table has no id column. idColumn is then inputColumn.
	usesInputAsID bool
	// stripsIDSuffix is set if the part of an id after its last point does not identify the case.
	stripsIDSuffix bool
	digests        map[caseContent]string
}

func newIdentityReader(s *sheet) *identityReader {
	r := &identityReader{
		sheet:          s,
		idColumn:       s.getColumn(idRole),
		inputColumn:    s.getColumn(inputRole),
		expectedColumn: s.getColumn(expectedRole),
		digestColumn:   s.getColumn(digestRole),
		trialColumn:    s.getColumn(trialRole),
		languageColumn: s.getColumn(languageRole),
		sliceColumn:    s.getColumn(sliceRole),
		usesInputAsID:  !s.hasRole(idRole),
		digests:        map[caseContent]string{},
	}
	if r.usesInputAsID {
		r.idColumn = r.inputColumn
	}
	if r.trialColumn >= 0 && !s.hasExplicitRole[r.trialColumn] && !s.matchesAllCells(r.trialColumn, isNumeric) {
		r.trialColumn = -1
	}
	r.stripsIDSuffix = s.matchesAllCells(r.idColumn, floatIntegerPattern.MatchString) ||
		r.trialColumn < 0 && s.detectTrialSuffixes(r.idColumn)
	return r
}

// readIdentity returns a trial with only ID, Trial and Digest set.
func (r *identityReader) readIdentity(row *schematable.Row) (trial scorecard.Case, err error) {
	trial = scorecard.Case{ID: getCell(row, r.idColumn), Trial: builder.UnnumberedTrial, Digest: getCell(row, r.digestColumn)}
	if trial.ID == "" {
		return trial, fmt.Errorf("line %d has no case id: column %.60q is empty",
			row.Line, r.sheet.Header[r.idColumn])
	}

	content := caseContent{getCell(row, r.inputColumn), getCell(row, r.expectedColumn)}
	if r.usesInputAsID && !strings.Contains(trial.ID, " ") && caseLabelPattern.MatchString(trial.ID) {
		content.input = ""
	} else if r.usesInputAsID {
		trial.ID = builder.ShortenDigest(r.computeDigest(caseContent{input: trial.ID}))
	}
	if r.digestColumn < 0 && content != (caseContent{}) {
		trial.Digest = r.computeDigest(content)
	}

	if r.stripsIDSuffix {
		trial.ID, _ = splitTrialSuffix(trial.ID)
	}
	// A case has no language or slice field. Without a prefix, one id in two languages would be two trials of one case.
	for _, prefix := range [...]string{getCell(row, r.sliceColumn), getCell(row, r.languageColumn)} {
		if prefix != "" {
			trial.ID = prefix + "/" + trial.ID
		}
	}

	if !isMissing(getCell(row, r.trialColumn)) {
		trial.Trial, err = r.sheet.readCount(row, r.trialColumn)
	}
	return trial, err
}

func (r *identityReader) computeDigest(content caseContent) string {
	digest, found := r.digests[content]
	if !found {
		digest = builder.ComputeDigest(
			builder.QuoteJSON(norm.NFC.String(content.input)), builder.QuoteJSON(norm.NFC.String(content.expected)))
		r.digests[content] = digest
	}
	return digest
}

// validateRepeatedIDs rejects a table in which an unassigned column, such as "variant", distinguishes the rows of one
// id, because averaging them as trials would mix the variants. Such a column has each of its values exactly once in
// the rows of the first case.
func (s *sheet) validateRepeatedIDs() error {
	if s.hasRole(trialRole) {
		return nil
	}
	firstCaseRows := s.findFirstCaseRows()
	if len(firstCaseRows) < 2 || len(firstCaseRows) == len(s.Rows) {
		return nil
	}

	for column, header := range s.Header {
		isResultColumn := slices.ContainsFunc(s.resultColumns, func(c resultColumn) bool { return c.index == column })
		if s.roles[column] != "" || isResultColumn ||
			strutil.ContainsWord(header, "answer output response completion prediction reason seed scores metrics") {
			continue
		}

		values := map[string]bool{}
		for _, row := range firstCaseRows {
			values[getCell(row, column)] = true
		}
		isFirstCaseValue := func(text string) bool { return values[text] }
		if len(values) == len(firstCaseRows) && !values[""] && s.matchesAllCells(column, isFirstCaseValue) {
			return fmt.Errorf(
				"rows with the same id differ in column %.60q, so they may not be trials; set --column %.70q, %.70q or %.70q",
				header, header+"=model", header+"=slice", header+"=ignore")
		}
	}
	return nil
}

// findFirstCaseRows returns the rows that have the same key cells as the first row.
func (s *sheet) findFirstCaseRows() (rows []*schematable.Row) {
	var keyColumns []int
	for _, r := range []role{idRole, inputRole, modelRole, taskRole, metricRole, languageRole, sliceRole} {
		keyColumns = append(keyColumns, s.getColumn(r))
	}
	for i := range s.Rows {
		differs := func(column int) bool { return getCell(&s.Rows[i], column) != getCell(&s.Rows[0], column) }
		if !slices.ContainsFunc(keyColumns, differs) {
			rows = append(rows, &s.Rows[i])
		}
	}
	return rows
}

// splitTrialSuffix splits "7.2" into "7" and 2. It also accepts a comma, to which a spreadsheet may convert the point.
func splitTrialSuffix(id string) (base string, suffix int) {
	if separator := strings.LastIndexAny(id, ".,"); separator > 0 {
		if suffix, err := strconv.Atoi(id[separator+1:]); err == nil && suffix >= 0 {
			return id[:separator], suffix
		}
	}
	return id, 0
}

// detectTrialSuffixes reports whether the ids in idColumn have pandas' duplicate suffixes: every id occurs without a
// suffix, and then with ".1", ".2" and so on, up to the same maximum. If so, it adds a note.
func (s *sheet) detectTrialSuffixes(idColumn int) bool {
	if s.options.DottedIDs != "" {
		return s.options.DottedIDs == "trials"
	}
	hasFirstSuffix := func(id string) bool {
		_, suffix := splitTrialSuffix(id)
		return suffix == 1
	}
	if s.findRow(idColumn, hasFirstSuffix) == nil {
		return false
	}

	type suffixedID struct {
		base   string
		suffix int
	}
	ids := map[suffixedID]bool{}
	bases := map[string]bool{}
	maxSuffix := 0
	for i := range s.Rows {
		base, suffix := splitTrialSuffix(getCell(&s.Rows[i], idColumn))
		ids[suffixedID{base, suffix}] = true
		bases[base] = true
		maxSuffix = max(maxSuffix, suffix)
	}
	if maxSuffix >= len(ids) || len(ids) != len(bases)*(maxSuffix+1) {
		return false
	}

	// The note is stored and the column may contain inputs, so the note quotes no cell.
	s.builder.AddNote("interpreted ids such as 7 and 7.1 as %d trials of one case; set --dotted-ids cases to separate them", maxSuffix+1)
	return true
}
