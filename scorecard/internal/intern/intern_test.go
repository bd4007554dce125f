package intern_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

func TestInterner_IndexIsOrderOfFirstAppearance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var keys intern.Interner[int]
		var uniqueKeys []int
		for _, key := range rapid.SliceOf(rapid.IntRange(0, 6)).Draw(t, "keys") {
			index, found := keys.Find(key)
			if !found {
				index = keys.Add(key)
				uniqueKeys = append(uniqueKeys, key)
			}
			if expected := slices.Index(uniqueKeys, key); index != expected || keys.GetKey(index) != key {
				t.Fatalf("key %d has index %d, expected %d", key, index, expected)
			}
		}
	})
}
