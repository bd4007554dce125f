package pipelines

import (
	"cmp"
	"context"
	"slices"

	"github.com/evalloop/evalloop/pipelines/judge"
	"github.com/evalloop/evalloop/scorecard"
)

// Trial is the state of one attempt at one case. Journals store its JSON.
type Trial struct {
	Case   string `json:"case"`
	Number int    `json:"trial"`
	// RequestDigest identifies the input and the harness or trace. A stored answer is reused only if it is unchanged.
	RequestDigest string `json:"asked"`
	TraceID       string `json:"traceId,omitempty"`
	// Answer is the answer's text, or nil if there is no answer.
	Answer *string `json:"answer,omitempty"`
	Grades []Grade `json:"grades,omitempty"`
	// Verdict is Unmeasured until every judge has graded the answer. It is then empty if every judge is ScoreOnly.
	Verdict scorecard.Verdict `json:"verdict,omitempty"`
	// Error is the reason why the trial is unmeasured. It is empty while the trial is in progress.
	Error string `json:"error,omitempty"`
	// CostUSD is the trial's total cost, including its judges and its failed attempts.
	CostUSD float64 `json:"costUsd,omitempty"`
	// UnconfirmedUSD is the amount reserved for calls that are in flight or were interrupted.
	UnconfirmedUSD float64 `json:"unconfirmedUsd,omitempty"`
	// DurationMs is how long the harness took to answer.
	DurationMs int64 `json:"ms,omitempty"`
}

// Grade is one judge's grade of a Trial.
type Grade struct {
	// Judge is the metric name.
	Judge string `json:"judge"`
	// Digest identifies the case and the judge. A stored grade is reused only if it is unchanged.
	Digest string `json:"seal"`
	judge.Grade
}

// Journal stores one run's trials. A run never calls its methods concurrently.
type Journal interface {
	// Load returns the appended trials in order. It may omit all but the last Trial with each Case and Number.
	Load(ctx context.Context) ([]Trial, error)
	// Append returns when trials are durable. It must not retain the slice.
	Append(ctx context.Context, trials []Trial) error
}

type trialKey struct {
	caseID string
	number int
}

func (t *Trial) getKey() trialKey { return trialKey{t.Case, t.Number} }

// indexLatestTrials returns the last state of each trial in journaled.
func indexLatestTrials(journaled []Trial) map[trialKey]Trial {
	latest := make(map[trialKey]Trial, len(journaled))
	for _, t := range journaled {
		latest[t.getKey()] = t
	}
	return latest
}

// findGrade returns the grade from the judge with the given metric name, or nil.
func (t *Trial) findGrade(name string) *Grade {
	if index := slices.IndexFunc(t.Grades, func(grade Grade) bool { return grade.Judge == name }); index >= 0 {
		return &t.Grades[index]
	}
	return nil
}

// applyVerdictPolicy sets the verdict of a trial that has all its grades. One failing grade fails the trial.
func (t *Trial) applyVerdictPolicy() {
	t.Verdict = ""
	t.Error = ""
	for _, grade := range t.Grades {
		if t.Verdict != scorecard.Fail {
			t.Verdict = cmp.Or(grade.Verdict, t.Verdict)
		}
	}
}
