package api

import (
	"testing"

	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// The expected values were produced by the first release. Routers keep an ETag across a registry upgrade.
func TestFeedETag_MatchesReleasedValues(t *testing.T) {
	missing := &documents.Resolution{}
	live := &documents.Resolution{Record: store.Record{ID: "sc_e6dd0ec34095120c2f29"}}
	for _, test := range []struct {
		names       []string
		resolutions []*documents.Resolution
		expected    string
	}{
		{[]string{"s", "s@production"}, []*documents.Resolution{missing, missing}, `"947bc443e340bb3f4578922e"`},
		{[]string{"lodestone-live", "absent"}, []*documents.Resolution{live, missing}, `"2fd277bd42aebde383382da7"`},
	} {
		if actual := computeFeedETag(test.names, test.resolutions); actual != test.expected {
			t.Errorf("ETag of %v: actual %s, expected %s", test.names, actual, test.expected)
		}
	}
}
