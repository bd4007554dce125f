package duckdb

import (
	"math"
	"sync"
)

const (
	// binRatio must equal the ratio in the macro store.bin, which the views use for open buckets.
	binRatio = 1.02
	binBits  = 11
	maxBins  = 1 << binBits
)

// binCount is one entry of a latency histogram: the bin index in the low binBits bits, and the count above them.
type binCount uint64

func newBinCount(bin int, count int64) binCount { return binCount(count)<<binBits | binCount(bin) }

func (b binCount) bin() int     { return int(b % maxBins) }
func (b binCount) count() int64 { return int64(b >> binBits) }

// binScratch is a reusable dense histogram. It is all zeros between uses.
type binScratch [maxBins]int64

// computeBin returns 0 for 0 ms, and otherwise 1 plus the exponent of the nearest power of binRatio.
func computeBin(latencyMs uint32) int {
	if latencyMs == 0 {
		return 0
	}
	return 1 + int(math.Round(math.Log(float64(latencyMs))/math.Log(binRatio)))
}

// binTables are lookup tables that avoid a logarithm for most events and a power for every bin.
type binTables struct {
	binByMs [1 << 16]uint16
	msByBin [maxBins]uint32
}

var getBinTables = sync.OnceValue(func() *binTables {
	var tables binTables
	for ms := range tables.binByMs {
		tables.binByMs[ms] = uint16(computeBin(uint32(ms)))
	}
	for bin := 1; bin <= computeBin(math.MaxInt32); bin++ {
		tables.msByBin[bin] = uint32(math.Round(math.Pow(binRatio, float64(bin-1))))
	}
	return &tables
})

func (t *binTables) findBin(latencyMs uint32) int {
	if int(latencyMs) < len(t.binByMs) {
		return int(t.binByMs[latencyMs])
	}
	return computeBin(latencyMs)
}
