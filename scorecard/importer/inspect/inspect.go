// Package inspect imports the logs of Inspect AI, as JSON or as .eval zip archives.
package inspect

import (
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
)

// Name is the format's name.
const Name = "inspect"

// Format implements importer.Format.
type Format struct {
	options builder.Options
	// log receives the samples of a JSON log during the outline scan.
	log *logReader
}

// NewFormat returns a Format for one import.
func NewFormat(options builder.Options) *Format {
	return &Format{options: options, log: newLogReader(options)}
}

// Name returns the value of Result.Format.
func (*Format) Name() string { return Name }

// ConsumeMember streams "samples", and skips "reductions", which repeats their scores.
func (f *Format) ConsumeMember(member input.Member, decoder *input.Decoder) (bool, error) {
	switch {
	case member.Key == "samples" && member.Kind == '[' && member.IsTopLevel:
		return true, f.log.builder.ReadTrials(decoder, f.log.readSample)
	case member.Key == "reductions":
		return true, decoder.SkipValue()
	}
	return false, nil
}

// Detect accepts a JSON object with an "eval" object, and any zip archive.
func (*Format) Detect(file *input.File) bool {
	return isZip(file) || file.Outline.IsOnlyValue && file.Outline.Members["eval"].IsObject()
}

// Import converts the log. A log whose status is not "success" is an error.
func (f *Format) Import(file *input.File) (builder.Result, error) {
	if isZip(file) {
		return importArchive(file, f.options)
	}
	return f.log.buildResult(file.Outline.Members)
}

func isZip(file *input.File) bool {
	return file.HasSignature("PK\x03\x04") || file.HasSignature("PK\x05\x06")
}
