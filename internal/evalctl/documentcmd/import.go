package documentcmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer"
)

type importCommand struct {
	app     *cmdutil.App
	loader  *input.Loader
	options importer.Options
}

func newImportCommand(app *cmdutil.App) *cobra.Command {
	c := &importCommand{app: app, loader: input.NewLoader(app)}
	command := &cobra.Command{
		Use:   "import FILE...",
		Short: "Convert other tools' results to one scorecard",
		Long: `Convert other tools' results to one model-scorecard/1 document, and print it.
The format is detected from the content: ` + strings.Join(importer.ListFormatNames(), ", ") + `.
A table has scores or cases, in CSV, TSV or JSON Lines.
A FILE may be a directory that holds one run, a URL, or - for standard input.
Exits 2 if a file is truncated, ambiguous, in an unknown format or from a cancelled run.`,
		Example: `  evalctl import logs/*.eval --source nightly > scorecard.json
  evalctl import results.csv --lower-is-better drift`,
		Args: cmdutil.RequireMinArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			cmdutil.ConfigureGC()
			c.options.Now = app.Now()
			card, err := c.importFiles(command.Context(), args)
			if err != nil {
				return cli.NewInputError(err)
			}
			return importer.WriteScorecard(app.Stdout(), card)
		},
	}
	command.Flags().StringVar(&c.options.Source, "source", "", "the scorecard's source (default: the first file's format)")
	c.options.AddFlags(command.Flags())
	return command
}

func (c *importCommand) importFiles(ctx context.Context, args []string) (*scorecard.Scorecard, error) {
	if err := schema.ValidateName(c.options.Source); err != nil {
		return nil, fmt.Errorf("--source %w", err)
	}

	var combined *scorecard.Scorecard
	for _, argument := range args {
		result, err := c.importFile(ctx, argument)
		if err != nil {
			return nil, err
		}
		name := input.FormatName(argument)
		c.loader.LogImportNotes(input.Document{Name: name, ImportNotes: result.Notes})

		if combined == nil {
			combined = result.Scorecard
			continue
		}
		combined, err = importer.CombineScorecards(combined, result.Scorecard)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	combined.Source = cmp.Or(strings.TrimSpace(c.options.Source), combined.Source)
	return combined, nil
}

func (c *importCommand) importFile(ctx context.Context, argument string) (importer.Result, error) {
	if argument != input.StdinArgument && !input.IsURL(argument) {
		return importer.ImportFile(argument, c.options)
	}
	data, err := c.loader.ReadBytes(ctx, argument)
	if err != nil {
		return importer.Result{}, err
	}
	return importer.ImportBytes(input.FormatName(argument), data, c.options)
}
