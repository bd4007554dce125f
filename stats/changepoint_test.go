package stats

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/evalloop/evalloop/scorecard"
)

// segment is a run of attempts with the same outcome and similar latency.
type segment struct {
	attempts int
	outcome  Outcome
	ms       int
}

// simulateScores returns the success rate and the time per answer as a router parses them. Attempts are gap apart,
// and the scorecard is built idle after the last.
func simulateScores(t *testing.T, gap, idle time.Duration, segments ...segment) (success, timePerAnswer *scorecard.Score) {
	t.Helper()
	window := NewWindow(200)
	at := noon
	for _, s := range segments {
		for i := range s.attempts {
			at = at.Add(gap)
			window.Add(&Attempt{At: at, Provider: "p", Model: "a", Outcome: s.outcome, Ms: s.ms + i*7%10})
		}
	}
	data, err := window.BuildScorecard(at.Add(idle), time.Hour).MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	card, err := scorecard.Parse(data, at)
	if err != nil {
		t.Fatal(err)
	}
	return &card.Scores[0], &card.Scores[3]
}

func TestGetCurrentReading_CoversAttemptsSinceLastChangePoint(t *testing.T) {
	for name, test := range map[string]struct {
		segments []segment
		n        int
		ms       float64
	}{
		"stationary":               {[]segment{{300, OK, 1000}}, 200, 1000},
		"single outlier":           {[]segment{{199, OK, 1000}, {1, OK, 21000}}, 200, 1100},
		"latency increases":        {[]segment{{200, OK, 1000}, {5, OK, 4000}}, 5, 4000},
		"starts failing":           {[]segment{{200, OK, 1000}, {4, Failed, 100}}, 4, 400},
		"recovers":                 {[]segment{{200, OK, 4000}, {12, OK, 1000}}, 12, 1000},
		"past outage":              {[]segment{{100, OK, 1000}, {10, Failed, 900}, {90, OK, 1000}}, 90, 1000},
		"two latency increases":    {[]segment{{100, OK, 1000}, {50, OK, 2000}, {20, OK, 3000}}, 20, 3000},
		"variation below JitterMs": {[]segment{{200, OK, 0}}, 200, 0},
	} {
		_, score := simulateScores(t, time.Second, time.Minute, test.segments...)
		actual, hasChangePoint := GetCurrentReading(score)
		if actual.N != test.n || math.Abs(actual.Value-test.ms) > 20 || hasChangePoint != (test.n < 200) {
			t.Errorf("%s: reading = %+v with hasChangePoint = %t, expected n = %d and about %v ms", name, actual, hasChangePoint, test.n, test.ms)
		}
	}
}

func TestDetectTrend_EqualTimesHaveNoChangePoint(t *testing.T) {
	success, _ := simulateScores(t, 0, time.Minute, segment{100, Failed, 50}, segment{100, OK, 50})
	if success.Extra != nil {
		t.Errorf("Extra = %s, expected none", success.Extra)
	}
}

func TestDetectTrend_SuccessCountsAsImprovementOnlyAfterTimeoutElapses(t *testing.T) {
	recovery := []segment{{20, Timeout, 10_000}, {1, OK, 1000}}
	if early, _ := simulateScores(t, 20*time.Second, time.Second, recovery...); GetImprovementLLR(early) != 0 {
		t.Errorf("Extra before the timeout has elapsed = %s, expected no improvement", early.Extra)
	}
	later, _ := simulateScores(t, 20*time.Second, 10*time.Second, recovery...)
	if GetImprovementLLR(later) < 3 || GetLatestReading(later) != (Reading{Value: 100, N: 1}) {
		t.Errorf("Extra after the timeout has elapsed = %s, expected an LLR of at least 3 from one success", later.Extra)
	}
}

func TestDetectTrend_HeavyTailedLatencyIsNotDegradation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	window := NewWindow(200)
	for i := range 20_000 {
		ms := 1000 * math.Exp(random.ExpFloat64()/1.5)
		window.Add(&Attempt{At: noon.Add(time.Duration(i) * time.Second), Provider: "p", Model: "a", Outcome: OK, Ms: int(ms)})
		if i%10 != 0 {
			continue
		}
		all := *window.series[seriesKey{"p", "a"}]
		recent := all.detectTrend(math.MaxInt64).recent
		if len(recent) < len(all) && recent.computeSummary().latencyMs[len(recent)/2] > 2*all.computeSummary().latencyMs[len(all)/2] {
			t.Fatalf("attempt %d: false change point before the newest %d attempts", i, len(recent))
		}
	}
}

func BenchmarkScorecardOf100Models(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	window := NewWindow(200)
	for i := range 100 * 200 {
		at := noon.Add(time.Duration(i) * time.Millisecond)
		window.Add(&Attempt{At: at, Provider: "p", Model: string(rune('一' + i%100)), Outcome: OK, Ms: random.IntN(2000)})
	}
	for b.Loop() {
		window.BuildScorecard(noon.Add(time.Minute), time.Hour)
	}
}
