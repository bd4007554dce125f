package setup

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/routing"
)

type checkOptions struct {
	configPath      string
	offline, strict bool
}

func newCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Validate a config, and report on its keys, lists, prices and scorecards",
		Long: `Validate a config, and report on its keys, lists, prices and scorecards.
It fetches the providers' catalogs and the scorecards. It calls no model, writes no file and prints no API key.

Exit codes: 0 no problem, 1 a valid config with a problem, 2 an invalid config.`,
		Example: "  evalloop check\n  evalloop check --config staging.yaml --offline",
	}

	var options checkOptions
	configPath := config.AddFlag(command)
	command.Flags().BoolVar(&options.offline, "offline", false, "only validate the config file, without network requests")
	command.Flags().BoolVar(&options.strict, "strict", false, "also exit with code 1 if there is a warning")
	command.RunE = func(command *cobra.Command, _ []string) error {
		options.configPath = *configPath
		return runCheck(command.Context(), command.OutOrStdout(), options)
	}
	return command
}

func runCheck(ctx context.Context, out io.Writer, options checkOptions) error {
	cfg, err := config.Load(options.configPath)
	if err != nil {
		return cli.NewInputError(err)
	}

	findings := newReport(out)
	findings.startSection("Config")
	checkConfigFile(cmp.Or(options.configPath, config.DefaultFile), findings)
	if !options.offline {
		checkTokenFile(cfg.TokenFile, findings)
		if err := checkRouter(ctx, cfg, findings); err != nil {
			return err
		}
	}

	findings.printSummary()
	if findings.counts[severityProblem] > 0 || (options.strict && findings.counts[severityWarning] > 0) {
		return &cli.Error{Code: cli.ExitFailure}
	}
	return nil
}

// checkConfigFile reports whether path exists. The caller has already validated its content.
func checkConfigFile(path string, findings *report) {
	if _, err := os.Stat(path); err != nil {
		findings.addWarning("config file %s not found, so the defaults apply; run evalloop init to create it", path)
		return
	}
	findings.addOK("%s is valid", path)
}

func checkTokenFile(path string, findings *report) {
	if path == "" {
		return
	}
	tokens, err := access.ReadTokenFile(path)
	if err != nil {
		findings.addProblem("cannot read the token file: %v", err)
		return
	}
	findings.addOK("tokens in %s: %d", path, len(tokens))
}

// checkRouter builds a real router with in-memory state, and inspects it without sending it a request.
func checkRouter(ctx context.Context, cfg config.Config, findings *report) error {
	router, err := routing.New(cfg.Router.Config, routing.Options{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer router.Close()

	// routing.New does not wait for a slow provider's catalog.
	models := router.LastModelCheck()
	if slices.ContainsFunc(models.Catalogs, isCatalogPending) {
		models = router.CheckModels(ctx)
	}

	checkAPIKeys(cfg.Router.Config, models, findings)
	checkLists(router, models, findings)
	checkPrices(cfg.Router.Config, models, findings)
	router.SetScorecards(checkScorecards(ctx, cfg, findings))
	checkProfiles(cfg.Router.Config, router, findings)
	return ctx.Err()
}

func isCatalogPending(status routing.CatalogStatus) bool {
	return status.CheckedAt.IsZero() && status.Problem == ""
}
