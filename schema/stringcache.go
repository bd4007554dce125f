package schema

import (
	"hash/maphash"
	"strings"
)

// stringCache is a direct-mapped cache of strings copied out of a document. Keys, models, tasks and case ids repeat
// from row to row, so each is copied and validated only once while it stays cached.
type stringCache [256]cachedString

type cachedString struct {
	text string
	// validName is the trimmed text. It is empty until text has passed ValidateName.
	validName string
}

var stringCacheSeed = maphash.MakeSeed()

// internString returns the entry for text, and evicts a colliding entry. The next call may overwrite the result.
func (c *stringCache) internString(text string) *cachedString {
	entry := &c[maphash.String(stringCacheSeed, text)%uint64(len(c))]
	if entry.text != text {
		*entry = cachedString{text: strings.Clone(text)}
	}
	return entry
}
