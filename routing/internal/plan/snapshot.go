package plan

import (
	"slices"
	"time"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// Snapshot is every profile's plans for one set of resolved lists and scorecards.
type Snapshot struct {
	Lists      *ResolvedLists
	Scorecards []*scorecard.Index
	// Live is nil until a live scorecard has arrived.
	Live  *scorecard.Index
	Plans map[Key]*Plan

	// rankings is the input of the next snapshot's hysteresis.
	rankings map[rankingKey][]*Target
}

type rankingKey struct{ profile, listPath string }

// LeaderChange records that the first model of a profile's list has changed.
type LeaderChange struct {
	Profile  string
	ListPath string
	From     string
	To       string
	Reason   string
}

// BuildSnapshot ranks lists by scorecards. previous is the snapshot that the result replaces, or nil.
// It may come from another Planner.
func (p *Planner) BuildSnapshot(
	lists *ResolvedLists, scorecards []*scorecard.Index, previous *Snapshot, now time.Time,
) (*Snapshot, []LeaderChange) {
	if previous == nil {
		previous = &Snapshot{}
	}
	builder := snapshotBuilder{previous: previous, now: now}
	builder.next = &Snapshot{
		Lists:      lists,
		Scorecards: scorecards,
		Live:       scorecard.FindLiveIndex(scorecards),
		Plans:      make(map[Key]*Plan, len(previous.Plans)),
		rankings:   make(map[rankingKey][]*Target, len(previous.rankings)),
	}
	for _, profile := range p.Profiles {
		for _, key := range listKeys(profile) {
			builder.next.Plans[key] = builder.buildPlan(profile, key)
		}
	}
	return builder.next, builder.leaderChanges
}

// BuildPlanForQuality returns the plan at key, ordered by a request's quality instead of the profile's.
func (s *Snapshot) BuildPlanForQuality(key Key, quality *scorecard.Query, now time.Time) *Plan {
	plan := newProfilePlan(s.Plans[key].Profile, key, quality)
	for _, list := range s.Lists.byKey[key] {
		plan.addList(list, plan.rankList(list, s, s.rankings[rankingKey{key.Profile, list.Path}], now))
	}
	return plan
}

func newProfilePlan(profile *Profile, key Key, quality *scorecard.Query) *Plan {
	plan := newPlan(profile, quality, len(profile.Route) > 0)
	plan.Tier = profile.selectVariant(key.HasImages).Tier
	return plan
}

type snapshotBuilder struct {
	previous      *Snapshot
	next          *Snapshot
	now           time.Time
	leaderChanges []LeaderChange
}

// buildPlan returns the plan for profile and key. It reuses the previous plan if the lists are unchanged and no score
// affects it.
func (b *snapshotBuilder) buildPlan(profile *Profile, key Key) *Plan {
	if existing := b.previous.Plans[key]; b.previous.Lists == b.next.Lists && existing.Quality == nil && !existing.usesLiveScores() {
		return existing
	}
	plan := newProfilePlan(profile, key, profile.Quality)
	for _, list := range b.next.Lists.byKey[key] {
		plan.addList(list, b.rankListOnce(plan, list))
	}
	return plan
}

// rankListOnce returns the ranked targets of list. The result is memoized, so a profile's text and image plans use the
// same ranking of a shared list.
func (b *snapshotBuilder) rankListOnce(plan *Plan, list *List) []*Target {
	if list.Phase == stats.PhaseRoute {
		return plan.rankList(list, b.next, nil, b.now)
	}
	key := rankingKey{plan.Profile.Name, list.Path}
	if targets := b.next.rankings[key]; targets != nil {
		return targets
	}

	previous := b.previous.rankings[key]
	targets := plan.rankList(list, b.next, previous, b.now)
	b.next.rankings[key] = targets
	b.recordLeaderChange(key, previous, targets)
	return targets
}

func (b *snapshotBuilder) recordLeaderChange(key rankingKey, previous, current []*Target) {
	if len(previous) == 0 || len(current) == 0 || previous[0].IsAutoRouter {
		return
	}
	leader := current[0]
	change := LeaderChange{Profile: key.profile, ListPath: key.listPath, From: previous[0].Model.ID, To: leader.Model.ID}
	switch {
	case change.From == change.To:
		return
	case !slices.ContainsFunc(current, func(target *Target) bool { return target.Model.ID == change.From }):
		change.Reason = change.From + " was removed from the list"
	case leader.Order != nil && leader.Order.LeaderChangeReason != "":
		change.Reason = leader.Order.LeaderChangeReason
	default:
		change.Reason = leader.Reason
	}
	b.leaderChanges = append(b.leaderChanges, change)
}
