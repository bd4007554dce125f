// Package intern assigns consecutive indexes to keys in insertion order.
package intern

// Interner maps keys to their indexes. The trials of a run are ordered either by case or by round, so a lookup
// usually finds the previous key or its successor. Find tests those two before the map, which in a large run would
// cause a CPU cache miss on every lookup. The zero value is empty and ready to use.
type Interner[K comparable] struct {
	keys      []K
	indexes   map[K]int32
	lastIndex int
}

// Find returns the index of key, if it has been added.
func (n *Interner[K]) Find(key K) (index int, found bool) {
	for index := n.lastIndex; index < min(n.lastIndex+2, len(n.keys)); index++ {
		if n.keys[index] == key {
			n.lastIndex = index
			return index, true
		}
	}

	stored, found := n.indexes[key]
	if found {
		n.lastIndex = int(stored)
	}
	return int(stored), found
}

// Add assigns the next index, starting at 0, to a new key.
func (n *Interner[K]) Add(key K) (index int) {
	if n.indexes == nil {
		n.indexes = map[K]int32{}
	}
	n.lastIndex = len(n.keys)
	n.keys = AppendDoubling(n.keys, key)
	n.indexes[key] = int32(n.lastIndex)
	return n.lastIndex
}

// GetKey returns the key at index.
func (n *Interner[K]) GetKey(index int) K { return n.keys[index] }

// AppendDoubling appends item, and doubles the capacity of a full slice. The built-in append grows a long slice by
// only 25%, which copies each item about five times.
func AppendDoubling[T any](items []T, item T) []T {
	if len(items) == cap(items) {
		items = append(make([]T, 0, 2*len(items)+1), items...)
	}
	return append(items, item)
}
