package importer

import (
	"slices"

	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/importer/inspect"
	"github.com/evalloop/evalloop/scorecard/importer/lmeval"
	"github.com/evalloop/evalloop/scorecard/importer/native"
	"github.com/evalloop/evalloop/scorecard/importer/promptfoo"
	"github.com/evalloop/evalloop/scorecard/importer/table"
)

// Format detects and imports one file format. Each value serves one import, so it may hold state.
//
// A JSON format whose rows are too large to load may also implement input.MemberConsumer. It then receives the rows
// during the single pass that builds file.Outline, before any format's Detect is called.
type Format interface {
	// Name returns the value of Result.Format.
	Name() string
	// Detect reports whether file has this format. It should read only file.Outline or a signature.
	Detect(file *input.File) bool
	// Import converts a file that Detect has accepted. The caller prefixes the error with the file's path.
	Import(file *input.File) (Result, error)
}

// formats is the registration table. The first format that detects a file imports it.
var formats = []formatFactory{
	registerFormat(lmeval.NewSamplesFormat),
	registerFormat(inspect.NewFormat),
	registerFormat(promptfoo.NewFormat),
	registerFormat(lmeval.NewResultsFormat),
	registerFormat(native.NewFormat),
	registerFormat(table.NewFormat), // Detects every file, so it must be last.
}

type formatFactory func(Options) Format

// registerFormat adapts a constructor of a concrete type, so that a format's package need not import this one.
func registerFormat[F Format](newFormat func(Options) F) formatFactory {
	return func(options Options) Format { return newFormat(options) }
}

// ListFormatNames returns the sorted names of the supported formats.
func ListFormatNames() []string {
	var names []string
	for _, format := range newFormats(Options{}) {
		names = append(names, format.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func newFormats(options Options) []Format {
	instances := make([]Format, len(formats))
	for i, newFormat := range formats {
		instances[i] = newFormat(options)
	}
	return instances
}

// detectFormat builds file.Outline if file starts with a JSON object, and returns the first format that detects file.
func detectFormat(file *input.File, options Options) (Format, error) {
	var instances []Format
	// ScanOutline may restart, and each pass needs consumers without the rows of the previous pass.
	newConsumers := func() (consumers []input.MemberConsumer) {
		instances = newFormats(options)
		for _, format := range instances {
			if consumer, ok := format.(input.MemberConsumer); ok {
				consumers = append(consumers, consumer)
			}
		}
		return consumers
	}

	if !file.StartsWithJSONObject() {
		instances = newFormats(options)
	} else if err := file.ScanOutline(newConsumers); err != nil {
		return nil, err
	}

	for _, format := range instances {
		if format.Detect(file) {
			return format, nil
		}
	}
	return nil, input.ErrUnknownFormat
}
