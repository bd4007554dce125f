package gatecmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
)

var errEmptyOverride = errors.New("--override requires a non-empty reason")

func newPromoteCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "promote REF LABEL",
		Short: "Move a label to a version, if the gate passes",
		Long: `Point LABEL to the version that REF identifies, if that version passes the gate against
the label's current version. Moving a label to one of its previous versions requires
--rollback, which skips the gate.

Exits 0 if the label then points to REF, 1 for regressed, 3 for inconclusive, and otherwise 2.`,
		Example: `  evalctl promote my-eval production
  evalctl promote my-eval@2 production --override "accepted in exchange for lower latency"
  evalctl promote my-eval@1 production --rollback --reason "users complained"`,
		Args: cmdutil.RequireArgs(2),
	}
	var request client.PromoteRequest
	format := cmdutil.AddFormatFlag(command, reportFormats...)
	flags := command.Flags()
	flags.StringVar(&request.Override, "override", "", "move the label even if the gate blocks, and record this `reason`")
	flags.StringVar(&request.Reason, "reason", "", "record this `note` with the move; does not override the gate")
	flags.BoolVar(&request.Rollback, "rollback", false, "move the label to one of its previous versions, skipping the gate")
	command.MarkFlagsMutuallyExclusive("override", "reason")
	command.MarkFlagsMutuallyExclusive("override", "rollback")
	loadPolicy := diff.AddPolicyFlags(flags)

	// Every error is an input error, so that exit code 1 can only mean "regressed".
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if flags.Changed("override") && request.Override == "" {
			return cli.NewInputError(errEmptyOverride)
		}
		if request.Policy, err = loadPolicy(); err != nil {
			return cli.NewInputError(err)
		}
		promotion, err := promoteVersion(command.Context(), app, args[0], args[1], request)
		if err != nil && promotion.Gate == nil {
			return cli.NewInputError(err)
		}
		return printPromotion(app, promotion, *format)
	}
	return command
}

func promoteVersion(ctx context.Context, app *cmdutil.App, ref, label string, request client.PromoteRequest) (client.Promotion, error) {
	if err := client.ValidateLabel(label); err != nil {
		return client.Promotion{}, fmt.Errorf("LABEL %w", err)
	}
	if !input.IsRef(ref) {
		return client.Promotion{}, fmt.Errorf("%s is not a ref; store it with `evalctl push`, and promote the ref that it prints", ref)
	}

	return app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.Promotion, error) {
		record, err := registry.GetRecord(ctx, ref)
		if err != nil {
			return client.Promotion{}, err
		}
		request.Ref = record.ID()
		return registry.PromoteVersion(ctx, record.Source, label, request)
	})
}

func printPromotion(app *cmdutil.App, promotion client.Promotion, format diff.Format) (err error) {
	if format == diff.JSON {
		err = schema.WriteJSON(app.Stdout(), promotion)
	} else if promotion.Gate != nil {
		err = promotion.Gate.Write(app.Stdout(), format)
	}
	if promotion.Error != nil {
		return &cli.Error{Code: promotion.Gate.ExitCode(), Err: promotion.Error}
	}
	app.Logf("%s@%s %s", promotion.Move.Source, promotion.Move.Label, describeMove(promotion))
	return cli.NewInputError(err)
}

func describeMove(promotion client.Promotion) string {
	switch move := promotion.Move; {
	case !promotion.Moved:
		return fmt.Sprintf("points to version %d already", move.Version)
	case move.FromVersion == 0:
		return fmt.Sprintf("is a new label, and points to version %d", move.Version)
	case move.Kind == client.MoveRollback:
		return fmt.Sprintf("is rolled back from version %d to %d", move.FromVersion, move.Version)
	case move.Kind == client.MoveOverride:
		return fmt.Sprintf("moved from version %d to %d, overriding the verdict %s", move.FromVersion, move.Version, promotion.Gate.Verdict)
	default:
		return fmt.Sprintf("moved from version %d to %d", move.FromVersion, move.Version)
	}
}
