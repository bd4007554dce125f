package main

import (
	"fmt"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

const (
	scoresPerScorecard = 20
	// candidateCount leaves half of the candidates without a score.
	candidateCount = 2 * scoresPerScorecard
	taskName       = "translate"
)

func formatModelName(index int) string  { return fmt.Sprint("organisation/model-", index) }
func formatSourceName(index int) string { return fmt.Sprintf("suite-%05d", index) }
func formatCaseID(index int) string     { return fmt.Sprint("case-", index) }
func formatClaimID(index int) string    { return fmt.Sprintf("claim-%05d", index) }

// newScorecard returns a scorecard with caseCount passing cases. scoreOffset is added to every score, so a higher
// offset gives a distinct and better scorecard.
func newScorecard(source string, scoreOffset, caseCount int) *scorecard.Scorecard {
	today := schema.NewDay(time.Now())
	card := &scorecard.Scorecard{Source: source, GeneratedAt: today}
	for i := range scoresPerScorecard {
		card.Scores = append(card.Scores, scorecard.Score{
			Model: formatModelName(i), Task: taskName, Metric: "chrf++",
			Value: float64(i + scoreOffset), HigherIsBetter: true, N: 100, MeasuredAt: today,
		})
	}
	for i := range caseCount {
		card.Cases = append(card.Cases, scorecard.Case{
			Model: formatModelName(0), Task: taskName, ID: formatCaseID(i), Trial: 1, Verdict: scorecard.Pass,
		})
	}
	return card
}

func newCandidates() *candidates.Candidates {
	document := &candidates.Candidates{Source: "router", GeneratedAt: schema.NewDay(time.Now())}
	for i := range candidateCount {
		model := candidates.Model{ID: formatModelName(i), Provider: "openrouter", Roles: []string{"paid"}}
		document.Models = append(document.Models, model)
	}
	return document
}
