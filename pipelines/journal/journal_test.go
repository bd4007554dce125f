package journal_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/journal"
)

func openJournal(t *testing.T, content string) *journal.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "1.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := journal.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func TestLoad_TruncatesIncompleteLastLine(t *testing.T) {
	file := openJournal(t, `{"case": "a", "trial": 1}`+"\n"+`{"case": "b", "answer": "`+strings.Repeat("long ", 100))
	expected := []pipelines.Trial{
		{Case: "a", Number: 1},
		{Case: "b", Number: 1, Answer: new("two\nlines")},
		{Case: "c", Number: 1, Answer: new("")},
	}
	for count := 1; count <= len(expected); count++ {
		actual, err := file.Load(t.Context())
		if difference := cmp.Diff(expected[:count], actual); err != nil || difference != "" {
			t.Fatalf("Load() error = %v, trials (-expected +actual):\n%s", err, difference)
		}
		if err := file.Append(t.Context(), expected[count:min(count+1, len(expected))]); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLoad_CorruptLineReturnsLineNumber(t *testing.T) {
	_, err := openJournal(t, "{}\ncorrupt\n{}\n").Load(t.Context())
	if err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf(`Load() error = %v, expected it to contain "line 2"`, err)
	}
}
