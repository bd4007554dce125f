package judge_test

import (
	"os"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/pipelines/judge"
)

// Each line of testdata/digests.txt is a digest from the released code and its judge. Never change a line: a
// different digest makes every stored baseline that uses the judge not_comparable.
func TestDigest_MatchesReleasedValues(t *testing.T) {
	content, err := os.ReadFile("testdata/digests.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		expected, document, _ := strings.Cut(line, " ")
		definition, err := judge.Parse([]byte(document))
		if err != nil {
			t.Fatalf("Parse(%s): %v", document, err)
		}
		if actual := definition.Digest; actual != expected {
			t.Errorf("digest of %s = %s, expected %s", document, actual, expected)
		}
	}
}
