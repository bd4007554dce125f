package journal_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/evalloop/evalloop/pipelines/journal"
)

// releasedJournal is in the released format: one trial with every field, and one with only the required fields.
const releasedJournal = `{"case":"<é>&","trial":2,"asked":"a/b/c","traceId":"tr-1","answer":"<a> &\n\u2028",` +
	`"grades":[{"judge":"wer","seal":"d/e","score":0.5,"verdict":"fail","reason":"r","counts":[1,2]}],` +
	`"verdict":"unmeasured","error":"e","costUsd":1e-7,"unconfirmedUsd":0.25,"ms":12}` + "\n" +
	`{"case":"b","trial":1,"asked":""}` + "\n"

func TestFile_ReleasedFormatRoundTrips(t *testing.T) {
	path := filepath.Join(t.TempDir(), "1.jsonl")
	if err := os.WriteFile(path, []byte(releasedJournal), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := journal.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()

	trials, err := file.Load(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := file.Append(t.Context(), trials); err != nil {
		t.Fatal(err)
	}
	actual, err := os.ReadFile(path)
	if expected := releasedJournal + releasedJournal; err != nil || string(actual) != expected {
		t.Errorf("journal = %s, error %v; expected %s", actual, err, expected)
	}
}
