package stats

import (
	"cmp"
	"slices"
)

type seriesKey struct{ provider, model string }

func (k seriesKey) compare(other seriesKey) int {
	return cmp.Or(cmp.Compare(k.provider, other.provider), cmp.Compare(k.model, other.model))
}

// series holds the samples of one provider and model, sorted by sample.compare. A Window has no empty series.
type series []sample

func (s series) getNewestTimeMs() int64 { return s[len(s)-1].atMs }

// sliceFromTime returns the samples whose time is at least startMs. The result may be empty.
func (s series) sliceFromTime(startMs int64) series {
	index, _ := slices.BinarySearchFunc(s, startMs, func(element sample, atMs int64) int {
		return cmp.Compare(element.atMs, atMs)
	})
	return s[index:]
}

// mergeSeries returns a new series with the newest size samples of a and b.
func mergeSeries(a, b series, size int) series {
	merged := slices.Concat(a, b)
	slices.SortFunc(merged, sample.compare)
	return merged[max(0, len(merged)-size):]
}

// sample is the part of an attempt that the live metrics use.
type sample struct {
	atMs             int64
	nanoUSD          int64
	ms, firstTokenMs uint32
	completionTokens uint32
	isSuccess        bool
}

// compare orders s and other by time. The order is total, so that a window's content does not depend on the order of arrival.
func (s sample) compare(other sample) int {
	if s.atMs != other.atMs {
		return cmp.Compare(s.atMs, other.atMs)
	}
	return cmp.Or(
		cmp.Compare(s.computeTieBreaker(), other.computeTieBreaker()),
		cmp.Compare(s.firstTokenMs, other.firstTokenMs),
		cmp.Compare(s.completionTokens, other.completionTokens),
		cmp.Compare(s.nanoUSD, other.nanoUSD),
	)
}

// computeTieBreaker returns a hash of s.ms and s.isSuccess that orders samples with equal times. Multiplication by an odd
// number is a bijection, and unlike sorting by ms or isSuccess, it does not bias the window towards slow or failed attempts.
func (s sample) computeTieBreaker() uint32 {
	const hashMultiplier = 2654435761
	value := 2 * s.ms
	if s.isSuccess {
		value++
	}
	return value * hashMultiplier
}
