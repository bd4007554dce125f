package stats

import (
	"encoding/json/v2"
	"math"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// The keys that live scores add to scorecard.Score.Extra.
const (
	recentKey         = "recent"
	latestKey         = "latest"
	improvementLLRKey = "rising"
)

// Reading is the value of a live metric over N attempts. Stderr is 0 if it is unknown.
type Reading struct {
	Value  float64 `json:"value"`
	N      int     `json:"n"`
	Stderr float64 `json:"stderr,omitzero"`
}

func newReading(score *scorecard.Score) Reading {
	reading := Reading{Value: score.Value, N: score.N}
	if score.Stderr != nil {
		reading.Stderr = *score.Stderr
	}
	return reading
}

// GetCurrentReading returns the reading since the last change point, or that of the whole window if it has no change point.
func GetCurrentReading(score *scorecard.Score) (reading Reading, hasChangePoint bool) {
	if recent := parseReading(score, recentKey); recent.N > 0 {
		return recent, true
	}
	return newReading(score), false
}

// GetLatestReading returns the reading of the attempts that GetImprovementLLR refers to. Its N is 0 if there are none.
func GetLatestReading(score *scorecard.Score) Reading { return parseReading(score, latestKey) }

// parseReading returns the Reading in score.Extra[key]. A missing or non-numeric member is 0, because any scorecard may have
// this key.
func parseReading(score *scorecard.Score, key string) Reading {
	if score.Extra[key] == nil {
		return Reading{}
	}
	object := gjson.ParseBytes(score.Extra[key])
	return Reading{Value: object.Get("value").Num, N: int(object.Get("n").Num), Stderr: object.Get("stderr").Num}
}

// GetImprovementLLR returns, from a SuccessRate score, the log-likelihood ratio in excess of noise that the model's
// newest attempts are better than its current readings in any signal.
func GetImprovementLLR(successRate *scorecard.Score) float64 {
	return gjson.ParseBytes(successRate.Extra[improvementLLRKey]).Num
}

// computeScoresWithTrend returns the scores of s, with the results of change-point detection in Score.Extra. Those results
// reflect a change sooner than the scores of the whole window do.
func (s series) computeScoresWithTrend(key seriesKey, now time.Time) []scorecard.Score {
	scores := s.computeScores(key)
	setReadings := func(extraKey string, samples series) {
		for _, score := range samples.computeScores(key) {
			setExtra(scores, score.Metric, extraKey, newReading(&score))
		}
	}

	detected := s.detectTrend(now.UnixMilli())
	if len(detected.recent) < len(s) {
		setReadings(recentKey, detected.recent)
	}
	if llr := math.Round(10*detected.improvementLLR) / 10; llr > 0 {
		setExtra(scores, SuccessRate, improvementLLRKey, llr)
		setReadings(latestKey, detected.latest)
	}
	return scores
}

func setExtra(scores []scorecard.Score, metric, key string, value any) {
	for i := range scores {
		if scores[i].Metric != metric {
			continue
		}
		if scores[i].Extra == nil {
			scores[i].Extra = schema.Extra{}
		}
		scores[i].Extra[key], _ = json.Marshal(value) // Encoding finite numbers cannot fail.
	}
}
