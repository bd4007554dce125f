package routing_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

const (
	threeFreeModels = "free: {provider: a, fast: [m1, m2, m3]}\n"
	maxScoreAge     = 24 * time.Hour
)

// fakeModel is the behaviour of one model of a liveFixture.
type fakeModel struct {
	latency time.Duration
	failure *providers.Failure
	costUSD float64
}

var hangingModel = fakeModel{latency: 24 * time.Hour}

// liveFixture is a router whose attempts are fed back to it as live scores, on a fake clock.
type liveFixture struct {
	*fixture
	log    bytes.Buffer
	window *stats.Window
	// offlineScorecards are set together with each live scorecard.
	offlineScorecards []*scorecard.Index
	scoresPaused      bool

	// models maps each model ID to its fakeModel.
	models sync.Map
}

// runTestWithLiveScores runs test with the models m1, m2 and m3, whose latencies are 100, 200 and 300 ms.
func runTestWithLiveScores(t *testing.T, configYAML string, test func(*testing.T, *liveFixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &liveFixture{window: stats.NewWindow(200)}
		for i := 1; i <= 3; i++ {
			f.setModel(fmt.Sprint("m", i), fakeModel{latency: time.Duration(i) * 100 * time.Millisecond})
		}
		options := newAdapterOptions(f.serveCall)
		options.Log = slog.New(slog.NewTextHandler(&f.log, nil))
		f.fixture = newFixture(t, "providers: {a: {}}\n"+configYAML, options)
		test(t, f)
	})
}

func (f *liveFixture) setModel(id string, model fakeModel) {
	f.models.Store(id, model)
}

func (f *liveFixture) serveCall(ctx context.Context, call providers.Call) (providers.Reply, error) {
	stored, _ := f.models.Load(call.Model)
	model := stored.(fakeModel)
	select {
	case <-ctx.Done():
		return blockUntilCancelled(ctx, call)
	case <-time.After(model.latency):
	}
	if model.failure != nil {
		return providers.Reply{}, model.failure
	}
	reply, err := sendImmediateReply(ctx, call)
	reply.Usage = providers.Usage{CostUSD: model.costUSD, CostKnown: true}
	return reply, err
}

// sendRequests sends count requests in sequence, and updates the live scores after every tenth.
// It returns the number of first attempts for each model.
func (f *liveFixture) sendRequests(count int, profile string, extraMembers ...string) map[string]int {
	f.t.Helper()
	firstAttempts := map[string]int{}
	request := newRequest(f.t, profile, false, extraMembers...)
	for i := 1; i <= count; i++ {
		if _, err := f.sendRequest(request); err != nil {
			f.t.Fatal(err)
		}
		for _, event := range f.drainEvents() {
			f.window.Add(&event)
			if event.Position == 1 {
				firstAttempts[event.Model]++
			}
		}
		if i%10 == 0 && !f.scoresPaused {
			f.SetScorecards(append(f.offlineScorecards, f.buildLiveIndex()))
		}
	}
	return firstAttempts
}

func (f *liveFixture) buildLiveIndex() *scorecard.Index {
	return scorecard.NewIndex(f.window.BuildScorecard(time.Now(), maxScoreAge), 0)
}

func (f *liveFixture) expectLastLogLine(substrings ...string) {
	f.t.Helper()
	lines := strings.Split(strings.TrimSpace(f.log.String()), "\n")
	lastLine := lines[len(lines)-1]
	for _, substring := range substrings {
		if !strings.Contains(lastLine, substring) {
			f.t.Errorf("last log line = %s, expected it to contain %q", lastLine, substring)
		}
	}
}

func TestProbes_RateDecreasesAfterBestModelIsPromoted(t *testing.T) {
	runTestWithLiveScores(t, "free: {provider: a, fast: [m3, m2, m1]}", func(t *testing.T, f *liveFixture) {
		f.sendRequests(600, "quickest")
		f.expectLastLogLine(`msg="the leader changed" profile=quickest list=free.fast`, "to=m1", "beyond the margin")

		f.sendRequests(1500, "quickest")
		models := f.expectOrder("quickest", "m1", "m2", "m3").Lists[0].Models
		firstAttempts := f.sendRequests(1000, "quickest")
		if firstAttempts["m1"] < 965 || firstAttempts["m2"] == 0 || firstAttempts["m3"] == 0 || firstAttempts["m3"] >= firstAttempts["m2"] {
			t.Errorf("first attempts = %v, expected m1 >= 965 and m2 > m3 > 0", firstAttempts)
		}
		if models[0].Probe != nil || models[1].Probe.Share == 0 || !strings.Contains(models[1].Probe.Reason, "baseline exploration") {
			t.Errorf("models = %+v, expected no probes of m1 and baseline probes of m2", models)
		}
	})
}

