// Package runfiles writes a generated evaluation run in every format that evalctl reads, for tests and benchmarks.
package runfiles

import (
	"archive/zip"
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// TrialsPerCase is the number of trials of each case.
const TrialsPerCase = 5

// Run is one run of a suite whose cases are 60% always passing, 20% flaky and 20% always failing.
type Run struct {
	Cases int
	Seed  uint64
}

// Format is one tool's file format.
type Format struct {
	Name string
	// files are written to one directory, and the first is the one to import.
	files []file
}

type file struct {
	name  string
	write func(Run, io.Writer) error
}

// Formats has a format for each importer, and two for scorecards.
var Formats = []Format{
	{"scorecard", []file{{"scorecard.json", newListWriter(scorecardStart, ", ", "]}", trial.formatVerdictCase)}}},
	{"scorecard-scores-digests", []file{{"scorecard.json", newListWriter(scorecardStart, ", ", "]}", trial.formatFullCase)}}},
	{"csv", []file{{"cases.csv", newListWriter("model,task,id,trial,passed,f1\n", "\n", "\n", trial.formatCSVRow)}}},
	{"jsonl", []file{{"cases.jsonl", newListWriter("", "\n", "\n", trial.formatJSONRow)}}},
	{"promptfoo", []file{{"output.json", newListWriter(promptfooStart, ",", "]}}", trial.formatPromptfooRow)}}},
	{"inspect-json", []file{{"log.json", Run.writeInspectJSON}}},
	{"inspect-eval", []file{{"log.eval", Run.writeInspectArchive}}},
	{"lm-eval", []file{
		{"results_2026-01-01T00-00-00.json", Run.writeLMEvalResults},
		{"samples_sums_2026-01-01T00-00-00.jsonl", newListWriter("", "\n", "\n", trial.formatLMEvalSample)},
	}},
}

// FindFormat returns the entry of Formats with the given name, and panics if there is none.
func FindFormat(name string) Format {
	return Formats[slices.IndexFunc(Formats, func(f Format) bool { return f.Name == name })]
}

// GetPath returns the path of the file to import, among those that Write creates in dir.
func (f Format) GetPath(dir string) string { return filepath.Join(dir, f.files[0].name) }

// Write saves the run in dir, and returns GetPath(dir).
func (f Format) Write(dir string, run Run) (string, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	for _, runFile := range f.files {
		created, err := os.Create(filepath.Join(dir, runFile.name))
		if err != nil {
			return "", err
		}
		out := bufio.NewWriterSize(created, 1<<16)
		if err := errors.Join(runFile.write(run, out), out.Flush(), created.Close()); err != nil {
			return "", err
		}
	}
	return f.GetPath(dir), nil
}

type trial struct {
	id, number int
	// passed is 1 or 0.
	passed int
	f1     float64
}

// generateTrials yields the run's trials ordered by trial index and then by case, as Inspect does. That order is the
// slower one to import.
func (r Run) generateTrials() iter.Seq[trial] {
	return func(yield func(trial) bool) {
		random := rand.New(rand.NewPCG(r.Seed, 0))
		for i := range r.Cases * TrialsPerCase {
			t := trial{id: i % r.Cases, number: i/r.Cases + 1, f1: random.Float64()}
			if random.Float64() < [...]float64{1, 1, 1, 0, 0.6}[t.id%5] {
				t.passed = 1
			}
			if !yield(t) {
				return
			}
		}
	}
}

// ComputePassRates returns the pass rate for each trial index, and the overall pass rate.
func (r Run) ComputePassRates() (rounds [TrialsPerCase]float64, all float64) {
	for t := range r.generateTrials() {
		rounds[t.number-1] += float64(t.passed) / float64(r.Cases)
		all += float64(t.passed) / float64(r.Cases*TrialsPerCase)
	}
	return rounds, all
}

func newListWriter(start, separator, end string, formatRow func(trial) string) func(Run, io.Writer) error {
	return func(r Run, w io.Writer) error {
		prefix := start
		for t := range r.generateTrials() {
			fmt.Fprint(w, prefix, formatRow(t))
			prefix = separator
		}
		_, err := io.WriteString(w, end)
		return err
	}
}

const promptfooStart = `{"evalId":"e","results":{"version":3,"results":[`

const scorecardStart = `{"schema": "model-scorecard/1", "source": "speed", "generatedAt": "2026-01-01", "scores": [], "cases": [`

func (t trial) formatVerdictCase() string {
	verdict := [...]string{"fail", "pass"}[t.passed]
	return fmt.Sprintf(`{"model": "acme/large", "task": "sums", "id": "case-%d", "trial": %d, "verdict": %q}`, t.id, t.number, verdict)
}

func (t trial) formatFullCase() string {
	prefix := strings.TrimSuffix(t.formatVerdictCase(), "}")
	digest := sha256.Sum256([]byte(strconv.Itoa(t.id)))
	return fmt.Sprintf(`%s, "scores": {"f1": %.6f}, "digest": "sha256:%x"}`, prefix, t.f1, digest)
}

func (t trial) formatCSVRow() string {
	return fmt.Sprintf("acme/large,sums,case-%d,%d,%t,%.6f", t.id, t.number, t.passed == 1, t.f1)
}

func (t trial) formatJSONRow() string {
	return fmt.Sprintf(`{"model":"acme/large","task":"sums","id":"case-%d","trial":%d,"passed":%t,"f1":%.6f}`,
		t.id, t.number, t.passed == 1, t.f1)
}

func (t trial) formatPromptfooRow() string {
	return fmt.Sprintf(`{"gradingResult":{"pass":%[3]t,"score":%[4]d,"reason":"All assertions passed"},"latencyMs":12,"namedScores":{},`+
		`"prompt":{"raw":"What is %[1]d and %[1]d?","label":"What is {{a}} and {{a}}?"},"promptIdx":0,"provider":{"id":"acme/large","label":""},`+
		`"response":{"output":"%[2]d","cached":false},"score":%[4]d,"success":%[3]t,`+
		`"testCase":{"vars":{"a":%[1]d},"assert":[{"type":"equals","value":"%[2]d"}]},"vars":{"a":%[1]d},"failureReason":0}`,
		t.id, 2*t.id, t.passed == 1, t.passed)
}

func (t trial) formatInspectSample() string {
	return fmt.Sprintf(`{"id":%d,"epoch":%d,"input":"What is %[1]d and %[1]d? Give only the number.","target":"%[3]d",`+
		`"metadata":{},"scores":{"match":{"value":"%c","answer":"%[3]d"}},`+
		`"model_usage":{"acme/large":{"input_tokens":20,"output_tokens":2}},"total_time":1.5}`,
		t.id, t.number, 2*t.id, "IC"[t.passed])
}

// formatInspectHeader returns the JSON header of an Inspect log, without its closing brace.
func (r Run) formatInspectHeader() string {
	_, accuracy := r.ComputePassRates()
	return fmt.Sprintf(`{"status":"success","eval":{"task":"sums","model":"acme/large","config":{"epochs":%d}},`+
		`"results":{"completed_samples":%d,`+
		`"scores":[{"name":"match","scorer":"match","metrics":{"accuracy":{"value":%v}}}]}`, TrialsPerCase, r.Cases*TrialsPerCase, accuracy)
}

func (r Run) writeInspectJSON(w io.Writer) error {
	return newListWriter(r.formatInspectHeader()+`,"samples":[`, ",", "]}", trial.formatInspectSample)(r, w)
}

// writeInspectArchive writes the run to w as an Inspect zip archive. The samples are uncompressed, which is faster to
// write. The importer opens only the first sample.
func (r Run) writeInspectArchive(w io.Writer) error {
	archive := zip.NewWriter(w)
	for t := range r.generateTrials() {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprintf("samples/%d_epoch_%d.json", t.id, t.number)})
		if err != nil {
			return err
		}
		fmt.Fprint(member, t.formatInspectSample())
	}
	summaries, err := archive.Create("summaries.json")
	if err != nil {
		return err
	}
	if err := newListWriter("[", ",", "]", trial.formatInspectSample)(r, summaries); err != nil {
		return err
	}
	header, err := archive.Create("header.json")
	if err != nil {
		return err
	}
	fmt.Fprint(header, r.formatInspectHeader()+"}")
	return archive.Close()
}

// formatLMEvalSample returns t as an lm-evaluation-harness sample. Each trial index is encoded as a filter, because that
// tool logs no repetitions.
func (t trial) formatLMEvalSample() string {
	return fmt.Sprintf(`{"doc_id":%d,"doc":{"question":"What is %[1]d and %[1]d?","answer":"%[2]d"},"target":"%[2]d",`+
		`"arguments":{"gen_args_0":{"arg_0":"Question: What is %[1]d and %[1]d?"}},`+
		`"resps":[["%[2]d"]],"filtered_resps":["%[2]d"],"filter":"f%d","metrics":["acc"],"acc":%d}`, t.id, 2*t.id, t.number, t.passed)
}

func (r Run) writeLMEvalResults(w io.Writer) error {
	rounds, _ := r.ComputePassRates()
	var scores []string
	for i, rate := range rounds {
		scores = append(scores, fmt.Sprintf(`"acc,f%d":%v`, i+1, rate))
	}
	_, err := fmt.Fprintf(w, `{"results":{"sums":{%s}},"versions":{},"n-samples":{"sums":{"effective":%d}}}`,
		strings.Join(scores, ","), r.Cases)
	return err
}
