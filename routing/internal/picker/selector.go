package picker

import (
	"slices"

	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/routing/internal/plan"
)

// maxFreeAttempts bounds the latency that a long free list can add to a request.
const maxFreeAttempts = 3

// Selector turns a plan's targets into one request's candidates. It is safe for concurrent use.
type Selector struct {
	Picker
	sequence adaptive.WeylSequence
}

// NewSelector returns a Selector that uses picker. Routers with different seeds do not probe at the same time.
func NewSelector(picker Picker, seed uint64) *Selector {
	selector := &Selector{Picker: picker}
	selector.sequence.Seed(seed)
	return selector
}

// AppendCandidates appends the request's candidates in attempt order, including those that it will skip.
func (s *Selector) AppendCandidates(candidates []Candidate, targets []*plan.Target, info Info) []Candidate {
	freeCount := 0
	appendCandidate := func(candidate Candidate) {
		if candidate.SkipReason == nil && candidate.Target.CountsTowardFreeLimit() {
			freeCount++
		}
		candidates = append(candidates, candidate)
	}

	var promoted *plan.Target
	for i, target := range targets {
		if target.Order != nil && target.Rank == 0 {
			if first, found := s.pickFirstTarget(targets[i:], info); found {
				promoted = first.Target
				appendCandidate(first)
			}
		}
		if target != promoted && (freeCount < maxFreeAttempts || !target.CountsTowardFreeLimit()) {
			appendCandidate(s.Pick(target, info))
		}
	}
	return candidates
}

// pickFirstTarget returns the candidate to try first, if the request is drawn as a probe or to take load from the
// leader. targets starts with an adaptively ordered list.
func (s *Selector) pickFirstTarget(targets []*plan.Target, info Info) (candidate Candidate, found bool) {
	rank, isProbe := targets[0].Order.PickFirstModel(s.sequence.Next(), info.Now)
	if (rank == 0 && !isProbe) || (isProbe && !info.AllowsProbes) {
		return Candidate{}, false
	}
	candidate = s.Pick(targets[rank], info)
	candidate.IsProbe = isProbe

	// Probes bypass an open breaker, whose own time-based probes are too rare at a high request rate.
	if reason := candidate.SkipReason; isProbe && reason != nil && reason.BlockedByBreaker && !reason.InCooldown {
		candidate.SkipReason = nil
	}
	return candidate, candidate.SkipReason == nil
}

// CollectOpenCircuitCandidates moves the candidates with an open breaker from skipped to retries, for a final pass:
// an attempt that may fail is better than no answer. Candidates in cooldown are moved only if includeCooldown is set.
// freeCount is the number of attempts so far that count toward the free limit.
func CollectOpenCircuitCandidates(skipped []Candidate, freeCount int, includeCooldown bool) (retries, stillSkipped []Candidate) {
	stillSkipped = slices.DeleteFunc(skipped, func(candidate Candidate) bool {
		if reason := candidate.SkipReason; !reason.BlockedByBreaker || (reason.InCooldown && !includeCooldown) {
			return false
		}
		if candidate.Target.CountsTowardFreeLimit() {
			freeCount++
			if freeCount > maxFreeAttempts {
				return false
			}
		}
		candidate.SkipReason = nil
		retries = append(retries, candidate)
		return true
	})
	return retries, stillSkipped
}
