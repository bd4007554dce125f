package stats_test

import (
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/stats"
)

var goldenTime = time.Date(2027, 1, 2, 10, 0, 0, 123_456_789, time.UTC)

// A collector detects a retried batch by the digest of its bytes, so the encoding must not change between releases.
func TestAppendLine_MatchesReleasedEncoding(t *testing.T) {
	for _, test := range []struct {
		attempt  stats.Attempt
		expected string
	}{
		{stats.Attempt{}, `{"provider":"","model":"","phase":"","outcome":"","ms":0}`},
		{
			stats.Attempt{
				At: goldenTime, Provider: "openrouter", Model: "a/b:free", Phase: stats.PhasePaid, Outcome: stats.Failed,
				Status: 429, Ms: 812, Kind: "rate_limit", Router: "r", Profile: "fast", Position: 2, Final: true,
				FirstTokenMs: 90, PromptTokens: 11, CompletionTokens: 7, CostUSD: 0.000012345678, Uncounted: true,
			},
			`{"at":"2027-01-02T10:00:00.123Z","provider":"openrouter","model":"a/b:free","phase":"paid","outcome":"failed",` +
				`"status":429,"kind":"rate_limit","router":"r","profile":"fast","position":2,"final":true,"counted":false,` +
				`"ms":812,"firstTokenMs":90,"promptTokens":11,"completionTokens":7,"costUsd":0.000012346}`,
		},
		{
			stats.Attempt{
				Provider: "<p>", Model: "<é>\"\\\n\u2028\xff", Phase: stats.PhaseRoute, Outcome: stats.Timeout,
				Status: -1, Ms: -2, PromptTokens: -3, CostUSD: 3,
			},
			`{"provider":"<p>","model":"\u003cé\u003e\"\\\n\u2028` + "\ufffd" + `","phase":"route","outcome":"timeout","ms":-2,"costUsd":3.0}`,
		},
	} {
		if actual := string(test.attempt.AppendLine(nil)); actual != test.expected+"\n" {
			t.Errorf("AppendLine:\n  actual %sexpected %s", actual, test.expected)
		}
	}
}

func TestMessageConstants_MatchReleasedValues(t *testing.T) {
	actual := []string{stats.SubjectPrefix, stats.EncodingHeader, stats.Snappy}
	if diff := cmp.Diff([]string{"evalloop.attempts.", "Content-Encoding", "snappy"}, actual); diff != "" {
		t.Errorf("subject prefix, header and encoding (-expected +actual):\n%s", diff)
	}
}

// The models cover the keys recent, latest and rising, which routers of other releases read.
func TestBuildScorecard_MatchesReleasedEncoding(t *testing.T) {
	window := stats.NewWindow(200)
	for i := range 100 {
		at := goldenTime.Add(time.Duration(i) * time.Second)
		degraded := stats.Attempt{
			At: at, Provider: "p", Model: "degraded", Outcome: stats.OK,
			Ms: 1000 + i%7, FirstTokenMs: 100 + i%3, CompletionTokens: 50, CostUSD: 1e-7,
		}
		if i >= 90 {
			degraded.Ms *= 4
		}
		window.Add(&degraded)

		recovering := stats.Attempt{At: at, Provider: "p", Model: "recovering", Outcome: stats.Failed, Ms: 50}
		if i == 99 {
			recovering.Outcome = stats.OK
		}
		window.Add(&recovering)
	}

	actual, err := window.BuildScorecard(goldenTime.Add(time.Hour), 24*time.Hour).MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	expected, err := os.ReadFile("testdata/live-scorecard.json")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(expected), string(actual)); diff != "" {
		t.Errorf("scorecard JSON (-expected +actual):\n%s", diff)
	}
}
