package table

import (
	"fmt"
	"slices"
	"strings"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// role is the purpose of a column, as written in --column HEADER=ROLE.
type role string

const (
	modelRole     role = "model"
	taskRole      role = "task"
	languageRole  role = "language"
	sliceRole     role = "slice"
	metricRole    role = "metric"
	valueRole     role = "value"
	nRole         role = "n"
	stderrRole    role = "stderr"
	directionRole role = "higherIsBetter"
	dateRole      role = "date"
	idRole        role = "id"
	trialRole     role = "trial"
	verdictRole   role = "verdict"
	errorRole     role = "error"
	cachedRole    role = "cached"
	inputRole     role = "input"
	expectedRole  role = "expected"
	digestRole    role = "digest"
	// Several columns may have these two roles.
	scoreRole  role = "score"
	ignoreRole role = "ignore"
)

// roleHeaders lists, in priority order, the headers that imply each role.
var roleHeaders = []struct {
	role    role
	headers string
}{
	{modelRole, "model model_name model_id llm system provider"},
	{taskRole, "task task_name benchmark dataset suite eval"},
	{languageRole, "language lang"},
	{sliceRole, "slice subset"},
	{metricRole, "metric metric_name measure"},
	{valueRole, "value"},
	{nRole, "n n_total n_samples num_samples samples sample_size n_cases count"},
	{directionRole, "higher_is_better"},
	{dateRole, "measured_at date timestamp created_at"},
	{idRole, "case_id id case question_id item_id item sample_id sample doc_id test_id test_case test test_name " +
		"example_id instance_id problem_id task_id prompt_id qid"},
	{trialRole, "trial epoch repeat attempt run"},
	{verdictRole, "verdict pass passed correct is_correct success result outcome status grade label"},
	{errorRole, "error error_message exception"},
	{cachedRole, "cached"},
	{inputRole, "input question problem query"},
	{expectedRole, "expected expected_output expected_answer target reference gold ground_truth"},
	{digestRole, "digest"},
	{stderrRole, ""},
	{scoreRole, ""},
	{ignoreRole, ""},
}

func (s *sheet) assignRolesFromOptions() error {
	var roleNames []string
	for _, entry := range roleHeaders {
		roleNames = append(roleNames, string(entry.role))
	}

	for _, assignment := range s.options.Columns {
		header, roleName, found := strings.CutLast(assignment, "=")
		roleIndex := slices.IndexFunc(roleNames, func(name string) bool {
			return schematable.NormalizeName(name) == schematable.NormalizeName(roleName)
		})
		if !found || roleIndex < 0 {
			return fmt.Errorf("--column %.80q is not HEADER=ROLE; valid roles: %s", assignment, strings.Join(roleNames, ", "))
		}

		// A missing column is not an error, because the same flags apply to both sides of a comparison.
		if column := s.FindColumn(header); column >= 0 {
			s.assignRole(column, role(roleNames[roleIndex]))
			s.hasExplicitRole[column] = true
		} else {
			s.builder.AddNote("--column: table has no column %.60q", header)
		}
	}
	return nil
}

func (s *sheet) assignRolesFromHeaders() {
	for _, entry := range roleHeaders {
		for header := range strings.FieldsSeq(entry.headers) {
			column := s.findUnassignedColumn(header)
			if column >= 0 && !s.hasRole(entry.role) && s.hasValuesForRole(column, entry.role) {
				s.assignRole(column, entry.role)
			}
		}
	}

	if column := s.findUnassignedColumn("score"); column >= 0 && s.hasRole(metricRole) && !s.hasRole(valueRole) {
		s.assignRole(column, valueRole)
	}
	// Next to an id, the prompt may be the subject of the test. Without an id, it is the only way to identify a case.
	if column := s.findUnassignedColumn("prompt"); column >= 0 && !s.hasCases() && !s.hasRole(nRole) && !s.hasRole(metricRole) {
		s.assignRole(column, inputRole)
	}
	// A row with a sample size is a score, and its id is only a row number.
	if s.hasRole(nRole) && !s.hasRole(verdictRole) && !s.hasRole(trialRole) && !s.hasExplicitRole[s.getColumn(idRole)] {
		delete(s.roleColumns, idRole)
		delete(s.roleColumns, inputRole)
	}
}

// findUnassignedColumn returns the first of headers that the table has, or -1 if there is none or it has a role.
func (s *sheet) findUnassignedColumn(headers ...string) int {
	if column := s.FindColumn(headers...); column >= 0 && s.roles[column] == "" {
		return column
	}
	return -1
}

// hasValuesForRole reports whether the values in column are consistent with role r. It disambiguates headers that have
// several meanings.
func (s *sheet) hasValuesForRole(column int, r role) bool {
	switch r {
	case verdictRole:
		return s.hasVerdictValues(column)
	case modelRole:
		// A "system" column with sentences contains system prompts, which must not be stored.
		return schematable.NormalizeName(s.Header[column]) != "system" ||
			s.matchesAllCells(column, func(text string) bool { return strings.Count(text, " ") < 3 })
	case errorRole:
		return s.matchesAllCells(column, func(text string) bool {
			return isVerdict(text) || !isNumeric(text) || isHTTPErrorStatus(text)
		})
	}
	return true
}

func (s *sheet) hasVerdictValues(column int) bool {
	switch header := schematable.NormalizeName(s.Header[column]); header {
	case "verdict":
		return true
	case "grade", "label":
		return s.findRow(column, containsPassFailWord) != nil && s.matchesAllCells(column, isVerdict)
	case "status", "outcome", "result":
		return s.findRow(column, containsPassFailWord) != nil || header != "status" && s.matchesAllCells(column, isVerdict)
	}

	// Without a case identifier, "passed" is a count or a rate. With one, it is a score if it has other numbers.
	hasIdentifier := s.hasRole(idRole) || s.FindColumn("input", "question", "problem", "query", "prompt") >= 0
	return hasIdentifier && s.matchesAllCells(column, func(text string) bool { return isVerdict(text) || !isNumeric(text) })
}

func containsPassFailWord(text string) bool {
	return strutil.ContainsWord(text, "pass passed fail correct incorrect")
}

func isHTTPErrorStatus(text string) bool {
	return len(text) == 3 && text >= "400" && text < "600" && !strings.ContainsAny(text, ".,")
}

// assignStatusAsVerdict makes a column such as "status" the verdict if all result columns are durations or costs, so
// that the gate does not test only those. Next to a quality score, a status means only that the trial ran.
func (s *sheet) assignStatusAsVerdict() {
	status := s.findUnassignedColumn("result", "outcome", "grade", "status")
	if status < 0 || !s.hasCases() || s.hasRole(verdictRole) {
		return
	}
	for _, column := range s.resultColumns {
		if column.index == status || !strutil.ContainsWord(column.name, "latency ms seconds duration time cost usd") {
			return
		}
	}
	s.assignRole(status, verdictRole)
}
