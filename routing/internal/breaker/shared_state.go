package breaker

import "cmp"

// sharedState is the part of a circuit's state that is replicated between routers. Its JSON keys are
// a storage format.
type sharedState struct {
	// Backoff is the delay between the last state change and the next probe. It is 0 for a closed circuit.
	Backoff int64 `json:"backoff,omitempty"`
	ProbeAt int64 `json:"probeAt,omitempty"`
	// ChangedAt is the last-writer-wins timestamp of Backoff and ProbeAt.
	ChangedAt int64 `json:"changed,omitempty"`

	CooldownUntil     int64  `json:"restUntil,omitempty"`
	CooldownCause     string `json:"restCause,omitempty"`
	CooldownStartedAt int64  `json:"restSet,omitempty"`
	// ClearedThrough is a tombstone for every cooldown with CooldownStartedAt <= ClearedThrough.
	ClearedThrough int64 `json:"lifted,omitempty"`
	// TombstoneExpiry is when the cleared cooldowns would have ended. The tombstone is needed until then.
	TombstoneExpiry int64 `json:"liftedUntil,omitempty"`
}

func (s *sharedState) isOpen(now int64) bool {
	return s.Backoff != 0 && now < s.ChangedAt+failureRetention
}

// computeExpiry returns the time after which the state has no effect and can be deleted.
func (s sharedState) computeExpiry() int64 {
	return max(s.ChangedAt+failureRetention, s.TombstoneExpiry, s.CooldownUntil)
}

// withBackoff returns s with a new backoff. ChangedAt always increases, even if the previous change
// came from a router whose clock is ahead.
func (s sharedState) withBackoff(backoff, now int64) sharedState {
	s.Backoff = backoff
	s.ProbeAt = now + backoff
	s.ChangedAt = max(now, s.ChangedAt+1)
	return s
}

// mergeState returns the newer open or closed state, and the uncleared cooldown that ends later. Ties
// are broken deterministically, or routers would overwrite each other's state indefinitely.
func (s sharedState) mergeState(other sharedState) sharedState {
	isOtherNewer := cmp.Or(cmp.Compare(other.ChangedAt, s.ChangedAt), cmp.Compare(other.ProbeAt, s.ProbeAt)) > 0
	if isOtherNewer {
		s.Backoff = other.Backoff
		s.ProbeAt = other.ProbeAt
		s.ChangedAt = other.ChangedAt
	}

	s.ClearedThrough = max(s.ClearedThrough, other.ClearedThrough)
	if s.CooldownStartedAt <= s.ClearedThrough {
		s.TombstoneExpiry = max(s.TombstoneExpiry, s.CooldownUntil)
		s.CooldownUntil = 0
		s.CooldownCause = ""
		s.CooldownStartedAt = 0
	}
	s.TombstoneExpiry = max(s.TombstoneExpiry, other.TombstoneExpiry)

	otherEndsLater := cmp.Or(
		cmp.Compare(other.CooldownUntil, s.CooldownUntil),
		cmp.Compare(other.CooldownStartedAt, s.CooldownStartedAt),
	) > 0
	if other.CooldownStartedAt > s.ClearedThrough && otherEndsLater {
		s.CooldownUntil = other.CooldownUntil
		s.CooldownCause = other.CooldownCause
		s.CooldownStartedAt = other.CooldownStartedAt
	}
	return s
}
