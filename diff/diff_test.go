package diff_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

var excessDigitsPattern = regexp.MustCompile(`(\.\d{9})\d+`)

var update = flag.Bool("update", false, "rewrite the golden files")

func newScore(model, metric string, value float64, higherIsBetter bool) scorecard.Score {
	return scorecard.Score{Model: model, Task: "translate", Metric: metric, Language: "yo", Value: value,
		HigherIsBetter: higherIsBetter, N: 100}
}

// parseTrials parses cases such as "id:pf", with one letter for each trial: pass, fail, unmeasured or scores only.
// "id:pf*3" is three such cases, and "id:pf#x" has the digest x.
func parseTrials(model, list string) (cases []scorecard.Case) {
	verdicts := map[rune]scorecard.Verdict{'p': scorecard.Pass, 'f': scorecard.Fail, 'u': scorecard.Unmeasured}
	for entry := range strings.FieldsSeq(list) {
		entry, digest, _ := strings.Cut(entry, "#")
		entry, repeatCount, isRepeated := strings.Cut(entry, "*")
		id, letters, _ := strings.Cut(entry, ":")
		caseCount, _ := strconv.Atoi(repeatCount)
		for number := range max(1, caseCount) {
			for i, letter := range letters {
				trial := scorecard.Case{Model: model, Task: "code", ID: id, Trial: i, Verdict: verdicts[letter], Digest: digest}
				if isRepeated {
					trial.ID += strconv.Itoa(number)
				}
				if letter == 's' {
					trial.Scores = scorecard.CaseScores{{Metric: "f1", Value: 1}}
				}
				cases = append(cases, trial)
			}
		}
	}
	return cases
}

func deriveScorecard(cases []scorecard.Case) *scorecard.Scorecard {
	return &scorecard.Scorecard{Cases: cases, Scores: scorecard.DeriveScores(cases, schema.Date{})}
}

func parseScorecard(model, list string) *scorecard.Scorecard {
	return deriveScorecard(parseTrials(model, list))
}

func newCandidates(models ...string) *candidates.Candidates {
	document := &candidates.Candidates{}
	for _, model := range models {
		words := strings.Fields(model)
		document.Models = append(document.Models, candidates.Model{Provider: words[0], ID: words[1], Roles: words[2:]})
	}
	return document
}

func TestWrite_ReportsMatchGoldenFiles(t *testing.T) {
	tenth := 0.1
	for name, report := range map[string]interface{ WriteText(io.Writer) error }{
		"scores": diff.CompareScorecards(
			&scorecard.Scorecard{Scores: []scorecard.Score{
				newScore("a", "chrf++", 40, true), newScore("a", "wer", 0.25, false), newScore("b", "chrf++", 0.3, true),
				newScore("b", "style", 1, true), newScore("gone", "chrf++", 20, true),
			}},
			&scorecard.Scorecard{Scores: []scorecard.Score{
				newScore("new\u202e", "chrf++", 50, true), newScore("A", "chrf++", 42.5, true), newScore("a", "wer", 0.5, false),
				newScore("b", "chrf++", tenth+0.2, true), newScore("b", "style", 2, false),
			}}),
		"cases": diff.CompareScorecards(
			parseScorecard("old", "steady:pp broke:pp fixed:ff flaky:pp settled:pf outage:pp removed:f ungraded:p scored:s back:u"),
			parseScorecard("new", "steady:pu broke:fu fixed:pp flaky:pf settled:pp outage:uu added:f ungraded:s scored:s back:p")),
		"regressed": diff.CompareScorecards(parseScorecard("m", "steady:ppp*20 slip:ppp*5 dead:ppp*2"),
			parseScorecard("m", "steady:ppp*20 slip:pfp*5 dead:fff*2")),
		"pass":  diff.CompareScorecards(parseScorecard("m", "steady:p*99 a:f"), parseScorecard("m", "steady:p*99 a:p")),
		"empty": diff.CompareScorecards(&scorecard.Scorecard{}, &scorecard.Scorecard{}),
		"candidates": diff.CompareCandidates(
			newCandidates("openrouter same paid fallback", "openrouter moved paid", "openrouter promoted"),
			newCandidates("OpenRouter Same fallback paid paid", "local moved fallback", "openrouter promoted free:fast paid")),
		"same-candidates": diff.CompareCandidates(newCandidates("local a"), newCandidates("local a")),
	} {
		t.Run(name, func(t *testing.T) {
			var text, encoded bytes.Buffer
			if err := report.WriteText(&text); err != nil {
				t.Fatal(err)
			}
			if err := schema.WriteJSON(&encoded, report); err != nil {
				t.Fatal(err)
			}
			assertGolden(t, name+".txt", text.Bytes())
			assertGolden(t, name+".json", encoded.Bytes())
			if comparison, isComparison := report.(diff.Comparison); isComparison {
				assertGolden(t, name+".md", []byte(renderReport(t, comparison, diff.Markdown)))
				assertGolden(t, name+".xml", []byte(renderReport(t, comparison, diff.JUnit)))
			}
			decoded := reflect.New(reflect.TypeOf(report))
			if err := json.Unmarshal(encoded.Bytes(), decoded.Interface()); err != nil {
				t.Fatal(err)
			}
			if difference := cmp.Diff(report, decoded.Elem().Interface()); difference != "" {
				t.Errorf("JSON round trip differs (-original +decoded):\n%s", difference)
			}
		})
	}
}

