package console

import (
	"slices"
	"strings"

	"github.com/evalloop/evalloop/internal/console/plot"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

const maxTradeoffPoints = 2 * pageSize

// tradeoffCharts plots the scores of a leaderboard against cost and against latency.
type tradeoffCharts struct {
	Cost, Latency plot.ScatterChart
	// Error is set, and the charts are empty, if the live scorecard could not be loaded.
	Error *pageError
}

func loadTradeoffCharts(r *pageRequest, card *scorecard.Scorecard, rows []leaderboardRow) *tradeoffCharts {
	live, err := r.getScorecard(scorecard.LiveSource, false)
	if isNotFound(err) {
		live = &scorecard.Scorecard{}
	} else if err != nil {
		return &tradeoffCharts{Error: newPageError(err)}
	}

	costs := listTradeoffPoints(rows, card, live, stats.CostPerAnswer, 1000)
	latencies := listTradeoffPoints(rows, card, live, stats.LatencyP50, 1)
	return &tradeoffCharts{
		Cost:    plot.NewScatterChart("Quality against the cost of 1,000 answers", costs, formatUSD, formatNumber),
		Latency: plot.NewScatterChart("Quality against median latency", latencies, formatMilliseconds, formatNumber),
	}
}

// listTradeoffPoints pairs each row with its model's values of costMetric, multiplied by scale. It uses the values in
// card if there are any, and otherwise those in live.
func listTradeoffPoints(rows []leaderboardRow, card, live *scorecard.Scorecard, costMetric string, scale float64) []plot.ScatterPoint {
	cardCosts := indexByModel(card.Scores, costMetric)
	liveCosts := indexByModel(live.Scores, costMetric)

	var points []plot.ScatterPoint
	for _, row := range rows {
		model := strings.ToLower(row.Model)
		costs := filterClosestScores(cardCosts[model], row.Key())
		if len(costs) == 0 {
			costs = liveCosts[model]
		}
		for _, cost := range costs {
			point := plot.ScatterPoint{Name: row.Model, Rank: row.Rank, Quality: row.Value, Cost: cost.Value * scale}
			if len(costs) > 1 {
				point.Name = formatDeployment(cost.Model, cost.Slice)
			}
			points = append(points, point)
		}
	}
	return points[:min(len(points), maxTradeoffPoints)]
}

// filterClosestScores filters scores by the task, then the language, then the slice of target. It skips any filter that
// would leave no score.
func filterClosestScores(scores []scorecard.Score, target scorecard.Key) []scorecard.Score {
	for _, isMismatch := range []func(scorecard.Score) bool{
		func(score scorecard.Score) bool { return score.Key().Task != target.Task },
		func(score scorecard.Score) bool { return score.Key().Language != target.Language },
		func(score scorecard.Score) bool { return score.Key().Slice != target.Slice },
	} {
		if matches := slices.DeleteFunc(slices.Clone(scores), isMismatch); len(matches) > 0 {
			scores = matches
		}
	}
	return scores
}

// indexByModel indexes the scores of metric under each name that an evaluator may use for the model: its id, its id
// without the variant suffix, and "PROVIDER/ID".
func indexByModel(scores []scorecard.Score, metric string) map[string][]scorecard.Score {
	index := map[string][]scorecard.Score{}
	for _, score := range scores {
		if score.Metric != metric {
			continue
		}
		key := score.Key()
		names := slices.Compact([]string{key.Model, scorecard.StripVariantSuffix(key.Model), key.Slice + "/" + key.Model})
		for _, name := range names {
			index[name] = append(index[name], score)
		}
	}
	return index
}
