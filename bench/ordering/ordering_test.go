package main

import (
	"slices"
	"testing"
)

func TestAdaptiveOrdering_MeetsEveryTargetOnSampleTrials(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates about 40,000 requests for each routing strategy")
	}
	var results []trialResult
	for name, routerCount := range map[string]int{"turns slow": 1, "hangs 100%, recovers": 2, "two equal": 1, "heavy tail": 1} {
		index := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		sample := trial{scenario: scenarios[index], load: load{requestsPerSecond: 5, routerCount: routerCount}, seed: 7}
		results = append(results, sample.run(t))
	}
	for _, target := range targets {
		if row, isMet := target.evaluateResults(results); !isMet || row == "" {
			t.Errorf("target %q was missed or applied to no trial: %s", target.name, row)
		}
	}
}
