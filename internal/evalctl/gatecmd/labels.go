package gatecmd

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

func newLabelsCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "labels [SOURCE[@LABEL]]",
		Short: "List labels, or one label's history",
		Long: `List all labels, or the labels of SOURCE, with their versions. With SOURCE@LABEL, list the moves
of that label, newest first.`,
		Example: `  evalctl labels
  evalctl labels my-eval@production`,
		Args: cmdutil.NewArgCountValidator(0, 1),
	}
	format := cmdutil.AddTableFormatFlag(command)
	limit := cmdutil.AddLimitFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		source, label, _ := strings.Cut(strings.Join(args, ""), "@")
		listPage := func(ctx context.Context, registry *client.Registry, cursor string) (client.List[client.Move], error) {
			if label == "" {
				return registry.ListLabels(ctx, source, cursor)
			}
			return registry.ListLabelMoves(ctx, source, label, cursor)
		}
		moves, err := app.FetchPages(command.Context(), *limit, listPage)
		if err != nil {
			return err
		}

		moves = app.TruncateRows(moves, *limit, label == "")
		if len(moves) == 0 {
			app.Logf("no labels found; create one with `evalctl promote REF LABEL`")
		}
		return buildMoveTable(moves).Write(app.Stdout(), *format, moves)
	}
	return command
}

func buildMoveTable(moves []client.Move) *cmdutil.Table {
	table := &cmdutil.Table{Columns: []string{"source", "label", "version", "from", "moved", "how", "reason"}}
	for _, move := range moves {
		var fromVersion any = ""
		if move.FromVersion > 0 {
			fromVersion = move.FromVersion
		}
		table.AddRow(move.Source, move.Label, move.Version, fromVersion, move.MovedAt.Format(time.RFC3339), string(move.Kind), move.Reason)
	}
	return table
}
