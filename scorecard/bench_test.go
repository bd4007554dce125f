package scorecard_test

import (
	"fmt"
	"testing"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// generateScorecard distributes the scores over 20 models, and gives each case 5 trials.
func generateScorecard(scores, cases int) *scorecard.Scorecard {
	card := &scorecard.Scorecard{Source: "acme", GeneratedAt: schema.NewDay(now)}
	for i := range scores {
		card.Scores = append(card.Scores,
			newScore(fmt.Sprint("acme/model-", i%20), float64(i%97)/7, withMetric(fmt.Sprint("metric-", i/20))))
	}
	for i := range 5 * cases {
		card.Cases = append(card.Cases, scorecard.Case{
			Model: "acme/model", Task: "t", ID: fmt.Sprint("case-", i/5), Trial: i % 5, Verdict: scorecard.Pass,
			Scores: scorecard.CaseScores{{Metric: "f1", Value: float64(i%97) / 100}},
		})
	}
	return card
}

func runForEachSize(b *testing.B, run func(*testing.B, *scorecard.Scorecard, []byte)) {
	for _, size := range []struct{ scores, cases int }{{146, 0}, {20000, 0}, {0, 10000}, {0, 100000}} {
		b.Run(fmt.Sprintf("scores=%d,cases=%d", size.scores, size.cases), func(b *testing.B) {
			card := generateScorecard(size.scores, size.cases)
			data := mustMarshal(b, card)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				run(b, card, data)
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	runForEachSize(b, func(b *testing.B, _ *scorecard.Scorecard, data []byte) { mustParse(b, data) })
}

func BenchmarkMarshal(b *testing.B) {
	runForEachSize(b, func(b *testing.B, card *scorecard.Scorecard, _ []byte) { mustMarshal(b, card) })
}

func BenchmarkRank(b *testing.B) {
	for _, scores := range []int{20, 20000} {
		b.Run(fmt.Sprint("scores=", scores), func(b *testing.B) {
			indexes := []*scorecard.Index{scorecard.NewIndex(generateScorecard(scores, 0), 1)}
			list := parseModels("acme/model-1 unmeasured acme/model-2:free acme/model-3")
			b.ReportAllocs()
			for b.Loop() {
				scorecard.Rank(indexes, scorecard.Query{Task: "t", Metric: "metric-0"}, list, now)
			}
		})
	}
}
