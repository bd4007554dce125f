package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

const (
	soakSampleCount = 60
	maxGrowthFactor = 1.2
)

// resourceGauge is a metric that may grow by maxGrowthFactor plus tolerance, which allows for caches that are still filling.
type resourceGauge struct {
	name, series string
	// divisor converts the metric's value to the unit of name and tolerance.
	divisor, tolerance float64
}

func TestSoak_ResourceUsageDoesNotGrow(t *testing.T) {
	setUpFaultTest(t)
	gauges := []resourceGauge{
		{"goroutines", "go_goroutines", 1, 10},
		{"open files", "process_open_fds", 1, 10},
		// The heap goal is twice the live heap. Unlike the heap in use, it does not oscillate between GC cycles.
		{"heap goal, MiB", "go_memstats_next_gc_bytes", 1 << 20, 16},
		// Only resident memory includes DuckDB and SQLite. Without -long, the processes are still warming up.
		{"resident, MiB", "process_resident_memory_bytes", 1 << 20, selectByRunLength(256.0, 32)},
	}
	w := newDeployment(t, topology{}).startWorkload()
	processes := append(w.listBackends(), w.router)

	samples := map[*fleet.Process][]metricsText{}
	for range soakSampleCount {
		time.Sleep(selectByRunLength(9*time.Second, 15*time.Minute) / soakSampleCount)
		for _, process := range processes {
			samples[process] = append(samples[process], scrapeMetrics(process))
		}
	}

	for _, process := range processes {
		for _, gauge := range gauges {
			var medians []float64
			for third := range slices.Chunk(samples[process], soakSampleCount/3) {
				medians = append(medians, gauge.computeMedian(t, third))
			}
			t.Logf("%-9s %-14s %4.0f", process.Service, gauge.name, medians)
			// The first third of the samples is the warm-up.
			if limit := maxGrowthFactor*medians[1] + gauge.tolerance; medians[2] > limit {
				t.Errorf("%s: %s grew from %.0f to %.0f, expected at most %.0f", process.Service, gauge.name, medians[1], medians[2], limit)
			}
		}
	}
	w.stopAndAudit()
}

func (g resourceGauge) computeMedian(t *testing.T, samples []metricsText) float64 {
	var values []float64
	for _, sample := range samples {
		values = append(values, sample.parseValue(t, g.series)/g.divisor)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
