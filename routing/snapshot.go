package routing

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/routing/internal/adaptive"
	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/scorecard"
)

// snapshotManager holds the current plan.Snapshot, and replaces it atomically when its inputs change.
type snapshotManager struct {
	planner *plan.Planner
	log     *slog.Logger
	now     func() time.Time

	// trackers maps each plan.ModelKey to its *adaptive.Tracker.
	trackers sync.Map

	// mu serializes writers of current, and guards started. Readers of current take no lock.
	mu      sync.Mutex
	current atomic.Pointer[plan.Snapshot]
	// started enables the logging of leader changes, which are expected while the catalogs first load.
	started bool
}

// initializeSnapshot builds the first snapshot and calls loadCatalogs. previous may be nil. Its scorecards and leaders are
// adopted only after loadCatalogs, because until then the leaders may be in no list.
func (m *snapshotManager) initializeSnapshot(previous *snapshotManager, loadCatalogs func()) {
	if previous != nil {
		for key, tracker := range previous.trackers.Range {
			m.trackers.Store(key, tracker)
		}
	}
	m.current.Store(m.buildSnapshot(m.planner.ResolveLists(m.now()), nil, nil))
	loadCatalogs()

	m.mu.Lock()
	defer m.mu.Unlock()
	m.started = true
	if previous != nil {
		last := previous.current.Load()
		m.current.Store(m.buildSnapshot(m.current.Load().Lists, last.Scorecards, last))
	}
}

// getSnapshot returns the current snapshot. If that has expired, one caller rebuilds it and the others do not wait.
func (m *snapshotManager) getSnapshot(now time.Time) *plan.Snapshot {
	if snapshot := m.current.Load(); now.Before(snapshot.Lists.ExpiresAt) || !m.mu.TryLock() {
		return snapshot
	}
	defer m.mu.Unlock()
	return m.refreshListsLocked()
}

func (m *snapshotManager) setScorecards(scorecards []*scorecard.Index) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replaceSnapshotLocked(m.current.Load().Lists, scorecards)
}

// refreshLists resolves the lists again after a catalog has changed.
func (m *snapshotManager) refreshLists() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refreshListsLocked()
}

func (m *snapshotManager) refreshListsLocked() *plan.Snapshot {
	previous := m.current.Load()
	next := m.replaceSnapshotLocked(m.planner.ResolveLists(m.now()), previous.Scorecards)
	m.logListChanges(previous.Lists.Reports, next.Lists.Reports)
	return next
}

func (m *snapshotManager) replaceSnapshotLocked(lists *plan.ResolvedLists, scorecards []*scorecard.Index) *plan.Snapshot {
	previous := m.current.Load()
	next := m.buildSnapshot(lists, scorecards, previous)
	m.current.Store(next)

	if next.Live != previous.Live {
		for _, tracker := range m.trackers.Range {
			tracker.(*adaptive.Tracker).ResetProbeCount()
		}
	}
	return next
}

func (m *snapshotManager) buildSnapshot(lists *plan.ResolvedLists, scorecards []*scorecard.Index, previous *plan.Snapshot) *plan.Snapshot {
	next, changes := m.planner.BuildSnapshot(lists, scorecards, previous, m.now())
	if m.started {
		for _, change := range changes {
			m.log.Info("the leader changed",
				"profile", change.Profile, "list", change.ListPath, "from", change.From, "to", change.To, "cause", change.Reason)
		}
	}
	return next
}

// logListChanges logs each dropped or replaced model that current has and previous does not.
func (m *snapshotManager) logListChanges(previous, current []plan.ListReport) {
	for _, report := range current {
		var old plan.ListReport
		if i := slices.IndexFunc(previous, func(other plan.ListReport) bool { return other.Path == report.Path }); i >= 0 {
			old = previous[i]
		}
		log := m.log.With("list", report.Path, "provider", report.Provider)
		for _, dropped := range report.Resolved.Dropped {
			if !slices.Contains(old.Resolved.Dropped, dropped) {
				log.Warn("model dropped from list", "model", dropped.ID, "reason", dropped.Reason)
			}
		}
		for _, replacement := range report.Resolved.Replaced {
			if !slices.Contains(old.Resolved.Replaced, replacement) {
				log.Warn("model replaced in list; update the config", "from", replacement.From, "to", replacement.To)
			}
		}
	}
}

func (m *snapshotManager) getTracker(key plan.ModelKey) *adaptive.Tracker {
	tracker, found := m.trackers.Load(key)
	if !found {
		tracker, _ = m.trackers.LoadOrStore(key, new(adaptive.Tracker))
	}
	return tracker.(*adaptive.Tracker)
}
