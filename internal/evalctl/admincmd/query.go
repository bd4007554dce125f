package admincmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
)

func newQueryCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Run a SELECT on the collector's attempts",
		Long: "Run one SELECT, in DuckDB's dialect, on the collector. The view `attempts` has a row\n" +
			"for each attempt. With - as SQL, the statement is read from standard input.",
		Example: `  evalctl query "select model, count(*) as attempts from attempts group by model"
  evalctl query - --format csv < report.sql > report.csv`,
		Args: cmdutil.RequireArgs(1),
	}
	format := cmdutil.AddTableFormatFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		statement, err := readStatement(command.Context(), app, args[0])
		if err != nil {
			return cli.NewInputError(err)
		}
		result, err := app.CallCollector(command.Context(), func(ctx context.Context, collector *client.Collector) (client.QueryResult, error) {
			return collector.RunQuery(ctx, statement)
		})
		if err != nil {
			return err
		}
		table := cmdutil.Table{Columns: result.Columns, Rows: result.Rows}
		return table.Write(app.Stdout(), *format, result)
	}
	return command
}

func readStatement(ctx context.Context, app *cmdutil.App, argument string) (string, error) {
	if argument != input.StdinArgument {
		return argument, nil
	}
	data, err := input.NewLoader(app).ReadBytes(ctx, argument)
	if err != nil {
		return "", err
	}
	return schema.DecodeText(data)
}
