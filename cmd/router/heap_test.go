package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"

	"github.com/evalloop/evalloop/internal/testkit"
)

func TestConfigureGC_PercentFollowsLiveHeapSize(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	configureGC()
	readPercentAfterGC := func() uint64 {
		runtime.GC()
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64()
	}

	largeBuffer := make([]byte, 100<<20)
	testkit.WaitUntil(t, "GOGC is low for a large heap", func() bool { return readPercentAfterGC() < 2*garbagePercent })
	runtime.KeepAlive(largeBuffer)
	testkit.WaitUntil(t, "GOGC is high for a small heap", func() bool { return readPercentAfterGC() > 4*garbagePercent })
}
