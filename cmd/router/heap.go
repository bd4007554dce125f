package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default Go collects when the garbage equals the live heap. That collects a small heap too often, and doubles
// the memory of a router with thousands of streams. The router instead allows a fixed amount of garbage,
// plus a percentage of the live heap.
const (
	fixedGarbageBytes = 4 << 20
	garbagePercent    = 10
	// A cycle has a fixed cost, so a nearly empty heap may grow to minHeapBytes.
	minHeapBytes = 16 << 20
	// maxGCPercent bounds the first cycle of a burst, which still uses the setting of the idle period before it.
	maxGCPercent = 200
)

// configureGC adjusts the GC percent to the live heap size after each cycle, unless the environment configures the
// garbage collector.
func configureGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		scheduleGCAdjustment(0)
	}
}

// scheduleGCAdjustment runs adjustGCPercent after the next cycle, as the cleanup of an object that is already unreachable.
func scheduleGCAdjustment(currentPercent uint64) {
	runtime.AddCleanup(new(*byte), adjustGCPercent, currentPercent)
}

func adjustGCPercent(currentPercent uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	liveBytes := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	heapGoalBytes := max(minHeapBytes, liveBytes+fixedGarbageBytes+liveBytes*garbagePercent/100)
	targetPercent := min(maxGCPercent, 100*(heapGoalBytes-liveBytes)/liveBytes)

	// SetGCPercent stops the world, so a change of less than about 10% is skipped.
	if targetPercent*10 < currentPercent*9 || targetPercent*9 > currentPercent*10 {
		currentPercent = targetPercent
		debug.SetGCPercent(int(currentPercent))
	}
	scheduleGCAdjustment(currentPercent)
}
