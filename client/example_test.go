package client_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Each result is stored, but a label moves only to one that passes the gate.
func ExampleRegistry_PromoteVersion() {
	url, stop := startRegistry()
	defer stop()
	ctx := context.Background()
	registry := client.NewRegistry(url)

	for _, value := range []float64{32.3, 12.5} {
		today := schema.NewDay(time.Now())
		card := &scorecard.Scorecard{Source: "my-eval", GeneratedAt: today, Scores: []scorecard.Score{
			{Model: "acme/large", Task: "translate", Metric: "chrf++", Value: value, HigherIsBetter: true, N: 100, MeasuredAt: today},
		}}
		stored := mustGetValue(registry.PushScorecard(ctx, card, client.PushOptions{}))
		// If the gate blocks, there is both an error and the gate's result.
		promotion, err := registry.PromoteVersion(ctx, stored.Source, "production", client.PromoteRequest{Version: stored.Version})
		if promotion.Gate == nil {
			panic(err)
		}
		fmt.Println(stored.Ref(), promotion.Gate.Verdict)
	}
	fmt.Println("production is", mustGetValue(registry.GetRecord(ctx, "my-eval@production")).Ref())
	// Output:
	// my-eval@1 pass
	// my-eval@2 regressed
	// production is my-eval@1
}

// startRegistry starts an in-process registry, as `evalloop up` would, and returns its URL and a function that stops
// it.
func startRegistry() (url string, stop func()) {
	cfg := config.Default()
	cfg.DataDir = mustGetValue(os.MkdirTemp("", "example"))
	cfg.Registry.Listen = "127.0.0.1:0"
	cfg.NATS.URL = "nats://127.0.0.1:0"
	service := mustGetValue(registry.Start(cfg, slog.New(slog.DiscardHandler), time.Now))
	return service.URL, func() {
		service.Close()
		os.RemoveAll(cfg.DataDir)
	}
}

func mustGetValue[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
