package stats

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/scorecard"
)

func newAttempt(model string, age time.Duration, outcome Outcome, latencyMs int) *Attempt {
	return &Attempt{At: noon.Add(-age), Provider: "p", Model: model, Outcome: outcome, Ms: latencyMs}
}

func newWindowWithAttempts(size int, attempts ...*Attempt) *Window {
	window := NewWindow(size)
	for _, a := range attempts {
		window.Add(a)
	}
	return window
}

func formatScores(window *Window) (rows []string) {
	for _, s := range window.BuildScorecard(noon, 24*time.Hour).Scores {
		rows = append(rows, fmt.Sprintf("%s %s %s %s %v %t %d %v",
			s.Slice, s.Model, s.Task, s.Metric, s.Value, s.HigherIsBetter, s.N, s.MeasuredAt))
	}
	return rows
}

func TestBuildScorecard_ScoresNewestCountedAttemptsWithinMaxAge(t *testing.T) {
	window := newWindowWithAttempts(3,
		newAttempt("a", 4, Failed, 1), newAttempt("a", 0, OK, 100), newAttempt("a", 0, OK, 300), newAttempt("a", 0, Timeout, 5001),
		newAttempt("a", 0, Skipped, 0), &Attempt{At: noon, Provider: "p", Model: "a", Outcome: Failed, Status: 402},
		&Attempt{At: noon, Provider: "p", Model: "a", Outcome: Failed, Uncounted: true},
		newAttempt("a:free", 24*time.Hour, Failed, 7), newAttempt("a:free", 24*time.Hour+time.Millisecond, OK, 1),
		newAttempt("aged", 25*time.Hour, OK, 1),
	)
	expected := []string{
		"p a availability success_rate 66.7 true 3 2027-01-02",
		"p a latency latency_p50_ms 100 false 2 2027-01-02",
		"p a latency latency_p95_ms 300 false 2 2027-01-02",
		"p a latency time_per_answer_ms 2700.5 false 3 2027-01-02",
		"p a:free availability success_rate 0 true 1 2027-01-01",
		"p a:free latency time_per_answer_ms 7 false 1 2027-01-01",
	}
	if diff := cmp.Diff(expected, formatScores(window)); diff != "" {
		t.Error(diff)
	}
}

func TestBuildScorecard_ComputesFirstTokenThroughputAndCost(t *testing.T) {
	streamed, plain, interrupted := newAttempt("a", 0, OK, 1000), newAttempt("a", 0, OK, 3000), newAttempt("a", 0, Failed, 2000)
	streamed.FirstTokenMs, streamed.CompletionTokens, streamed.CostUSD = 200, 50, 0.1
	plain.CompletionTokens, plain.CostUSD = 250, 0.2
	interrupted.FirstTokenMs, interrupted.CompletionTokens, interrupted.CostUSD = 900, 7, 0.2
	window := newWindowWithAttempts(3, streamed, plain, interrupted)
	expected := []string{
		"p a latency time_per_answer_ms 3000 false 3 2027-01-02",
		"p a latency first_token_p50_ms 200 false 1 2027-01-02",
		"p a latency first_token_p95_ms 200 false 1 2027-01-02",
		"p a throughput tokens_per_second 75 true 2 2027-01-02",
		"p a cost cost_per_answer_usd 0.25 false 3 2027-01-02",
	}
	if diff := cmp.Diff(expected, formatScores(window)[3:]); diff != "" {
		t.Error(diff)
	}
	// The residuals are -2000, 0 and 2000.
	if actual := *window.BuildScorecard(noon, time.Hour).Scores[3].Stderr; int(actual) != 1732 {
		t.Errorf("Stderr = %v, expected 1732", actual)
	}
}

func TestBuildScorecard_RoundsSuccessRateHalfUp(t *testing.T) {
	window := newWindowWithAttempts(200, append(slices.Repeat([]*Attempt{newAttempt("a", 0, Failed, 1)}, 15), newAttempt("a", 0, OK, 1))...)
	if actual := window.BuildScorecard(noon, time.Hour).Scores[0].Value; actual != 6.3 {
		t.Errorf("success rate of 1 in 16 = %v, expected 6.3", actual)
	}
}

func TestBuildScorecard_MergesNamesThatDifferInCaseOrWhitespace(t *testing.T) {
	card := newWindowWithAttempts(200, newAttempt("a/b", 0, OK, 1), newAttempt("A/B", 0, Failed, 2), newAttempt("a/b ", 0, OK, 3),
		&Attempt{At: noon, Provider: " P", Model: "a/b", Outcome: Failed, Ms: 4}).BuildScorecard(noon, time.Hour)
	data, err := card.MarshalJSON()
	if err == nil {
		_, err = scorecard.Parse(data, noon)
	}
	if err != nil || card.Scores[0].Value != 50 {
		t.Errorf("expected a valid scorecard with a success rate of 50; error = %v for %s", err, data)
	}
}

func TestWindow_TieBreakingIsUnbiasedByOutcome(t *testing.T) {
	window := NewWindow(200)
	for i := range 1000 {
		window.Add(newAttempt("a", 0, OK, 100+i))
		window.Add(newAttempt("a", 0, Timeout, 5000+i))
	}
	if rate := window.BuildScorecard(noon, time.Hour).Scores[0].Value; rate < 45 || rate > 55 {
		t.Errorf("success rate = %v, expected 45 to 55", rate)
	}
}

func TestWindow_EvictsLeastRecentlyUpdatedSeries(t *testing.T) {
	window := newWindowWithAttempts(1, newAttempt("busy", 0, OK, 1))
	for i := range 2 * MaxSeries {
		window.Add(newAttempt(strconv.Itoa(i), time.Minute, OK, 1))
	}
	isRetained := slices.ContainsFunc(slices.Collect(window.Attempts()), func(a Attempt) bool { return a.Model == "busy" })
	if window.CountSeries() > MaxSeries || !isRetained {
		t.Errorf("window has %d series, and the newest series retained = %t; expected at most MaxSeries and true",
			window.CountSeries(), isRetained)
	}
}

func TestAddEvents_RecreatesSeriesEvictedDuringCall(t *testing.T) {
	stale := &Attempt{Provider: "p", Model: "stale", Outcome: OK}
	// AddEvents iterates backwards, so it creates the series "stale", evicts it, and then needs it again.
	events := []Event{{Labels: stale, AtMs: 3}}
	for i := range MaxSeries {
		events = append(events, Event{Labels: &Attempt{Provider: "p", Model: strconv.Itoa(i), Outcome: OK}, AtMs: 2})
	}
	window := NewWindow(5)
	window.AddEvents(append(events, Event{Labels: stale, AtMs: 1}))
	isNewest := func(a Attempt) bool { return a.Model == "stale" && a.At.UnixMilli() == 3 }
	if !slices.ContainsFunc(slices.Collect(window.Attempts()), isNewest) {
		t.Error("the newest attempt was added to the evicted series")
	}
}
