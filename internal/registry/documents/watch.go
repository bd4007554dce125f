package documents

import (
	"sync"

	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// watcherSet indexes long polls by ref, so that a write wakes only the polls that it affects.
type watcherSet struct {
	mu    sync.Mutex
	byRef map[store.Ref]map[periodic.Trigger]struct{}
}

// watchRefs returns a trigger that fires when any of refs may resolve differently. The caller must call unwatch.
func (w *watcherSet) watchRefs(refs []store.Ref) (changed periodic.Trigger, unwatch func()) {
	trigger := periodic.NewTrigger()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ref := range refs {
		if w.byRef[ref] == nil {
			w.byRef[ref] = map[periodic.Trigger]struct{}{}
		}
		w.byRef[ref][trigger] = struct{}{}
	}
	return trigger, func() { w.removeWatcher(trigger, refs) }
}

func (w *watcherSet) removeWatcher(trigger periodic.Trigger, refs []store.Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ref := range refs {
		delete(w.byRef[ref], trigger)
		if len(w.byRef[ref]) == 0 {
			delete(w.byRef, ref)
		}
	}
}

func (w *watcherSet) notifyRef(ref store.Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for trigger := range w.byRef[ref] {
		trigger.Fire()
	}
}

func (w *watcherSet) notifyAllWatchers() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, triggers := range w.byRef {
		for trigger := range triggers {
			trigger.Fire()
		}
	}
}
