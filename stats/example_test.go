package stats_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/evalloop/evalloop/stats"
)

func ExampleLines_Decode() {
	var lines stats.Lines
	lines.Decode(`{"provider":"openrouter","model":"a/b:free","phase":"free","outcome":"ok","ms":812}
{"provider":"openrouter","model":"a/b:free","phase":"free","outcome":"ok"}`, time.Now())
	fmt.Println(lines.Events[0].Labels.Model, lines.Events[0].Ms)
	fmt.Printf("%+v\n", lines.Invalid)
	// Output:
	// a/b:free 812
	// [{Line:2 Cause:ms is missing}]
}

func ExampleWindow_BuildScorecard() {
	now := time.Now()
	window := stats.NewWindow(200)
	window.Add(&stats.Attempt{At: now, Provider: "openrouter", Model: "a/b:free", Outcome: stats.OK, Ms: 800})
	window.Add(&stats.Attempt{At: now, Provider: "openrouter", Model: "a/b:free", Outcome: stats.Timeout, Ms: 8000})
	for _, score := range window.BuildScorecard(now, time.Hour).Scores {
		fmt.Println(score.Metric, score.Value)
	}
	// Output:
	// success_rate 50
	// latency_p50_ms 800
	// latency_p95_ms 800
	// time_per_answer_ms 8800
}

// A program without a collector can persist its window across a restart.
func ExampleWindow_Attempts() {
	window := stats.NewWindow(200)
	window.Add(&stats.Attempt{At: time.Now(), Provider: "openrouter", Model: "a/b:free", Outcome: stats.OK, Ms: 800})
	saved, err := json.Marshal(slices.Collect(window.Attempts()))
	if err != nil {
		panic(err)
	}

	var attempts []stats.Attempt
	if err := json.Unmarshal(saved, &attempts); err != nil {
		panic(err)
	}
	restored := stats.NewWindow(200)
	for _, attempt := range attempts {
		restored.Add(&attempt)
	}
	fmt.Println(restored.BuildScorecard(time.Now(), time.Hour).Scores[1].Value)
	// Output: 800
}
