package importer_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer"
)

var now = time.Date(2026, 11, 10, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseOptions(arguments string) importer.Options {
	options := importer.Options{Now: now}
	flags := pflag.NewFlagSet("", pflag.PanicOnError)
	options.AddFlags(flags)
	must(0, flags.Parse(strings.Fields(arguments)))
	return options
}

// assertRoundTrips fails unless card is valid, and encodes to the same bytes after it is parsed.
func assertRoundTrips(t *testing.T, card *scorecard.Scorecard) {
	t.Helper()
	written := must(schema.Marshal(card))
	if reparsed, err := scorecard.Parse(written, now); err != nil || !bytes.Equal(written, must(schema.Marshal(reparsed))) {
		t.Errorf("scorecard does not round-trip through Parse: error = %v", err)
	}
}

// summarizeScorecard returns one line for each score, and then one for each trial.
func summarizeScorecard(card *scorecard.Scorecard) (lines []string) {
	addLine := func(parts ...any) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(parts...)), " "))
	}
	for _, s := range card.Scores {
		stderr := ""
		if s.Stderr != nil {
			stderr = fmt.Sprint("±", *s.Stderr)
		}
		addLine(s.Model, s.Task, s.Metric, s.Language, s.Slice, fmt.Sprintf("%.6g", s.Value), stderr,
			map[bool]string{true: "up", false: "down"}[s.HigherIsBetter], s.N)
	}
	for _, c := range card.Cases {
		addLine("-", c.Model, c.ID, c.Trial, c.Verdict, strings.Trim(fmt.Sprint(c.Scores), "[]"))
	}
	return lines
}

// importCase is a file with either its expected summary, whose lines are joined with "; ", or part of its error.
type importCase struct {
	name, file, flags, expected, expectedNote, expectedError string
}

func runImportCases(t *testing.T, cases []importCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			result, err := importer.ImportBytes("file", []byte(c.file), parseOptions(c.flags))
			if c.expectedError != "" || err != nil {
				if err == nil || c.expectedError == "" || !strings.HasPrefix(err.Error(), "file: ") ||
					!strings.Contains(err.Error(), c.expectedError) {
					t.Fatalf("error = %v, expected it to contain %q", err, c.expectedError)
				}
				return
			}
			assertRoundTrips(t, result.Scorecard)
			if written := must(schema.Marshal(result.Scorecard)); bytes.Contains(written, []byte("SECRET")) {
				t.Errorf("scorecard contains a prompt or an answer: %s", written)
			}
			if diff := cmp.Diff(strings.Split(c.expected, "; "), summarizeScorecard(result.Scorecard)); diff != "" {
				t.Error(diff)
			}
			if !strings.Contains(strings.Join(result.Notes, "\n"), c.expectedNote) {
				t.Errorf("notes = %q, expected them to contain %q", result.Notes, c.expectedNote)
			}
		})
	}
}

func mustImport(file string) *scorecard.Scorecard {
	return must(importer.ImportBytes("file", []byte(file), parseOptions(""))).Scorecard
}

func buildZip(namesAndContents ...string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for i := 0; i < len(namesAndContents); i += 2 {
		fmt.Fprint(must(archive.Create(namesAndContents[i])), namesAndContents[i+1])
	}
	must(0, archive.Close())
	return file.String()
}
