package state

// Bucket is a key space with its own size limit, so that a full bucket does not affect the others.
type Bucket int

// The buckets. When full, the first three reject writes that would grow them, and the others evict
// their oldest entries.
const (
	BucketPool Bucket = iota
	BucketCallerLedgers
	BucketCatalogs
	BucketCircuits
	BucketRates
	BucketCache
	bucketCount
)

type bucketConfig struct {
	// name is part of the NATS stream's name and subjects, so it must not change.
	name     string
	maxBytes int
	// evictsOldest marks a bucket whose entries may be lost.
	evictsOldest bool
}

var bucketConfigs = [bucketCount]bucketConfig{
	BucketPool:          {name: "pool", maxBytes: 8 << 20},
	BucketCallerLedgers: {name: "callers", maxBytes: 256 << 20},
	BucketCatalogs:      {name: "catalogues", maxBytes: 32 << 20},
	BucketCircuits:      {name: "circuits", maxBytes: 4 << 20, evictsOldest: true},
	BucketRates:         {name: "rates", maxBytes: 64 << 20, evictsOldest: true},
	BucketCache:         {name: "cache", maxBytes: 128 << 20, evictsOldest: true},
}
