package breaker

import "time"

const (
	consecutiveFailureThreshold = 3
	windowSeconds               = 10
)

// resultHistory holds the recent results of one circuit on one router.
type resultHistory struct {
	// buckets is a ring buffer that implements a sliding window, with one bucket per second.
	buckets [windowSeconds]resultBucket
	// failureTimes holds the latest failures since the last success, oldest first, left-padded with zeros.
	failureTimes [consecutiveFailureThreshold]int64
	lastResultAt int64
}

type resultBucket struct {
	unixSecond   int64
	attemptCount int
	failureCount int
}

func (h *resultHistory) recordSuccess(now int64) {
	h.recordAttempt(now, 0)
	h.failureTimes = [consecutiveFailureThreshold]int64{}
}

func (h *resultHistory) recordFailure(now int64) {
	h.recordAttempt(now, 1)
	copy(h.failureTimes[:], h.failureTimes[1:])
	h.failureTimes[consecutiveFailureThreshold-1] = now
}

func (h *resultHistory) recordAttempt(now int64, failureCount int) {
	unixSecond := now / int64(time.Second)
	bucket := &h.buckets[uint64(unixSecond)%windowSeconds]
	if bucket.unixSecond != unixSecond {
		*bucket = resultBucket{unixSecond: unixSecond}
	}
	bucket.attemptCount++
	bucket.failureCount += failureCount
	h.lastResultAt = now
}

func (h *resultHistory) countResults(now int64) (attemptCount, failureCount int) {
	for _, bucket := range h.buckets {
		if bucket.unixSecond > now/int64(time.Second)-windowSeconds {
			attemptCount += bucket.attemptCount
			failureCount += bucket.failureCount
		}
	}
	return attemptCount, failureCount
}

// shouldOpen reports whether the circuit should open at now. It requires a failure rate of at least 50% in the window
// as well as consecutive failures, because a healthy model under high load often has three consecutive failures by
// chance.
func (h *resultHistory) shouldOpen(now int64) bool {
	oldestFailureAt := h.failureTimes[0]
	if oldestFailureAt == 0 || now-oldestFailureAt > failureRetention {
		return false
	}
	attemptCount, failureCount := h.countResults(now)
	return 2*failureCount >= attemptCount
}
