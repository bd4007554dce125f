package faults

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

var (
	isLongRun = flag.Bool("long", false, "inject more faults: 100 kills per topology, and a soak test of 15 minutes")
	seed      = flag.Uint64("seed", 1, "random seed for the processes to kill and the delays between faults")
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so the parallelism can exceed the core count. The command line overrides this default.
	must(0, flag.Set("test.parallel", "4"))
	fleet.Main(m)
}

// setUpFaultTest skips the test under -short, and otherwise marks it as parallel.
func setUpFaultTest(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped with -short: the test injects faults into real processes")
	}
	t.Parallel()
}

// selectByRunLength returns longValue with -long, and defaultValue otherwise.
func selectByRunLength[T any](defaultValue, longValue T) T {
	if *isLongRun {
		return longValue
	}
	return defaultValue
}

func newSeededRand() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

func sleepRandomly(random *rand.Rand, maxDuration time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(maxDuration))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
