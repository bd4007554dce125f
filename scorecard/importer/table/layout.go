package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// headerKind is what the headers of the result columns name.
type headerKind int

const (
	metricHeaders headerKind = iota
	modelHeaders
	taskHeaders
)

// inferLayout sets the columns' roles, the result columns, the decimal separator and the header kind.
func (s *sheet) inferLayout() (err error) {
	if err := s.assignRolesFromOptions(); err != nil {
		return err
	}
	s.assignRolesFromHeaders()
	s.dropFooterRows()
	if err := s.findResultColumns(); err != nil {
		return err
	}
	s.assignStatusAsVerdict()

	if len(s.Rows) == 0 && len(s.roleColumns) > 0 {
		return errors.New("table has a header but no rows")
	}
	if len(s.resultColumns) == 0 && !s.hasRole(verdictRole) {
		return fmt.Errorf("%w: no column contains scores or verdicts", input.ErrUnknownFormat)
	}
	if err := cmp.Or(s.inferRowIdentifier(), s.inferDecimalSeparator()); err != nil {
		return err
	}
	s.headerKind, err = s.inferHeaderKind()
	return err
}

var totalLabels = []string{"total", "totals", "grand total", "sum", "average", "mean"}

// dropFooterRows removes the totals and remarks at the end of the table.
func (s *sheet) dropFooterRows() {
	for len(s.Rows) > 1 && s.isFooterRow(&s.Rows[len(s.Rows)-1]) {
		s.builder.AddNote("omitted line %d, which is a total or a footnote", s.Rows[len(s.Rows)-1].Line)
		s.Rows = s.Rows[:len(s.Rows)-1]
	}
}

func (s *sheet) isFooterRow(row *schematable.Row) bool {
	label := strings.TrimSuffix(strings.ToLower(getCell(row, 0)), ":")
	labelRole := s.roles[0]

	// "sum" is a plausible case id, and a total is never a verdict word.
	verdict := getCell(row, s.getColumn(verdictRole))
	if labelRole == idRole && isVerdict(verdict) && (label == "sum" || !isNumeric(verdict)) {
		return false
	}

	isTotal := slices.Contains(totalLabels, label) && labelRole != metricRole && labelRole != sliceRole
	hasOnlyLabel := s.Separator != 0 && len(s.Header) > 1 && strings.TrimSpace(strings.Join(row.Cells[1:], "")) == ""
	isRemark := hasOnlyLabel && strings.Contains(label, " ") && labelRole != idRole && labelRole != inputRole
	return isTotal || isRemark
}

func (s *sheet) isPassFailColumn(index int) bool {
	return slices.ContainsFunc(s.resultColumns, func(column resultColumn) bool {
		return column.index == index && column.isPassFail
	})
}

// inferRowIdentifier infers whether the first column contains models or case ids, if its header implies no role.
func (s *sheet) inferRowIdentifier() error {
	if s.hasCases() {
		return nil
	}
	if unnamed := slices.Index(s.Header, ""); unnamed > 0 && s.roles[unnamed] == "" &&
		!s.hasRole(modelRole) && !s.hasRole(verdictRole) && s.hasRole(nRole) && !s.matchesAllCells(unnamed, isNumeric) {
		s.assignRole(unnamed, modelRole)
	}

	otherResults := slices.DeleteFunc(slices.Clone(s.resultColumns), func(c resultColumn) bool { return c.index == 0 })
	hasOtherScores := slices.ContainsFunc(otherResults, func(c resultColumn) bool { return !c.isPassFail })
	hasVerdicts := s.hasRole(verdictRole) ||
		len(otherResults) > 0 && !hasOtherScores && !s.hasRole(nRole) && !s.hasRole(metricRole)
	canAssignFirst := s.roles[0] == "" && !s.isPassFailColumn(0) && !s.hasRole(modelRole)

	switch header := s.Header[0]; {
	case hasVerdicts && canAssignFirst:
		s.resultColumns = otherResults
		s.assignRole(0, inputRole)
	case s.hasRole(verdictRole),
		s.hasRole(trialRole) && (hasVerdicts || s.isPassFailColumn(s.FindColumn("pass", "passed", "correct", "success"))):
		return errors.New("no column identifies the cases; specify one with --column HEADER=id")
	case !canAssignFirst || s.matchesAllCells(0, isNumeric):
	case header == "" || schematable.NormalizeName(header) == "name":
		s.assignRole(0, modelRole)
	case !s.hasRole(taskRole) && !s.hasRole(metricRole) && len(s.Rows) > 1:
		return fmt.Errorf("column %.60q could contain models or case ids; specify --column %.70q or --column %.70q",
			header, header+"=model", header+"=id")
	}
	return nil
}

// inferHeaderKind returns what the result columns' headers name. If the table has both a metric and a value column, it
// removes the other result columns.
func (s *sheet) inferHeaderKind() (headerKind, error) {
	if s.hasRole(valueRole) {
		s.resultColumns = slices.DeleteFunc(s.resultColumns, func(column resultColumn) bool {
			return s.hasRole(metricRole) && column.index != s.getColumn(valueRole)
		})
		return metricHeaders, nil
	}

	var unknownHeaders []string
	isAllPassFail := true
	for _, column := range s.resultColumns {
		_, isKnownMetric := scorecard.InferDirection(column.name)
		_, isInOptions := s.options.FindDirection(column.name)
		if !isKnownMetric && !isInOptions {
			unknownHeaders = append(unknownHeaders, column.name)
		}
		isAllPassFail = isAllPassFail && column.isPassFail
	}

	hasMetric := s.hasRole(metricRole) || s.options.Metric != ""
	switch {
	case hasMetric && !s.hasRole(modelRole) && (len(unknownHeaders) > 0 || len(s.resultColumns) > 1):
		return modelHeaders, nil
	case hasMetric && !s.hasRole(taskRole) && len(unknownHeaders) > 0:
		return taskHeaders, nil
	case s.hasRole(modelRole) || s.hasRole(verdictRole) || s.options.Model != "" || len(unknownHeaders) == 0:
		return metricHeaders, nil
	case s.hasCases() && isAllPassFail && len(unknownHeaders) == len(s.resultColumns) &&
		!slices.ContainsFunc(unknownHeaders, isPredicateHeader):
		s.builder.AddNote("interpreted columns as models, and 1 as a pass: %s; if they are one model's metrics, set --model-name",
			strutil.FormatList(unknownHeaders))
		return modelHeaders, nil
	}
	return 0, fmt.Errorf("columns %s could be models or metrics; set --metric-name NAME if they are models, "+
		"--model-name NAME if they are one model's metrics, or --column HEADER=ignore", strutil.FormatList(unknownHeaders))
}

// isPredicateHeader reports whether header is a predicate such as "is_biased". Such a header is not a model name, and 1
// in its column may be a failure.
func isPredicateHeader(header string) bool {
	return strutil.ContainsWord(header, "is has no not refused refusal flagged blocked unsafe harmful leaked attack jailbroken")
}
