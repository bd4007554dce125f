package console

import (
	"slices"

	"github.com/evalloop/evalloop/internal/console/plot"
	"github.com/evalloop/evalloop/scorecard"
)

type leaderboardView struct {
	measureHeader
	Rows      paginated[leaderboardRow]
	Axis      plot.Axis
	Tradeoffs *tradeoffCharts
}

type leaderboardRow struct {
	scorecard.Score
	Name string
	// Rank starts at 1. Tied values have the same rank.
	Rank int
	// Interval is the 95% confidence interval, or nil if the scorecard has no data to compute it from.
	Interval *[2]float64
	Bar      plot.Bar
}

// HasSmallSample reports whether N is below the minimum that routers require by default.
func (row leaderboardRow) HasSmallSample() bool { return row.N < scorecard.DefaultMinN }

func loadLeaderboardPage(r *pageRequest) (any, error) {
	view := &leaderboardView{}
	card, err := view.loadScorecard(r, "leaderboard")
	if err != nil {
		return view, err
	}

	view.Rows = paginate(r, "page", newLeaderboardRows(view.Measure, card))
	rows := view.Rows.Items
	if err := addIntervalsFromCases(r, *view.Record, rows); err != nil {
		return view, err
	}

	view.Axis = newLeaderboardAxis(rows)
	for i, row := range rows {
		rows[i].Bar = view.Axis.NewBar(row.Value, row.Interval)
	}
	if !view.Measure.isLive && len(rows) > 0 {
		view.Tradeoffs = loadTradeoffCharts(r, card, rows)
	}
	return view, nil
}

func newLeaderboardRows(m measure, card *scorecard.Scorecard) []leaderboardRow {
	scores := m.rankScores(card)
	isPercent := slices.ContainsFunc(scores, func(score scorecard.Score) bool { return score.Value > 1 })

	rows := make([]leaderboardRow, len(scores))
	for i, score := range scores {
		rows[i] = leaderboardRow{
			Score:    score,
			Name:     m.formatModelName(score),
			Rank:     i + 1,
			Interval: computeInterval(score, isPercent),
		}
		if i > 0 && score.Value == rows[i-1].Value {
			rows[i].Rank = rows[i-1].Rank
		}
	}
	return rows
}

// newLeaderboardAxis spans the values and intervals of rows.
func newLeaderboardAxis(rows []leaderboardRow) plot.Axis {
	var values []float64
	for _, row := range rows {
		values = append(values, row.Value)
		if row.Interval != nil {
			values = append(values, row.Interval[:]...)
		}
	}
	return plot.NewAxis(formatNumber, values...)
}