func TestProbes_ApplyOnlyToEligibleRequestsAndWithinList(t *testing.T) {
	const config = `
free: {provider: a, fast: [m1, m2]}
fallbacks: [{provider: a, models: [m3], privacy: no-training}]
profiles:
  unprobed: {quality: {task: latency, metric: time_per_answer_ms}, probeShare: 0}
  best: {quality: {task: t, metric: m}}`
	runTestWithLiveScores(t, config, func(t *testing.T, f *liveFixture) {
		f.offlineScorecards = buildScorecards(time.Now(), map[string]float64{"m1": 2, "m2": 1})
		for _, test := range []struct{ profile, options, expectedModel string }{
			{"unprobed", "{}", "m1"},
			{"best", "{}", "m1"},
			{"fast", "{}", "m1"},
			{"quickest", `{"evaluation": true}`, "m1"},
			{"quickest", `{"maxUsd": 1}`, "m1"},
			{"quickest", `{"private": true}`, "m3"},
		} {
			if firstAttempts := f.sendRequests(200, test.profile, `"evalloop": `+test.options); firstAttempts[test.expectedModel] != 200 {
				t.Errorf("%+v: first attempts = %v, expected 200 for %s", test, firstAttempts, test.expectedModel)
			}
		}
		if firstAttempts := f.sendRequests(200, "quickest"); firstAttempts["m2"] == 0 || firstAttempts["m3"] > 0 {
			t.Errorf("first attempts = %v, expected probes of m2 and none of m3, which is in another phase", firstAttempts)
		}
	})
}

func TestProbes_StopWithoutNewLiveScores(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels, func(t *testing.T, f *liveFixture) {
		f.scoresPaused = true
		if firstAttempts := f.sendRequests(200, "quickest"); firstAttempts["m1"] != 200 {
			t.Errorf("before any scorecard: first attempts = %v, expected 200 for m1", firstAttempts)
		}
		f.scoresPaused = false
		f.sendRequests(10, "quickest")

		f.scoresPaused = true
		if firstAttempts := f.sendRequests(2000, "quickest"); firstAttempts["m2"] != 30 || firstAttempts["m3"] != 30 {
			t.Errorf("after the last scorecard: first attempts = %v, expected 30 each for m2 and m3", firstAttempts)
		}
		if probe := f.expectOrder("quickest", "m1", "m2", "m3").Lists[0].Models[1].Probe; probe.Share != 0 {
			t.Errorf("probe of m2 = %+v, expected a share of 0", probe)
		}
	})
}

func TestProbes_HangingModelIsProbedAtLowRateWithShortTimeoutUntilRecovery(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels, func(t *testing.T, f *liveFixture) {
		f.sendRequests(2500, "reliable")
		f.setModel("m1", hangingModel)
		f.sendRequests(20, "reliable")
		f.expectOrder("reliable", "m2", "m3", "m1")

		const maxDuration = 1000*205*time.Millisecond + 4*3*time.Second
		startedAt := time.Now()
		firstAttempts := f.sendRequests(1000, "quickest")
		if duration := time.Since(startedAt); firstAttempts["m1"] > 4 || duration > maxDuration {
			t.Errorf("first attempts = %v in %v; expected at most 4 for m1 in at most %v", firstAttempts, duration, maxDuration)
		}

		f.setModel("m1", fakeModel{latency: 100 * time.Millisecond})
		f.sendRequests(1000, "quickest")
		f.expectOrder("quickest", "m1", "m2", "m3")
	})
}

func TestHysteresis_SmallDifferenceKeepsLeader(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels, func(t *testing.T, f *liveFixture) {
		const expected = "the lead of m2 is within the margin"
		f.setModel("m2", fakeModel{latency: 97 * time.Millisecond})
		f.sendRequests(2000, "quickest")
		if reason := f.expectOrder("quickest", "m1", "m2", "m3").Lists[0].Models[0].Reason; !strings.Contains(reason, expected) {
			t.Errorf("leader's reason = %q, expected it to contain %q", reason, expected)
		}
	})
}

func TestLatencyOrder_FastFailuresRankLast(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels, func(_ *testing.T, f *liveFixture) {
		f.setModel("m1", fakeModel{failure: unavailableFailure})
		f.sendRequests(2000, "quickest")
		f.expectOrder("quickest", "m2", "m3", "m1")
	})
}

func TestLoadSharing_RateLimitDivertsRequestsToSimilarModel(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels+"probeShare: 0", func(t *testing.T, f *liveFixture) {
		f.setModel("m2", fakeModel{latency: 110 * time.Millisecond})
		for _, model := range []string{"a/m1", "a/m2", "a/m3"} {
			f.sendRequests(200, model)
		}
		rateLimitFailure := &providers.Failure{Kind: providers.KindRateLimit, Status: http.StatusTooManyRequests}
		f.setModel("m1", fakeModel{latency: 200 * time.Millisecond, failure: rateLimitFailure})
		f.sendRequests(2, "fast")

		f.setModel("m1", fakeModel{latency: 100 * time.Millisecond})
		models := f.expectOrder("quickest", "m1", "m2", "m3").Lists[0].Models
		if models[1].Load == nil || models[1].Load.Share < 0.2 || models[2].Load != nil {
			t.Fatalf("models = %+v, expected a load share of at least 0.2 for m2 and none for m3", models)
		}
		firstAttempts := f.sendRequests(100, "quickest")
		if firstAttempts["m2"] < 15 || firstAttempts["m2"] > 30 || firstAttempts["m3"] > 0 {
			t.Errorf("first attempts = %v, expected 15 to 30 for m2 and none for m3", firstAttempts)
		}

		time.Sleep(time.Minute)
		if firstAttempts := f.sendRequests(100, "quickest"); firstAttempts["m1"] != 100 {
			t.Errorf("after one minute: first attempts = %v, expected 100 for m1", firstAttempts)
		}
	})
}

