package cmdutil

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	firstGCHeapBytes = 420 << 20
	laterGCPercent   = 300
)

var configureGCOnce sync.Once

// ConfigureGC tunes the garbage collector for loading large documents, nearly all of whose memory stays live, so that
// early collections cost CPU time and free little. It delays the first collection until firstGCHeapBytes, and then
// uses laterGCPercent. It does nothing if GOGC or GOMEMLIMIT is set.
func ConfigureGC() {
	configureGCOnce.Do(func() {
		if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
			return
		}
		debug.SetGCPercent(-1)
		debug.SetMemoryLimit(firstGCHeapBytes)

		// The object is unreachable, so its cleanup runs after the first collection.
		runtime.AddCleanup(new(*int), func(struct{}) {
			debug.SetGCPercent(laterGCPercent)
			debug.SetMemoryLimit(math.MaxInt64)
		}, struct{}{})
	})
}
