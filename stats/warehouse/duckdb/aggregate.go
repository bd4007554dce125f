package duckdb

import "math/bits"

// aggregateKey identifies a row of a rollup table.
type aggregateKey struct {
	startMs         int64
	provider, model string
}

// aggregates holds rows of one rollup level, or increments to them.
type aggregates map[aggregateKey]*aggregate

func (rows aggregates) getOrCreateAggregate(key aggregateKey) *aggregate {
	row := rows[key]
	if row == nil {
		row = new(aggregate)
		rows[key] = row
	}
	return row
}

// aggregate holds the values of one row of a rollup table.
type aggregate struct {
	// sums is in the order of sumColumns.
	sums    [sumColumnCount]int64
	nanoUSD uint128
	// latencies is a histogram. Its first compactedLength elements are sorted and have distinct bins.
	latencies       []binCount
	compactedLength int
}

const sumColumns = "attempts, counted, successes, timeouts, total_ms, prompt_tokens, completion_tokens"

// The indexes of aggregate.sums.
const (
	sumAttempts = iota
	sumCounted
	sumSuccesses
	sumTimeouts
	sumMs
	sumPromptTokens
	sumCompletionTokens
	sumColumnCount
)

// uint128 has the memory layout of DECIMAL(38,9).
type uint128 struct{ low, high uint64 }

func (u *uint128) add(other uint128) {
	var carry uint64
	u.low, carry = bits.Add64(u.low, other.low, 0)
	u.high += other.high + carry
}

func (a *aggregate) mergeAggregate(other *aggregate, scratch *binScratch) {
	for i, sum := range other.sums {
		a.sums[i] += sum
	}
	a.nanoUSD.add(other.nanoUSD)

	a.latencies = append(a.latencies, other.latencies...)
	if len(a.latencies) > 4*a.compactedLength {
		a.compactLatencies(scratch)
	}
}

// compactLatencies sorts the histogram and merges equal bins.
func (a *aggregate) compactLatencies(scratch *binScratch) {
	minBin, maxBin := maxBins, 0
	for _, entry := range a.latencies {
		scratch[entry.bin()] += entry.count()
		minBin, maxBin = min(minBin, entry.bin()), max(maxBin, entry.bin())
	}

	a.latencies = a.latencies[:0]
	for bin := minBin; bin <= maxBin; bin++ {
		if scratch[bin] > 0 {
			a.latencies = append(a.latencies, newBinCount(bin, scratch[bin]))
			scratch[bin] = 0
		}
	}
	a.compactedLength = len(a.latencies)
}

// findPercentileBin returns the bin of the ceil(percent·n/100)-th smallest latency. The histogram must be compacted and
// not empty.
func (a *aggregate) findPercentileBin(percent int64) int {
	rank := (percent*a.sums[sumSuccesses] + 99) / 100
	index := 0
	for ; rank > a.latencies[index].count(); index++ {
		rank -= a.latencies[index].count()
	}
	return a.latencies[index].bin()
}
