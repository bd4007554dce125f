package documentcmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

func newValidateCommand(app *cmdutil.App) *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE...",
		Short: "Validate scorecards and candidates, and list every problem",
		Long: `Validate scorecards and lists of candidates, and list every problem with its path.
A FILE may be a URL, or - for standard input. Exits 2 if any FILE is invalid.`,
		Example: `  evalctl validate scorecard.json
  evalctl validate http://127.0.0.1:8080/candidates`,
		Args: cmdutil.RequireMinArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			loader := input.NewLoader(app)
			var summaries []string
			var errs []error
			for _, argument := range args {
				if doc, err := loader.LoadNativeDocument(command.Context(), argument); err != nil {
					errs = append(errs, err)
				} else {
					summaries = append(summaries, summarizeDocument(doc))
				}
			}
			errs = append(errs, cmdutil.WriteLines(app.Stdout(), summaries...))
			return errors.Join(errs...)
		},
	}
}

func summarizeDocument(doc input.Document) string {
	var counts string
	if doc.Kind() == input.KindCandidates {
		counts = formatRowCounts(doc.Kind(), 0, 0, len(doc.Candidates.Models))
	} else {
		counts = formatRowCounts(doc.Kind(), len(doc.Scorecard.Scores), len(doc.Scorecard.Cases), 0)
	}
	return fmt.Sprintf("%s: %s from %s with %s", doc.Name, doc.Kind(), doc.Source(), counts)
}
