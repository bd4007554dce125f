package console

import (
	"math"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff/significance"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// maxIntervalTrials is the size of the largest scorecard whose cases are loaded only to compute intervals.
const maxIntervalTrials = 100_000

// computeInterval returns the 95% confidence interval of a proportion or of a score with Stderr, and nil otherwise.
// The Wilson interval is conservative where trials were averaged.
func computeInterval(score scorecard.Score, isPercent bool) *[2]float64 {
	if scale := getProportionScale(score, isPercent); scale > 0 {
		successes := int(math.Round(score.Value / scale * float64(score.N)))
		bounds := significance.ComputeWilsonInterval(significance.Proportion{Count: successes, N: score.N})
		return &[2]float64{min(bounds[0]*scale, score.Value), max(bounds[1]*scale, score.Value)}
	}
	if score.Stderr != nil {
		return new([2]float64(significance.ComputeNormalInterval(score.Value, *score.Stderr)))
	}
	return nil
}

// getProportionScale returns 100 if score is a proportion in percent, 1 if it is a fraction, and 0 if it is neither.
func getProportionScale(score scorecard.Score, isPercent bool) float64 {
	key := score.Key()
	isProportion := key.Metric == scorecard.PassRate || key.Metric == stats.SuccessRate
	switch {
	case !isProportion, score.N == 0, score.Value < 0, score.Value > 100:
		return 0
	case isPercent, key.Task == stats.TaskAvailability:
		return 100
	}
	return 1
}

// addIntervalsFromCases sets a Student's t interval on each row that has no interval and is the mean of its cases.
func addIntervalsFromCases(r *pageRequest, record client.Record, rows []leaderboardRow) error {
	if record.Cases == 0 || record.Cases > maxIntervalTrials {
		return nil
	}

	for i, row := range rows {
		if row.Interval != nil {
			continue
		}
		table, err := r.getCaseTable(record)
		if err != nil {
			return err
		}
		values := table.listCaseValues(row.Score)
		if len(values) != row.N || row.N <= 1 {
			continue
		}

		bounds, _ := significance.ComputePairedTInterval(values)
		if mean := (bounds[0] + bounds[1]) / 2; math.Abs(mean-row.Value) <= 1e-6*math.Abs(mean) {
			rows[i].Interval = new([2]float64(bounds))
		}
	}
	return nil
}
