package table

import (
	"cmp"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard"
)

// readScores adds one score for each result cell.
func (s *sheet) readScores() error {
	dates, err := s.readDates()
	if err != nil {
		return err
	}

	keys := newKeyReader(s)
	emptyCellCount := 0
	for i := range s.Rows {
		row := &s.Rows[i]
		for j := range s.resultColumns {
			column := &s.resultColumns[j]
			if !isResult(getCell(row, column.index)) {
				emptyCellCount++
				continue
			}

			key, err := keys.readKey(row, column)
			if err != nil {
				return err
			}
			score := scorecard.Score{
				Model:      key.model,
				Task:       key.task,
				Metric:     key.metric,
				Language:   getCell(row, s.getColumn(languageRole)),
				Slice:      getCell(row, s.getColumn(sliceRole)),
				MeasuredAt: dates[getCell(row, s.getColumn(dateRole))],
			}
			if err := cmp.Or(s.readScoreValues(&score, row, column), s.readDirection(row, key.metric)); err != nil {
				return err
			}
			s.builder.AddScore(score)
		}
	}

	s.addEmptyCellNote(emptyCellCount)
	if !s.hasRole(nRole) {
		s.builder.AddNote("n is 0, so ranking ignores the scores: table has no n column; specify one with --column HEADER=n")
	}
	return nil
}

func (s *sheet) addEmptyCellNote(count int) {
	if count > 0 {
		s.builder.AddNote("omitted cells without a result: %d", count)
	}
}

// readScoreValues sets the Value, Stderr and N of score.
func (s *sheet) readScoreValues(score *scorecard.Score, row *schematable.Row, column *resultColumn) (err error) {
	if score.Value, err = s.readNumber(row, column.index); err != nil {
		return err
	}

	if isResult(getCell(row, column.stderrIndex)) {
		stderr, err := s.readNumber(row, column.stderrIndex)
		if err != nil {
			return err
		} else if stderr < 0 {
			return s.newCellError(row, column.stderrIndex, "is negative; a standard error must be at least 0")
		}
		score.Stderr = &stderr
	}

	if nColumn := s.getColumn(nRole); !isMissing(getCell(row, nColumn)) {
		score.N, err = s.readCount(row, nColumn)
	}
	return err
}
