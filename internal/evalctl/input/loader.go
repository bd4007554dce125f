// Package input loads what a command-line argument identifies: standard input, a URL, a file or a registry ref.
package input

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/scorecard/importer"
)

// Loader loads the inputs of one command. Its load methods are safe for concurrent use.
type Loader struct {
	app           *cmdutil.App
	importOptions importer.Options
	hasReadStdin  atomic.Bool
}

// NewLoader returns a Loader with the default import options.
func NewLoader(app *cmdutil.App) *Loader {
	return &Loader{app: app}
}

// AddImportFlags adds the flags that control how other tools' files are imported.
func (l *Loader) AddImportFlags(command *cobra.Command) {
	l.importOptions.AddFlags(command.Flags())
}

// Options select what to load.
type Options struct {
	Kind Kind
	// IncludeCases also fetches the cases of a scorecard from the registry. A file's cases are always loaded.
	IncludeCases bool
}

// LoadDocument loads standard input, a URL, a file or a ref, in that order of precedence. Every error is an input
// error, so that the gate's exit code 1 can only mean "regressed".
func (l *Loader) LoadDocument(ctx context.Context, argument string, options Options) (doc Document, err error) {
	if IsRef(argument) {
		doc, err = l.FetchDocument(ctx, argument, options)
		if err != nil {
			err = annotateRefError(argument, err)
		}
	} else {
		doc, err = l.ImportDocument(ctx, argument)
	}

	if err == nil {
		err = doc.ValidateKind(options.Kind)
	}
	return doc, cli.NewInputError(err)
}

func annotateRefError(argument string, err error) error {
	err = fmt.Errorf("%s: no such file, and the registry lookup failed: %w", argument, err)
	if _, statErr := os.Stat(argument); statErr == nil {
		return fmt.Errorf("%w\nTo read the directory with that name, use ./%s", err, argument)
	}
	return err
}

// ImportDocument loads and validates standard input, a URL, a file or a directory, in any supported format.
func (l *Loader) ImportDocument(ctx context.Context, argument string) (Document, error) {
	options := l.importOptions
	options.Now = l.app.Now()
	name := FormatName(argument)

	// Only a regular file or a directory can be streamed, or have its cases in adjacent files.
	if info, err := os.Stat(argument); argument != StdinArgument && err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		result, err := importer.ImportFile(argument, options)
		if errors.Is(err, importer.ErrCandidates) && !info.IsDir() {
			return l.LoadNativeDocument(ctx, argument)
		}
		return newImportedDocument(name, result), cli.NewInputError(err)
	}

	data, err := l.ReadBytes(ctx, argument)
	if err != nil {
		return Document{Name: name}, cli.NewInputError(err)
	}
	result, err := importer.ImportBytes(name, data, options)
	if errors.Is(err, importer.ErrCandidates) {
		return parseNativeDocument(name, data, options.Now)
	}
	return newImportedDocument(name, result), cli.NewInputError(err)
}

func newImportedDocument(name string, result importer.Result) Document {
	return Document{
		Name:        name,
		Scorecard:   result.Scorecard,
		IsImported:  result.Format != importer.NativeFormatName,
		ImportNotes: result.Notes,
	}
}

// LoadNativeDocument loads the document that argument identifies. It accepts only Evalloop's own formats, which the
// registry and routers read without conversion.
func (l *Loader) LoadNativeDocument(ctx context.Context, argument string) (Document, error) {
	data, err := l.ReadBytes(ctx, argument)
	if err != nil {
		return Document{}, cli.NewInputError(err)
	}
	return parseNativeDocument(FormatName(argument), data, l.app.Now())
}

// LogImportNotes writes the ImportNotes of docs to standard error.
func (l *Loader) LogImportNotes(docs ...Document) {
	for _, doc := range docs {
		for _, note := range doc.ImportNotes {
			l.app.Logf("%s: %s", doc.Name, note)
		}
	}
}