func TestStallDetection_BypassesLeaderBeforeItsAttemptsTimeOut(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels, func(t *testing.T, f *liveFixture) {
		f.sendRequests(1500, "quickest")
		f.setModel("m1", hangingModel)
		var pending sync.WaitGroup
		ctx, cancel := context.WithCancel(t.Context())
		for range 6 {
			pending.Go(func() { _, _ = f.Do(ctx, newRequest(t, "quickest", false)) })
		}
		time.Sleep(2 * time.Second)
		if firstAttempts := f.sendRequests(5, "quickest"); firstAttempts["m1"] > 0 {
			t.Errorf("first attempts = %v, expected none for m1", firstAttempts)
		}

		cancel()
		pending.Wait()
		if load := f.expectOrder("quickest", "m1", "m2", "m3").Lists[0].Models[1].Load; load != nil {
			t.Errorf("without pending requests: load share of m2 = %+v, expected nil", load)
		}
	})
}

func TestGuards_ViolationDemotesModelUntilItRecovers(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates 9,000 requests")
	}
	healthyModel := fakeModel{latency: 100 * time.Millisecond, costUSD: 0.001}
	for guard, violatingModel := range map[string]fakeModel{
		"minSuccessRate: 95":     {latency: 10 * time.Millisecond, failure: unavailableFailure},
		"maxLatencyP95: 500ms":   {latency: time.Second, costUSD: 0.001},
		"maxCostPerAnswer: 0.01": {latency: 100 * time.Millisecond, costUSD: 0.05},
	} {
		guardName, _, _ := strings.Cut(guard, ":")
		config := "fallbacks: [{provider: a, models: [m3, m2, m1]}]\nprofiles: {best: {quality: {task: t, metric: m}, " + guard + "}}"
		runTestWithLiveScores(t, config, func(t *testing.T, f *liveFixture) {
			f.offlineScorecards = buildScorecards(time.Now(), map[string]float64{"m1": 3, "m2": 2, "m3": 1})
			f.setModel("m1", healthyModel)
			f.sendRequests(300, "best")

			f.setModel("m1", violatingModel)
			f.sendRequests(200, "best")
			order := f.expectOrder("best", "m2", "m3", "m1")
			violation := order.Lists[0].Models[2].Guarded
			if !strings.Contains(violation, "violates "+guardName) || len(order.Guards) != 1 || order.Guards[guardName] == nil {
				t.Errorf("order = %+v, expected the one guard %s and its violation by m1", order, guardName)
			}
			f.expectLastLogLine("from=m1 to=m2", "m1 is guarded", guardName)
			firstAttempts := f.sendRequests(1000, "best")
			if firstAttempts["m1"] == 0 || firstAttempts["m1"] > 31 || firstAttempts["m3"] > 0 {
				t.Errorf("%s: first attempts = %v, expected 1 to 31 for m1 and none for m3", guardName, firstAttempts)
			}

			f.setModel("m1", healthyModel)
			f.sendRequests(1500, "best")
			f.expectOrder("best", "m1", "m2", "m3")
			f.expectLastLogLine("m1 is within the guards again")
		})
	}
}

func TestPreviousRouter_LeaderIsPreserved(t *testing.T) {
	runTestWithLiveScores(t, threeFreeModels, func(t *testing.T, f *liveFixture) {
		f.sendRequests(600, "quickest")
		f.setModel("m2", fakeModel{latency: 98 * time.Millisecond})
		f.sendRequests(200, "a/m2")
		f.expectOrder("quickest", "m1", "m2", "m3")
		liveScorecards := []*scorecard.Index{f.buildLiveIndex()}
		f.log.Reset()

		options := newAdapterOptions(f.serveCall)
		independent := newFixture(t, "providers: {a: {}}\n"+threeFreeModels, options)
		independent.SetScorecards(liveScorecards)
		independent.expectOrder("quickest", "m2", "m1", "m3")

		options.Previous = f.Router
		options.Log = slog.New(slog.NewTextHandler(&f.log, nil))
		replacement := newFixture(t, "providers: {a: {}}\nbudget: 20s\n"+threeFreeModels, options)
		replacement.expectOrder("quickest", "m1", "m2", "m3")
		replacement.SetScorecards(liveScorecards)
		replacement.expectOrder("quickest", "m1", "m2", "m3")
		if strings.Contains(f.log.String(), "the leader changed") {
			t.Errorf("log = %s, expected no leader change", f.log.String())
		}
	})
}
