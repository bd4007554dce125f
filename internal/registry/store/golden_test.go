package store

import (
	"encoding/json"
	"testing"
)

// The expected values in this file were produced by the first release.

func TestDocumentID_ChecksumMatchesReleasedIDs(t *testing.T) {
	scope := Scope{Tenant: "acme", Kind: Scorecards}
	for id, isDownsamplable := range map[string]bool{"sc_e6dd0ec34095120c2f29": true, "sc_74f157c673c96c46f817": false} {
		prefix := id[:len(id)-2*idChecksumBytes]
		if actual := appendChecksum(scope, prefix, isDownsamplable); actual != id {
			t.Errorf("id with checksum for isDownsamplable=%t: actual %s, expected %s", isDownsamplable, actual, id)
		}
	}
}

func TestRef_NotificationJSONMatchesReleasedFormat(t *testing.T) {
	const expected = `{"Tenant":"acme","Kind":"scorecards","ID":"sc_1","Source":"s","Version":2,"Label":"l"}`
	ref := Ref{Scope: Scope{Tenant: "acme", Kind: Scorecards}, ID: "sc_1", Source: "s", Version: 2, Label: "l"}
	actual, err := json.Marshal(ref)
	requireNoError(t, err)
	if string(actual) != expected {
		t.Errorf("ref JSON: actual %s, expected %s", actual, expected)
	}
}
