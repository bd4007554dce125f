// Command ordering replays fault scenarios through the real router, window and ranking on a fake clock.
// It compares them with two baselines: an oracle that has the true model parameters, and a fixed order with a
// circuit breaker.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"testing"
	"text/tabwriter"
)

func main() {
	firstSeed := flag.Uint64("seed", 2000, "random seed of the first trial; each later trial uses the next seed")
	roundCount := flag.Int("rounds", 1, "number of trials for each scenario and load")
	scenarioPattern := flag.String("only", "", "run only the scenarios whose name matches this regular expression")
	maxRouters := flag.Int("routers", 50, "skip the loads with more than this number of routers")
	// The fake clock advances when all goroutines are blocked, which is detected fastest on one thread.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(800)

	runBenchmark := func(t *testing.T) {
		scenarioFilter, err := regexp.Compile(*scenarioPattern)
		if err != nil {
			t.Fatal(err)
		}
		var results []trialResult
		for _, trial := range selectTrials(scenarioFilter, *maxRouters, *roundCount, *firstSeed) {
			results = append(results, trial.run(t))
		}
		if len(results) == 0 {
			t.Fatal("no trial matches -only, -routers and -rounds")
		}
		if allTargetsMet := printReport(results); !allTargetsMet {
			t.Error("at least one target was missed; see the rows marked MISSED")
		}
	}
	// testing/synctest, which provides the fake clock, requires a *testing.T.
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "ordering", F: runBenchmark}}, nil, nil)
}

// selectTrials returns roundCount trials for each scenario that matches scenarioFilter and each load with at most maxRouters
// routers. A trial's seed is derived from firstSeed, and does not depend on the filters.
func selectTrials(scenarioFilter *regexp.Regexp, maxRouters, roundCount int, firstSeed uint64) (trials []trial) {
	for scenarioIndex, scenario := range scenarios {
		for loadIndex, load := range loads {
			if !scenarioFilter.MatchString(scenario.name) || load.routerCount > maxRouters {
				continue
			}
			for round := range roundCount {
				seed := firstSeed + uint64((round*len(scenarios)+scenarioIndex)*len(loads)+loadIndex)
				trials = append(trials, trial{scenario: scenario, load: load, seed: seed})
			}
		}
	}
	return trials
}

func printReport(results []trialResult) (allTargetsMet bool) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer table.Flush()

	fmt.Fprintln(table, "scenario\trequests/s\trouters\tmean ms\toracle mean ms\tfixed-order mean ms\t"+
		"p95 ms\toracle p95 ms\tfixed-order p95 ms\tleader changes/h\t")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%v\t%d\t%.0f\t%.0f\t%.0f\t%.0f\t%.0f\t%.0f\t%.1f\t",
			r.name, r.requestsPerSecond, r.routerCount,
			r.evalloop.meanMs, r.oracle.meanMs, r.fixedOrder.meanMs,
			r.evalloop.p95Ms, r.oracle.p95Ms, r.fixedOrder.p95Ms,
			r.evalloop.leaderChangesPerHour)
		if r.recovers {
			fmt.Fprintf(table, "recovery after %.0f requests", r.evalloop.requestsToRecover)
		}
		if r.measuresHedging {
			fmt.Fprintf(table, "hedging changes p99 from %.0f to %.0f ms and the attempt count from %d to %d",
				r.evalloop.p99Ms, r.hedged.p99Ms, r.evalloop.attemptCount, r.hedged.attemptCount)
		}
		fmt.Fprintln(table)
	}

	fmt.Fprintln(table, "\nmetric\ttarget\tworst value\tstatus\tworst trial")
	allTargetsMet = true
	for _, target := range targets {
		row, isMet := target.evaluateResults(results)
		fmt.Fprint(table, row)
		allTargetsMet = allTargetsMet && isMet
	}
	return allTargetsMet
}
