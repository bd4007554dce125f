package diff_test

import (
	"fmt"
	"log"
	"os"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/scorecard"
)

func ExampleGate() {
	buildScorecard := func(refund scorecard.Verdict) *scorecard.Scorecard {
		return &scorecard.Scorecard{Cases: []scorecard.Case{
			{Model: "acme/large", Task: "support", ID: "greeting", Verdict: scorecard.Pass},
			{Model: "acme/large", Task: "support", ID: "refund", Verdict: refund},
		}}
	}
	comparison, err := diff.Gate(buildScorecard(scorecard.Pass), buildScorecard(scorecard.Fail), nil,
		diff.Policy{Critical: []string{"refund"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comparison.Verdict, comparison.ExitCode())
	fmt.Println(comparison.Reasons[0].Message)
	// Output:
	// regressed 1
	// 1 critical case broke: "refund".
}

func ExampleComparison_Write() {
	buildScorecard := func(value float64) *scorecard.Scorecard {
		return &scorecard.Scorecard{Scores: []scorecard.Score{
			{Model: "acme/large", Task: "translate", Metric: "chrf", Value: value, HigherIsBetter: true, N: 100},
		}}
	}
	comparison, err := diff.Gate(buildScorecard(50), buildScorecard(50), nil, diff.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	if err := comparison.Write(os.Stdout, diff.Text); err != nil {
		log.Fatal(err)
	}
	// Output:
	// PASS
	//   No regression detected in 1 gated score. "translate chrf" is untested, so only a drop of over 1 would block.
	//
	// Scores: 1 same
}
