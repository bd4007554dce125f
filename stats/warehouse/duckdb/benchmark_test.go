package duckdb

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// BenchmarkStoreAndRollUp measures typical traffic, and two worst cases that create one rollup row per event.
func BenchmarkStoreAndRollUp(b *testing.B) {
	const events, batchEvents = 600_000, 50_000
	for name, shape := range map[string]struct {
		models int
		gap    time.Duration
	}{"typical": {40, 10 * time.Millisecond}, "sparse": {40, 2 * time.Second}, "distinct": {events, 10 * time.Millisecond}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				store := must(Open(Options{Path: filepath.Join(b.TempDir(), "attempts.duckdb"), WindowSize: 200}))
				var lines []byte
				for i := range events {
					a := newSuccessfulAttempt(i % 3000)
					a.At = noon.Add(-time.Duration(events-i) * shape.gap)
					a.Model = fmt.Sprint("m", i%shape.models)
					lines = a.AppendLine(lines)
					if (i+1)%batchEvents == 0 {
						var batch warehouse.Batch
						batch.Decode(lines, noon)
						appendBatches(store, &batch)
						lines = lines[:0]
					}
				}
				requireNoError(b, store.UpdateRollups(b.Context()))
				requireNoError(b, store.Close())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
		})
	}
}
