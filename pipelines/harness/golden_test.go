package harness

import (
	"os"
	"strings"
	"testing"
)

// Each line of testdata/digests.txt is a digest from the released code and its harness. Never change a line: a
// different digest discards every journaled answer of the harness, and reports its manifests as drifted.
func TestDigest_MatchesReleasedValues(t *testing.T) {
	content, err := os.ReadFile("testdata/digests.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		expected, text, _ := strings.Cut(line, " ")
		definition, err := Parse([]byte(text), nil)
		if err != nil {
			t.Fatalf("Parse(%s): %v", text, err)
		}
		if actual := definition.Digest; actual != expected {
			t.Errorf("digest of %s = %s, expected %s", text, actual, expected)
		}
	}
}
