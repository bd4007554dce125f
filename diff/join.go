package diff

// pair is one item on both sides. A side that lacks the item is nil.
type pair[T any] struct {
	baseline, candidate *T
}

// joinByKey is a full outer join of two lists with unique keys. It returns the baseline's items in order, and then the
// items that only the candidate has.
func joinByKey[T any, K comparable](baseline, candidate []T, getKey func(T) K) []pair[T] {
	pairs := make([]pair[T], len(baseline))

	// The lists usually have the same order, and their common prefix needs no map.
	prefixLength := 0
	for prefixLength < min(len(baseline), len(candidate)) && getKey(baseline[prefixLength]) == getKey(candidate[prefixLength]) {
		pairs[prefixLength] = pair[T]{&baseline[prefixLength], &candidate[prefixLength]}
		prefixLength++
	}

	baselineIndexes := make(map[K]int, len(baseline)-prefixLength)
	for i := prefixLength; i < len(baseline); i++ {
		pairs[i].baseline = &baseline[i]
		baselineIndexes[getKey(baseline[i])] = i
	}
	for i := prefixLength; i < len(candidate); i++ {
		if index, found := baselineIndexes[getKey(candidate[i])]; found {
			pairs[index].candidate = &candidate[i]
		} else {
			pairs = append(pairs, pair[T]{candidate: &candidate[i]})
		}
	}
	return pairs
}
