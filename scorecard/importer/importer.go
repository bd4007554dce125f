// Package importer converts the result files of evaluation tools, and tables, to scorecards.
//
// Each file format is a subpackage that implements [Format] and has one line in the formats table. Package input
// gives formats access to the file, and package builder turns what they read into a valid scorecard.
package importer

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/importer/native"
)

type (
	// Options supplies the information that a file lacks. The zero value is sufficient for most files.
	Options = builder.Options
	// Result is an imported scorecard, with the name of its format and the import's notes.
	Result = builder.Result
)

const (
	// NativeFormatName is the Result.Format of a file that already is a scorecard.
	NativeFormatName = native.Name
	// MaxInMemoryBytes limits input that cannot be streamed: a table, a scorecard, a pipe or a zip entry.
	MaxInMemoryBytes = input.MaxInMemoryBytes
)

// ErrCandidates is the error for a model-candidates document.
var ErrCandidates = native.ErrCandidates

// ImportFile imports the file at path, or the only run in the directory at path. Its error starts with path.
func ImportFile(path string, options Options) (Result, error) {
	result, err := importPath(path, options)
	return result, input.WrapWithPath(path, err)
}

// ImportBytes imports data, which the caller must not modify afterwards. Its error starts with name.
// Formats that span several files find no sibling files.
func ImportBytes(name string, data []byte, options Options) (Result, error) {
	result, err := importInput(input.NewFromBytes(data), options)
	return result, input.WrapWithPath(name, err)
}

func importPath(path string, options Options) (Result, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		runPath, err := findSingleRunFile(path)
		if err != nil {
			return Result{}, err
		}
		return ImportFile(runPath, options)
	}

	file, err := input.Open(path)
	if err != nil {
		return Result{}, err
	}
	defer file.Close()
	return importInput(file, options)
}

func importInput(file *input.File, options Options) (Result, error) {
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	if file.HasSignature("\x1f\x8b") {
		return Result{}, errors.New("file is gzip-compressed; decompress it first")
	}

	format, err := detectFormat(file, options)
	if err != nil {
		return Result{}, err
	}
	result, err := format.Import(file)
	if redirect, ok := errors.AsType[*input.RedirectError](err); ok {
		return ImportFile(redirect.Path, options)
	}
	if errors.Is(err, input.ErrUnknownFormat) {
		err = fmt.Errorf("%w; supported formats: %s", err, strings.Join(ListFormatNames(), ", "))
	}
	return result, err
}
