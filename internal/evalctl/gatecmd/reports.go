package gatecmd

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/diff"
)

var reportFormats = []diff.Format{diff.Text, diff.JSON, diff.Markdown, diff.JUnit}

type reportFile struct {
	format diff.Format
	path   string
}

// reportSet holds the files from --report that have not been written yet.
type reportSet struct {
	pending []reportFile
}

// addFile parses one value of --report.
func (r *reportSet) addFile(flagValue string) error {
	format, path, _ := strings.Cut(flagValue, "=")
	file := reportFile{format: diff.Format(strings.ToLower(format)), path: path}
	if path == "" || !slices.Contains(reportFormats, file.format) {
		return errors.New("expected FORMAT=FILE with FORMAT text, json, markdown or junit, as in junit=gate.xml")
	}
	r.pending = append(r.pending, file)
	return nil
}

// findOverwrittenInput returns the path of the first report that is the same file as one of inputs.
func (r *reportSet) findOverwrittenInput(inputs ...string) (path string, found bool) {
	for _, file := range r.pending {
		if slices.ContainsFunc(inputs, func(input string) bool { return isSameFile(file.path, input) }) {
			return file.path, true
		}
	}
	return "", false
}

// writeComparison writes comparison to each pending report.
func (r *reportSet) writeComparison(comparison diff.Comparison) error {
	var errs []error
	for _, file := range r.pending {
		var content bytes.Buffer
		errs = append(errs, comparison.Write(&content, file.format))
		errs = append(errs, os.WriteFile(file.path, content.Bytes(), 0o666))
	}
	r.pending = nil
	return errors.Join(errs...)
}

// writeError writes err to each pending report, so that CI does not publish the reports of an earlier run.
// It returns err, joined with any error from writing.
func (r *reportSet) writeError(err error) error {
	return errors.Join(err, r.writeComparison(diff.NewErrorComparison(err)))
}

func isSameFile(firstPath, secondPath string) bool {
	first, firstErr := os.Stat(firstPath)
	second, secondErr := os.Stat(secondPath)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
