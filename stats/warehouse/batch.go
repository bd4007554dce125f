package warehouse

import (
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/evalloop/evalloop/stats"
)

// OptimalAppendEvents is the number of events per Append call, or up to 25% more, that gives the highest throughput.
//
// Above one row group (122,880 rows), DuckDB writes compressed rows directly to the file instead of to its WAL.
// Below one and a half row groups, it later rewrites the rows to merge the groups.
const OptimalAppendEvents = 190_000

// DeduplicationWindow is the minimum number of most recent batch IDs that a store retains. It is a count rather than a
// duration, so that it does not elapse during a collector outage.
const DeduplicationWindow = 1_000_000

// Batch is one NATS message or HTTP request body.
type Batch struct {
	// ID is the same in every delivery of the batch. A batch without an ID is not deduplicated.
	ID string
	// Origin identifies the message or request in the records of its invalid lines.
	Origin string
	stats.Lines

	// Arrival and Digest, the hash of the body, are set by Decode.
	Arrival time.Time
	Digest  uint64
}

// Decode fills the batch with the events in body, reusing the batch's memory. The batch does not reference body.
func (b *Batch) Decode(body []byte, arrival time.Time) {
	b.Arrival = arrival
	b.Digest = xxhash.Sum64(body)
	b.Lines.Decode(unsafe.String(unsafe.SliceData(body), len(body)), arrival)
}

// HashID returns the hash that is stored instead of ID, which the client chooses and might contain private data.
func (b *Batch) HashID() uint64 { return xxhash.Sum64String(b.ID) }

// Result is the outcome of appending one batch.
type Result int

// The values of Result.
const (
	// Stored means that the batch's events and the records of its invalid lines are durable.
	Stored Result = iota
	// Duplicate means that a batch with the same ID and digest was already stored.
	Duplicate
	// Conflict means that a batch with the same ID and a different digest was already stored. Nothing was written.
	Conflict
)
