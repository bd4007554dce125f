package importer_test

import (
	"cmp"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer"
)

// recordedFile is an imported file, with its section of the EXPECTED.md in its directory.
type recordedFile struct {
	*testing.T
	importer.Result
	description    string
	assertionCount int
}

var verifiers = map[string]func(*recordedFile){
	"inspect": (*recordedFile).verifyInspect, "lm-eval": (*recordedFile).verifyLMEval,
	"promptfoo": (*recordedFile).verifyPromptfoo, "leaderboard": (*recordedFile).verifyLeaderboard,
}

// expectedErrors maps a phrase in a file's EXPECTED.md section to part of the file's import error.
var expectedErrors = map[string]string{"status cancelled": "cancelled", "no scores recorded": "no scores",
	"Infinity": "no finite score"}

func TestImportFile_RecordedFilesMatchExpectedValues(t *testing.T) {
	if testing.Short() {
		t.Skip("imports every recorded file")
	}
	root := testkit.GetSharedDataPath(t, "evals")
	files := 0
	must(0, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || regexp.MustCompile(`(EXPECTED.md|SOURCES.txt|/LICENSES/.*)$`).MatchString(path) {
			return err
		}
		files++
		t.Run(path, func(t *testing.T) {
			tool, name, _ := strings.Cut(path, "/")
			_, description, found := strings.Cut(string(testkit.ReadSharedData(t, "evals", tool, "EXPECTED.md")),
				"\n### "+name+"\n")
			if !found || verifiers[tool] == nil {
				t.Fatal("file has no section in EXPECTED.md, or its tool has no verifier")
			}
			description, _, _ = strings.Cut(description, "\n### ")
			result, err := importer.ImportFile(filepath.Join(root, path), parseOptions(""))
			for marker, reason := range expectedErrors {
				if strings.Contains(description, marker) {
					if err == nil || !strings.Contains(err.Error(), reason) {
						t.Fatalf("error = %v, expected it to contain %q", err, reason)
					}
					return
				}
			}
			if err != nil {
				t.Fatal(err)
			}
			assertRoundTrips(t, result.Scorecard)
			file := &recordedFile{T: t, Result: result, description: description}
			verifiers[tool](file)
			if file.assertionCount == 0 {
				t.Fatal("the verifier made no assertion about this file")
			}
		})
		return nil
	}))
	if files == 0 {
		t.Fatal("found 0 recorded result files in testdata, expected at least 1")
	}
}

func (r *recordedFile) findMatches(pattern string) [][]string {
	return regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(r.description, -1)
}

func (r *recordedFile) findFirstMatch(pattern string) string {
	if found := r.findMatches(pattern); found != nil {
		return found[0][1]
	}
	return ""
}

// parseTableRows returns the rows of the section's Markdown table, without its header.
func (r *recordedFile) parseTableRows() (rows [][]string) {
	for _, line := range r.findMatches(`^\| (.*) \|$`) {
		rows = append(rows, strings.Split(line[1], " | "))
	}
	return rows[min(1, len(rows)):]
}

func parseNumber(text string) float64 { return must(strconv.ParseFloat(text, 64)) }

func (r *recordedFile) assertEqual(name string, actual, expected any) {
	r.Helper()
	r.assertionCount++
	if value, isFloat := actual.(float64); isFloat && math.Abs(value-expected.(float64)) < 1e-12 {
		return
	}
	if actual != expected {
		r.Errorf("%s = %v, expected %v", name, actual, expected)
	}
}

func (r *recordedFile) assertScore(model, task, metric, slice, value, stderr string) scorecard.Score {
	r.Helper()
	expected := scorecard.Score{Model: model, Task: task, Metric: metric, Slice: slice}.Key()
	index := slices.IndexFunc(r.Scorecard.Scores, func(score scorecard.Score) bool { return score.Key() == expected })
	if index < 0 {
		r.Fatalf("scorecard has no score with key %v", expected)
	}
	score := r.Scorecard.Scores[index]
	r.assertEqual(metric, score.Value, parseNumber(value))
	if expected, err := strconv.ParseFloat(stderr, 64); err == nil && score.Stderr != nil {
		r.assertEqual("stderr", *score.Stderr, expected)
	} else {
		r.assertEqual("has a stderr", score.Stderr != nil, err == nil)
	}
	return score
}

// countTrials counts the trials that have verdict, of model or, if that is "", of all models.
func (r *recordedFile) countTrials(model string, verdict scorecard.Verdict) (trials float64) {
	for _, trial := range r.Scorecard.Cases {
		if trial.Verdict == verdict && cmp.Or(model, trial.Model) == trial.Model {
			trials++
		}
	}
	return trials
}

func (r *recordedFile) verifyInspect() {
	line := r.findMatches(`^- (\w+): accuracy=([\d.]+), stderr=([\d.]+)`)[0]
	score := r.assertScore(r.findFirstMatch("^model `(.*?)`"), r.findFirstMatch("task `(.*?)`"), "accuracy", line[1],
		line[2], line[3])
	r.assertEqual("n", float64(score.N), parseNumber(cmp.Or(r.findFirstMatch(`scored_samples (\d+)`),
		strconv.Itoa(len(scorecard.GroupByCase(r.Scorecard.Cases))))))
	r.assertEqual("trials", float64(len(r.Scorecard.Cases)), parseNumber(r.findFirstMatch(`sample records (\d+)`)))
	r.assertEqual("passes", r.countTrials("", scorecard.Pass), parseNumber(cmp.Or(r.findFirstMatch(`"C" x(\d+)`), "0")))
	r.assertEqual("failures", r.countTrials("", scorecard.Fail), parseNumber(cmp.Or(r.findFirstMatch(`"I" x(\d+)`), "0")))
}

