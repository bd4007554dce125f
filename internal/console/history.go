package console

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/console/plot"
	"github.com/evalloop/evalloop/scorecard"
)

const (
	historyPageSize = 20
	// maxChartedScores bounds the scores that are loaded for one page. Older versions are listed but not charted.
	maxChartedScores = 100_000
)

type historyView struct {
	measureHeader
	Versions paginated[versionRow]
	Chart    plot.LineChart
}

type versionRow struct {
	client.Record
	// PreviousRef is the ref of the next older version. It need not be Version-1: live versions are downsampled.
	PreviousRef string
	// Best is the best score on the selected measure. It is nil if there is none, or if the scores were not loaded.
	Best *scorecard.Score

	scores []scorecard.Score
}

func loadHistoryPage(r *pageRequest) (any, error) {
	view := &historyView{}
	if _, err := view.loadScorecard(r, "history"); err != nil {
		return view, err
	}
	records, err := r.listScorecards(client.ListOptions{Source: view.Record.Source, Limit: historyPageSize})
	if err != nil {
		return view, err
	}
	rows := newVersionRows(records.Items)
	view.Versions = paginated[versionRow]{Items: rows, Pager: records.Pager}

	var group errgroup.Group
	group.SetLimit(maxConcurrentCalls)
	chartedCount := 0
	for scoreCount := 0; chartedCount < len(rows) && scoreCount < maxChartedScores; chartedCount++ {
		row := &rows[chartedCount]
		scoreCount += row.Scores
		group.Go(func() error { return row.loadScores(r, view.Measure) })
	}
	if err := group.Wait(); err != nil {
		return view, err
	}

	view.Chart = buildHistoryChart(view.Measure, rows[:chartedCount])
	return view, nil
}

// newVersionRows requires records to be ordered newest first.
func newVersionRows(records []client.Record) []versionRow {
	rows := make([]versionRow, len(records))
	for i, record := range records {
		rows[i] = versionRow{Record: record, PreviousRef: findBaselineRef(record)}
		if i+1 < len(records) {
			rows[i].PreviousRef = records[i+1].Ref()
		}
	}
	return rows
}

func (row *versionRow) loadScores(r *pageRequest, m measure) error {
	card, err := r.getScorecard(row.ID(), false)
	if err != nil {
		return err
	}
	row.scores = m.rankScores(card)
	if len(row.scores) > 0 {
		row.Best = &row.scores[0]
	}
	return nil
}

// buildHistoryChart plots up to plot.MaxSeries models. rows is ordered newest first, so the best models of the newest
// versions take precedence.
func buildHistoryChart(m measure, rows []versionRow) plot.LineChart {
	spec := plot.LineChartSpec{Title: m.Name, Step: 1, FormatY: formatNumber, MarkAllPoints: true}
	labels := make([]string, len(rows))
	seriesIndexes := map[string]int{}
	for i, row := range rows {
		x := len(rows) - 1 - i
		labels[x] = fmt.Sprintf("v%d", row.Version)
		for _, score := range row.scores {
			name := m.formatModelName(score)
			key := strings.ToLower(name)
			index, found := seriesIndexes[key]
			if !found {
				if len(spec.Series) == plot.MaxSeries {
					continue
				}
				index = len(spec.Series)
				seriesIndexes[key] = index
				spec.Series = append(spec.Series, plot.Series{Name: name})
			}
			series := &spec.Series[index]
			series.Points = slices.Insert(series.Points, 0, plot.Point{X: float64(x), Y: score.Value})
		}
	}

	spec.X = plot.NewCategoryAxis(labels)
	spec.FormatX = func(x float64) string { return labels[int(x)] }
	return plot.NewLineChart(spec)
}
