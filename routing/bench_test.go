package routing_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// BenchmarkCall measures a whole request except the provider, so it is an upper bound on the cost of ordering.
func BenchmarkCall(b *testing.B) {
	for _, scoreCount := range []int{0, 20_000} {
		b.Run(fmt.Sprint(scoreCount, " scores"), func(b *testing.B) {
			f := newFakeFixture(b, rankedLists, sendImmediateReply)
			values := map[string]float64{}
			for i := range scoreCount {
				values[fmt.Sprint("f", i)] = float64(i)
			}
			f.SetScorecards(buildScorecards(time.Now(), values))
			request := newRequest(b, "best", false)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := f.Do(b.Context(), request); err != nil {
					b.Fatal(err)
				}
				f.events = f.events[:0]
			}
		})
	}
}

// BenchmarkCallPath measures the paths that BenchmarkCall does not take.
func BenchmarkCallPath(b *testing.B) {
	const paid = "paid: {provider: a, models: [m1, m2], allow: true}\n"
	for _, path := range []struct {
		name, config, model string
		stream              bool
	}{
		{name: "stream", config: threePhases, model: "fast", stream: true},
		{name: "direct_model", config: paid, model: "a/m1"},
		{name: "paid", config: paid, model: "fast"},
		{name: "spend_limit", config: paid + "spend: {dailyUsd: 1000000000}", model: "fast"},
		{name: "hedged", config: paid + "profiles: {fast: {hedgeAfter: 1s}}", model: "fast"},
	} {
		b.Run(path.name, func(b *testing.B) {
			f := newFakeFixture(b, path.config, sendImmediateReply)
			request := newRequest(b, path.model, path.stream)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := f.sendRequest(request); err != nil {
					b.Fatal(err)
				}
				f.events = f.events[:0]
			}
		})
	}
}

// BenchmarkAdaptiveCall compares a profile that live scores order with one in config order, on all cores.
func BenchmarkAdaptiveCall(b *testing.B) {
	window := stats.NewWindow(30)
	for i := range 5000 * 30 {
		window.Add(&stats.Attempt{At: time.Now(), Provider: "a", Model: fmt.Sprint("m", i%5000), Outcome: stats.OK, Ms: 100 + i%5000})
	}
	router, err := routing.New(routing.Config{
		Providers: map[string]routing.ProviderConfig{"a": {}},
		Lists:     routing.Lists{Free: &routing.FreeList{Provider: "a", Fast: []string{"m1", "m2", "m3"}}},
	}, newAdapterOptions(sendImmediateReply))
	if err != nil {
		b.Fatal(err)
	}
	defer router.Close()
	router.SetScorecards([]*scorecard.Index{scorecard.NewIndex(window.BuildScorecard(time.Now(), time.Hour), 1)})

	for _, profile := range []string{"fast", "quickest"} {
		b.Run(profile, func(b *testing.B) {
			request := newRequest(b, profile, false)
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if _, err := router.Do(context.Background(), request); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}

func BenchmarkCacheHit(b *testing.B) {
	f := newFakeFixture(b, threePhases, sendImmediateReply)
	request := newRequest(b, "fast", false, cacheKeyOption)
	b.ReportAllocs()
	for b.Loop() {
		f.expectAnswerFrom("free-1", request)
	}
}
