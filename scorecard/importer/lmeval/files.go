package lmeval

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
)

// timestampSuffixPattern matches the timestamp in a file name, which is the only link between the files of one run.
var timestampSuffixPattern = regexp.MustCompile(`_\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?(\.jsonl?)$`)

func extractTimestampSuffix(path string) string {
	return strings.TrimSuffix(timestampSuffixPattern.FindString(path), filepath.Ext(path))
}

// findSamplesFile returns the path of task's samples file next to resultsPath, or "" if there is none.
func findSamplesFile(resultsPath, task string) string {
	suffix := extractTimestampSuffix(resultsPath)
	if suffix == "" || strings.ContainsAny(task, `/\`) {
		return ""
	}
	path := filepath.Join(filepath.Dir(resultsPath), "samples_"+task+suffix+".jsonl")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

// SamplesFormat implements importer.Format for samples_TASK_TIME.jsonl, by redirecting to the run's results file.
type SamplesFormat struct{}

// NewSamplesFormat returns a SamplesFormat for one import.
func NewSamplesFormat(builder.Options) SamplesFormat { return SamplesFormat{} }

// Name returns the value of Result.Format.
func (SamplesFormat) Name() string { return Name }

// Detect accepts JSON Lines whose first row is a sample.
func (SamplesFormat) Detect(file *input.File) bool {
	return file.Outline.HasMember("doc_id") && file.Outline.HasMember("filtered_resps")
}

// Import returns an *input.RedirectError if exactly one JSON file in the same directory has the file's timestamp.
func (SamplesFormat) Import(file *input.File) (builder.Result, error) {
	if suffix := extractTimestampSuffix(file.Path); suffix != "" {
		dir := filepath.Dir(file.Path)
		if names, _ := fs.Glob(os.DirFS(dir), "*"+suffix+".json"); len(names) == 1 {
			return builder.Result{}, &input.RedirectError{Path: filepath.Join(dir, names[0])}
		}
	}
	return builder.Result{}, errors.New("file contains lm-evaluation-harness samples, which lack the model name and sample count; " +
		"import the run's results_TIME.json from the same directory")
}
