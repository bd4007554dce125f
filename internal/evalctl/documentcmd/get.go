package documentcmd

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
)

func newGetCommand(app *cmdutil.App) *cobra.Command {
	var options input.Options
	command := &cobra.Command{
		Use:   "get REF",
		Short: "Print a document from the registry",
		Long: `Print a scorecard or a list of candidates from the registry.
A REF is an id, a source (its newest version), SOURCE@3 or SOURCE@LABEL.`,
		Example: `  evalctl get my-eval@3 > baseline.json
  evalctl get lodestone --kind candidates`,
		Args: cmdutil.RequireArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			doc, err := input.NewLoader(app).FetchDocument(command.Context(), args[0], options)
			if err != nil {
				return err
			}
			return schema.WriteJSON(app.Stdout(), doc.Content())
		},
	}
	input.AddKindFlag(command, &options.Kind, "document kind, if the source has both (default scorecard)")
	command.Flags().BoolVar(&options.IncludeCases, "cases", true, "include a scorecard's cases; --cases=false omits them")
	return command
}
