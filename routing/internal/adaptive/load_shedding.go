package adaptive

import (
	"iter"
	"slices"
	"time"
)

// stallP95Multiple is the stall threshold, as a multiple of the leader's p95 latency.
const stallP95Multiple = 1.5

// selectPeersAndStandby selects the models that take requests from a rate-limited or stalled leader.
func (o *Order) selectPeersAndStandby() {
	o.peerIndexes = []int{slices.Index(o.Models, o.leader)}
	if o.policy.Metric == "" || !o.leader.Measured {
		return
	}
	for index, model := range o.Models {
		if model == o.leader || !model.Measured || model.isGuarded() || model.isHanging {
			continue
		}
		if o.standbyIndex == 0 {
			o.standbyIndex = index
		}
		if model.score.isPeerOf(o.leader.score) {
			o.peerIndexes = append(o.peerIndexes, index)
		}
	}
}

// IsLeaderStalled reports whether the leader has stopped responding and a standby is available. Requests
// then start with the standby.
func (o *Order) IsLeaderStalled(now time.Time) bool {
	if o.standbyIndex == 0 {
		return false
	}
	threshold := convertMillisecondsToDuration(max(stallP95Multiple*o.leader.latencyP95.Value, minHangMs))
	return o.leader.Tracker.getStallDuration(now) > threshold
}

// ComputeLoadShares yields the index of each model that non-probe requests start with, and its fraction
// of those requests. Each peer takes its admitted fraction of the remaining load, and the last peer
// takes all that remains.
func (o *Order) ComputeLoadShares(now time.Time) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		if o.IsLeaderStalled(now) {
			yield(o.standbyIndex, 1)
			return
		}
		remaining := 1.0
		for i, index := range o.peerIndexes {
			admitted := o.Models[index].Tracker.getAdmittedFraction(now)
			if i == len(o.peerIndexes)-1 {
				admitted = 1
			}
			if !yield(index, remaining*admitted) || admitted == 1 {
				return
			}
			remaining *= 1 - admitted
		}
	}
}

// pickByLoadShare returns the index of the model whose load share contains sample. It returns 0 if sample selects the
// leader, so that the request follows the normal order.
func (o *Order) pickByLoadShare(sample float64, now time.Time) int {
	for index, share := range o.ComputeLoadShares(now) {
		sample -= share
		if sample < 0 {
			if o.Models[index] != o.leader {
				return index
			}
			break
		}
	}
	return 0
}