func renderReport(t *testing.T, comparison diff.Comparison, format diff.Format) string {
	t.Helper()
	var out strings.Builder
	if err := comparison.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func assertGolden(t *testing.T, name string, actual []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, actual, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expected, err := os.ReadFile(path)
	// The last digits of a p-value depend on the CPU.
	truncateDigits := func(text []byte) string { return excessDigitsPattern.ReplaceAllString(string(text), "$1") }
	if difference := cmp.Diff(truncateDigits(expected), truncateDigits(actual)); err != nil || difference != "" {
		t.Errorf("golden file %s: read error = %v, content differs (-expected +actual):\n%s", name, err, difference)
	}
}

func TestCompareScorecards_OverflowingDeltaIsClamped(t *testing.T) {
	buildSide := func(value float64) *scorecard.Scorecard {
		return &scorecard.Scorecard{Scores: []scorecard.Score{newScore("a", "m", value, true)}}
	}
	if row := diff.CompareScorecards(buildSide(math.MaxFloat64),
		buildSide(-math.MaxFloat64)).Scores[0]; row.Delta != -math.MaxFloat64 || row.Change != diff.Worse {
		t.Errorf("score = %+v, expected Delta -MaxFloat64 and Change worse", row)
	}
}

func TestCompareScorecards_SwappedSidesReturnInverseChanges(t *testing.T) {
	side := rapid.Custom(func(t *rapid.T) *scorecard.Scorecard {
		return parseScorecard("m", strings.Join(rapid.SliceOf(rapid.StringMatching(`[a-f]:[pfu]{1,2}`)).Draw(t, "cases"), " "))
	})
	countChanges := func(c diff.Comparison, change diff.Change) (n int) {
		for _, row := range c.Scores {
			if row.Change == change {
				n++
			}
		}
		return n
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b := side.Draw(t, "a"), side.Draw(t, "b")
		forward, reverse := diff.CompareScorecards(a, b), diff.CompareScorecards(b, a)
		actual := [...]int{countChanges(forward, diff.Worse), len(forward.MissingScores), len(forward.Cases.Broke),
			len(forward.Cases.Missing), len(forward.Cases.Flaky)}
		expected := [...]int{countChanges(reverse, diff.Better), len(reverse.AddedScores), len(reverse.Cases.Fixed),
			len(reverse.Cases.Added), len(reverse.Cases.Flaky)}
		if actual != expected {
			t.Fatalf("change counts = %v, but the inverse counts with swapped sides = %v", actual, expected)
		}
	})
}

func BenchmarkScorecards(b *testing.B) {
	for _, cases := range []int{10000, 100000} {
		b.Run(fmt.Sprint("cases=", cases), func(b *testing.B) {
			var list strings.Builder
			for i := range cases {
				fmt.Fprintf(&list, "case-%d:%s ", i, [...]string{"ppppp", "ppppp", "ppppp", "fffff", "ppfpp"}[i%5])
			}
			baseline, candidate := parseScorecard("m", list.String()), parseScorecard("m", list.String())
			for b.Loop() {
				diff.CompareScorecards(baseline, candidate)
			}
		})
	}
}
