// Package tap imports Test Anything Protocol output. It is the example format of the contributor guide: only a test
// registers it.
package tap

import (
	"regexp"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
)

var testLinePattern = regexp.MustCompile(`(?m)^(ok|not ok) \d+ - (.+)$`)

// Format implements importer.Format.
type Format struct{ options builder.Options }

// NewFormat returns a Format for one import.
func NewFormat(options builder.Options) *Format { return &Format{options: options} }

// Name returns the value of Result.Format.
func (*Format) Name() string { return "tap" }

// Detect accepts a file that starts with a TAP version line.
func (*Format) Detect(file *input.File) bool { return file.HasSignature("TAP version ") }

// Import adds one trial for each test line. Build numbers the trials and derives pass_rate.
func (f *Format) Import(file *input.File) (builder.Result, error) {
	text, err := file.ReadText()
	if err != nil {
		return builder.Result{}, err
	}

	b := builder.New(f.Name(), f.options)
	for _, match := range testLinePattern.FindAllStringSubmatch(text, -1) {
		verdict := builder.ToVerdict(match[1] == "ok")
		b.AddTrial(scorecard.Case{ID: match[2], Trial: builder.UnnumberedTrial, Verdict: verdict}, false)
	}
	return b.Build()
}