func (r *recordedFile) verifyLMEval() {
	// If model_name contains the model's arguments, only the value of "pretrained" is imported.
	model := cmp.Or(r.findFirstMatch("^model `.*pretrained'?[=:] ?'?([^,']+)"), r.findFirstMatch("^model `(.*?)`"))
	for _, row := range r.parseTableRows() {
		metric, filter, _ := strings.Cut(row[1], ",")
		score := r.assertScore(model, row[0], metric, strings.TrimSuffix(filter, "none"), row[2], row[3])
		r.assertEqual("n", strconv.Itoa(score.N), strings.Replace(row[4], "absent", "0", 1))
		r.assertEqual("direction", score.HigherIsBetter, row[5] == "True" || row[5] == "absent" && metric != "ppl")
	}
	if entries := r.findFirstMatch(`(\d+) entries`); entries != "" {
		tasks := map[string]bool{}
		for _, score := range r.Scorecard.Scores {
			tasks[score.Task] = true
		}
		r.assertEqual("tasks and groups", float64(len(tasks)+len(r.findMatches(`groups \['`))), parseNumber(entries))
	}
	for _, line := range r.findMatches(`^- (\w+): \[(.*)\]`) {
		values := strings.Split(line[2], ", ")
		if len(values) < r.Scorecard.Scores[0].N {
			r.assertEqual("cases of an incomplete samples file", len(r.Scorecard.Cases), 0)
			r.assertEqual("has a note on the sample count",
				strings.Contains(strings.Join(r.Notes, ""), "contains "+strconv.Itoa(len(values))+" samples"), true)
			continue
		}
		r.assertEqual("cases", len(r.Scorecard.Cases), len(values))
		for i, trial := range r.Scorecard.Cases {
			index := slices.IndexFunc(trial.Scores, func(score scorecard.CaseScore) bool { return score.Metric == line[1] })
			r.assertEqual(line[1], trial.Scores[index].Value, parseNumber(values[i]))
		}
	}
}

func (r *recordedFile) verifyPromptfoo() {
	if totals := r.findMatches(`errors (\d+)/(\d+)`); totals != nil {
		r.assertEqual("passes", r.countTrials("", scorecard.Pass), parseNumber(totals[0][1]))
		r.assertEqual("failures", r.countTrials("", scorecard.Fail), parseNumber(totals[0][2]))
		r.assertEqual("rows", float64(len(r.Scorecard.Cases)), parseNumber(r.findFirstMatch(`rows (\d+)`)))
	}
	rows := r.parseTableRows()
	prompts := map[string]int{}
	for _, row := range rows {
		prompts[row[1]]++
	}
	seen := map[string]int{}
	for _, row := range rows {
		model := row[1]
		n := parseNumber(row[2]) + parseNumber(row[3])
		seen[model]++
		if prompts[model] > 1 {
			model += " #" + strconv.Itoa(seen[model])
		}
		formatMean := func(sum string) string { return strconv.FormatFloat(parseNumber(sum)/n, 'g', -1, 64) }
		r.assertEqual("n", float64(r.assertScore(model, "default", "pass_rate", "", formatMean(row[2]), "").N), n)
		r.assertScore(model, "default", "score", "", formatMean(row[5]), "")
	}
}

func (r *recordedFile) verifyLeaderboard() {
	for _, row := range r.parseTableRows() {
		r.assertEqual("n", float64(r.assertScore(row[0], "default", "win_rate", "", row[1], row[2]).N), parseNumber(row[3]))
	}
	if sums := r.findFirstMatch(`computed here\): (.*)`); sums != "" {
		for entry := range strings.SplitSeq(sums, "; ") {
			separator := strings.LastIndexByte(entry, ' ')
			r.assertEqual(entry, r.countTrials(entry[:separator], scorecard.Pass), parseNumber(entry[separator+1:]))
		}
		for _, score := range r.Scorecard.Scores {
			r.assertEqual("cases", score.N, 15)
		}
	}
}

func TestImportFile_RecordedCaseDigestsAreStableAcrossRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("imports large recorded files")
	}
	for _, pattern := range []string{"inspect/*/*popularity_*.eval", "inspect/old/log_formats.*",
		"inspect/json-arc-pair/*", "promptfoo/v3-multiplication/*"} {
		digests := map[string]string{}
		shared := 0
		for _, path := range must(filepath.Glob(testkit.GetSharedDataPath(t, "evals", pattern))) {
			result, err := importer.ImportFile(path, parseOptions(""))
			if err != nil {
				continue
			}
			for _, trial := range result.Scorecard.Cases {
				if before, seen := digests[trial.ID]; seen && before != trial.Digest {
					t.Fatalf("%s: case %s has a different digest than in an earlier file", path, trial.ID)
				} else if seen {
					shared++
				}
				digests[trial.ID] = trial.Digest
			}
		}
		if shared == 0 {
			t.Errorf("%s: no case occurs in two files", pattern)
		}
	}
}
