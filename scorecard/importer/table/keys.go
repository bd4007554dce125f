package table

import (
	"cmp"
	"fmt"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard"
)

// resultKey is the model, task and metric of one result cell.
type resultKey struct{ model, task, metric string }

// keyReader reads the resultKey of cells. It caches the column indexes, because it runs for every cell.
type keyReader struct {
	headerKind                                         headerKind
	modelColumn, taskColumn, metricColumn, valueColumn int
	defaultMetric                                      string
	// requiresTask is set if some rows have a task and there is no default. A spreadsheet exports a merged cell as one
	// value followed by empty cells, which must not silently become the default task.
	requiresTask bool
}

func newKeyReader(s *sheet) *keyReader {
	taskColumn := s.getColumn(taskRole)
	return &keyReader{
		headerKind:    s.headerKind,
		modelColumn:   s.getColumn(modelRole),
		taskColumn:    taskColumn,
		metricColumn:  s.getColumn(metricRole),
		valueColumn:   s.getColumn(valueRole),
		defaultMetric: s.options.Metric,
		requiresTask:  s.options.Task == "" && s.findRow(taskColumn, func(string) bool { return true }) != nil,
	}
}

// readKey returns the key of the row's cell in column. If column is nil, it reads only the row's own cells.
func (r *keyReader) readKey(row *schematable.Row, column *resultColumn) (resultKey, error) {
	key := resultKey{
		model:  getCell(row, r.modelColumn),
		task:   getCell(row, r.taskColumn),
		metric: cmp.Or(getCell(row, r.metricColumn), r.defaultMetric),
	}
	switch {
	case column == nil:
	case r.headerKind == modelHeaders:
		key.model = column.name
	case r.headerKind == taskHeaders:
		key.task = column.name
	case r.metricColumn < 0 && (column.index != r.valueColumn || r.defaultMetric == ""):
		key.metric = column.name
	case key.metric == "":
		return key, fmt.Errorf("line %d has no metric: its cell in the metric column is empty", row.Line)
	}

	if r.modelColumn >= 0 && key.model == "" {
		return key, fmt.Errorf("line %d has no model: its cell in the model column is empty", row.Line)
	}
	if r.requiresTask && key.task == "" {
		return key, fmt.Errorf("line %d has no task, but other lines do; set its task cell, or set --task-name", row.Line)
	}
	return key, nil
}

// readDirection declares the direction of metric, if the row has one.
func (s *sheet) readDirection(row *schematable.Row, metric string) error {
	column := s.getColumn(directionRole)
	text := getCell(row, column)
	if isMissing(text) {
		return nil
	}

	verdict := parseVerdict(text)
	if verdict != scorecard.Pass && verdict != scorecard.Fail {
		return s.newCellError(row, column, "is neither true nor false")
	}
	higherIsBetter := verdict == scorecard.Pass
	if previous, found := s.builder.FindDeclaredDirection(metric, ""); found && previous != higherIsBetter {
		return s.newCellError(row, column, "contradicts the direction of metric %.60q on an earlier line", metric)
	}
	s.builder.DeclareDirection(metric, "", higherIsBetter)
	return nil
}
