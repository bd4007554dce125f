package stats

import "strings"

const (
	maxLabelCacheBytes = 8 << 20
	// labelEntryOverheadBytes approximates the size of an Attempt and of its map entry.
	labelEntryOverheadBytes = 256
)

// labelCache interns validated label sets, keyed by their canonical encoding.
type labelCache struct {
	entries map[string]*Attempt
	// allocatedBytes is the total size of all entries ever added, of which evictedBytes are no longer in entries.
	allocatedBytes, evictedBytes int
	keyBuffer                    []byte
}

// internLabels returns the shared label set of a validated attempt. The result references none of a's strings.
func (c *labelCache) internLabels(a *Attempt) *Attempt {
	c.keyBuffer = a.appendLabels(c.keyBuffer[:0])
	if labels := c.entries[string(c.keyBuffer)]; labels != nil {
		return labels
	}

	if c.allocatedBytes-c.evictedBytes > maxLabelCacheBytes {
		c.entries = map[string]*Attempt{}
		c.evictedBytes = c.allocatedBytes
	}
	labels := cloneLabels(a)
	c.entries[string(c.keyBuffer)] = labels
	c.allocatedBytes += labelEntryOverheadBytes + 2*len(c.keyBuffer)
	return labels
}

func cloneLabels(a *Attempt) *Attempt {
	labels := new(Attempt)
	for i := range labelFields {
		switch field := &labelFields[i]; {
		case field.Type == IntegerField:
			*getAttemptField[int](labels, field) = *getAttemptField[int](a, field)
		case field.Type == BoolField:
			*getAttemptField[bool](labels, field) = *getAttemptField[bool](a, field)
		case field.enumValues != nil:
			// The parser stores an element of enumValues, which does not reference the input.
			*getAttemptField[string](labels, field) = *getAttemptField[string](a, field)
		default:
			*getAttemptField[string](labels, field) = strings.Clone(*getAttemptField[string](a, field))
		}
	}
	return labels
}
