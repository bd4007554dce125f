package ratelimit

// requestBucket counts requests that leave the sliding window together, when the latest of them does.
// Its JSON keys are a storage format.
type requestBucket struct {
	// LatestAt is the time of the latest request, in Unix nanoseconds.
	LatestAt int64 `json:"t"`
	Count    int   `json:"n"`
}

// requestLog is a sliding window log, oldest bucket first.
type requestLog []requestBucket

// dropExpiredBuckets returns the log without the buckets whose latest request is at or before windowStart.
func (log requestLog) dropExpiredBuckets(windowStart int64) requestLog {
	for len(log) > 0 && log[0].LatestAt <= windowStart {
		log = log[1:]
	}
	return log
}

func (log requestLog) countRequests() (total int) {
	for _, bucket := range log {
		total += bucket.Count
	}
	return total
}

// appendRequest counts a request in the newest bucket if now is in the same interval of bucketWidth
// nanoseconds, and in a new bucket otherwise.
func (log requestLog) appendRequest(now, bucketWidth int64) requestLog {
	if last := len(log) - 1; last >= 0 && now/bucketWidth <= log[last].LatestAt/bucketWidth {
		log[last] = requestBucket{LatestAt: max(now, log[last].LatestAt), Count: log[last].Count + 1}
		return log
	}
	return append(log, requestBucket{LatestAt: now, Count: 1})
}

// findNthOldestTime returns the time of the bucket that contains the nth oldest request of both logs.
// Together the logs must contain at least n requests.
func findNthOldestTime(older, newer requestLog, n int) int64 {
	for {
		if len(older) == 0 || len(newer) > 0 && newer[0].LatestAt < older[0].LatestAt {
			older, newer = newer, older
		}
		n -= older[0].Count
		if n <= 0 {
			return older[0].LatestAt
		}
		older = older[1:]
	}
}
