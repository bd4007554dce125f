package stats

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// MaxSeries is the maximum number of series in a Window. Adding another evicts the least recently updated 10%.
const MaxSeries = 5000

// Window is a sliding window over the newest counted attempts of each provider and model. Up to MaxSeries, its content
// does not depend on the order in which attempts are added. It is not safe for concurrent use.
type Window struct {
	size   int
	series map[seriesKey]*series
}

// NewWindow returns a window that keeps size attempts per series. size must be at least 1.
func NewWindow(size int) *Window {
	return &Window{size: size, series: map[seriesKey]*series{}}
}

// Add inserts a if it is counted and among the newest attempts of its series.
func (w *Window) Add(a *Attempt) {
	if a.IsCounted() {
		target, _ := w.getOrCreateSeries(a)
		w.insertEvent(target, new(a.toEvent(a)))
	}
}

// AddEvents is like Add for the events of several batches. It is fastest if they are ordered oldest first.
func (w *Window) AddEvents(batches ...[]Event) {
	seriesByLabels := map[*Attempt]*series{}
	// Inserting the newest events first lets one comparison discard most of a large batch.
	for _, events := range slices.Backward(batches) {
		for i := len(events) - 1; i >= 0; i-- {
			labels := events[i].Labels
			target, isCached := seriesByLabels[labels]
			if !isCached && labels.IsCounted() {
				var evicted bool
				if target, evicted = w.getOrCreateSeries(labels); evicted {
					clear(seriesByLabels)
				}
				seriesByLabels[labels] = target
			}
			if target != nil && (len(*target) < w.size || events[i].AtMs >= (*target)[0].atMs) {
				w.insertEvent(target, &events[i])
			}
		}
	}
}

// getOrCreateSeries returns the series of a's provider and model, and reports whether creating it evicted other series. The
// caller must insert a sample into a new series.
func (w *Window) getOrCreateSeries(a *Attempt) (target *series, evicted bool) {
	key := seriesKey{a.Provider, a.Model}
	if target = w.series[key]; target != nil {
		return target, false
	}

	evicted = len(w.series) >= MaxSeries
	if evicted {
		w.evictStaleSeries()
	}
	target = new(series)
	w.series[key] = target
	return target, evicted
}

func (w *Window) insertEvent(target *series, event *Event) {
	added := sample{
		atMs:             event.AtMs,
		nanoUSD:          event.NanoUSD,
		ms:               uint32(event.Ms),
		firstTokenMs:     uint32(event.FirstTokenMs),
		completionTokens: uint32(event.CompletionTokens),
		isSuccess:        event.Labels.Outcome == OK,
	}
	samples := *target
	if len(samples) == w.size {
		if added.compare(samples[0]) <= 0 {
			return
		}
		samples = samples[1:]
	}

	// Most attempts arrive in order, and need no search.
	index := len(samples)
	if index > 0 && added.atMs <= samples.getNewestTimeMs() {
		index, _ = slices.BinarySearchFunc(samples, added, sample.compare)
	}
	*target = slices.Insert(samples, index, added)
}

func (w *Window) evictStaleSeries() {
	type entry struct {
		key      seriesKey
		newestMs int64
	}
	entries := make([]entry, 0, len(w.series))
	for key, samples := range w.series {
		entries = append(entries, entry{key, samples.getNewestTimeMs()})
	}

	slices.SortFunc(entries, func(a, b entry) int {
		if a.newestMs != b.newestMs {
			return cmp.Compare(a.newestMs, b.newestMs)
		}
		return a.key.compare(b.key)
	})
	for _, stale := range entries[:MaxSeries/10] {
		delete(w.series, stale.key)
	}
}

// CountSeries returns the number of series, regardless of their age.
func (w *Window) CountSeries() int { return len(w.series) }

// Clone returns a deep copy of w.
func (w *Window) Clone() *Window {
	clone := NewWindow(w.size)
	for key, samples := range w.series {
		clone.series[key] = new(slices.Clone(*samples))
	}
	return clone
}

// Attempts iterates over the window's attempts, with only the fields that it retains. Adding them to any window has the
// same effect as adding the originals.
func (w *Window) Attempts() iter.Seq[Attempt] {
	return func(yield func(Attempt) bool) {
		for key, samples := range w.series {
			for _, s := range *samples {
				if !yield(s.toAttempt(key)) {
					return
				}
			}
		}
	}
}

func (s sample) toAttempt(key seriesKey) Attempt {
	outcome := Failed
	if s.isSuccess {
		outcome = OK
	}
	return Attempt{
		At:               time.UnixMilli(s.atMs).UTC(),
		Provider:         key.provider,
		Model:            key.model,
		Outcome:          outcome,
		Ms:               int(s.ms),
		FirstTokenMs:     int(s.firstTokenMs),
		CompletionTokens: int(s.completionTokens),
		CostUSD:          float64(s.nanoUSD) / 1e9,
	}
}
