package admincmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/routing/spend"
)

// tokenFlags are the flags that the token subcommands share.
type tokenFlags struct{ tokenFile, configFile, tenant string }

// NewTokenCommand returns the command that edits the token file. It uses no server and no global flag.
func NewTokenCommand(now func() time.Time) *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke the tokens that the services accept",
		Example: `  evalctl token create ops --role admin
  evalctl token create shop --role application --profiles fast --daily-usd 5
  evalctl token revoke shop`,
		// Without Args and RunE, a mistyped subcommand would print the help and exit 0.
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}

	shared := &tokenFlags{}
	flags := command.PersistentFlags()
	flags.StringVar(&shared.tokenFile, "file", "", "the token `file` (default the config's tokens)")
	flags.StringVar(&shared.configFile, "config", "", "the config `file` (default "+config.DefaultFile+")")
	defaultTenant := cmp.Or(os.Getenv(cmdutil.TenantEnvVar), access.DefaultTenant)
	flags.StringVar(&shared.tenant, "tenant", defaultTenant, "the token's tenant; $"+cmdutil.TenantEnvVar+" sets the default")

	command.AddCommand(newCreateTokenCommand(shared, now), newListTokensCommand(shared), newRevokeTokenCommand(shared))
	return command
}

// resolveTokenFile returns the path from --file, or else from the config. It has no default path, because a token in a
// file that no service reads would protect nothing.
func (f *tokenFlags) resolveTokenFile() (string, error) {
	if f.tokenFile != "" {
		return f.tokenFile, nil
	}
	path, err := config.LoadTokenFile(f.configFile)
	if err == nil && path == "" {
		err = fmt.Errorf("%s sets no token file; add the line `tokens: tokens.json` to it, or set --file",
			cmp.Or(f.configFile, config.DefaultFile))
	}
	return path, cli.NewInputError(err)
}

func newCreateTokenCommand(shared *tokenFlags, now func() time.Time) *cobra.Command {
	command := &cobra.Command{
		Use:     "create NAME --role ROLE",
		Short:   "Create a token and print its secret, which cannot be retrieved later",
		Example: "  evalctl token create nightly --role evaluator --sources my-eval",
		Args:    cmdutil.RequireArgs(1),
	}
	var token access.Token
	flags := command.Flags()
	cmdutil.AddEnumFlag(command, &token.Role, "role", "the token's role", access.Roles...)
	flags.StringSliceVar(&token.Sources, "sources", nil, "sources that an evaluator may write; a trailing * matches any suffix")
	flags.StringVar(&token.Caller, "caller", "", "fixed caller for all of an application's requests; overrides their user field")
	flags.StringSliceVar(&token.Profiles, "profiles", nil, "the only profiles that an application may use")
	dailyUSD := flags.Float64("daily-usd", 0, "an application's daily spend limit, in USD")
	monthlyUSD := flags.Float64("monthly-usd", 0, "an application's monthly spend limit, in USD")

	command.RunE = func(command *cobra.Command, args []string) error {
		path, err := shared.resolveTokenFile()
		if err != nil {
			return err
		}
		if token.Caller == "" && flags.Changed("caller") {
			return cli.NewInputError(errors.New("--caller is empty; omit the flag to let each request set its caller"))
		}

		var limits spend.Limits
		if flags.Changed("daily-usd") {
			limits.DailyUSD = dailyUSD
			token.Spend = &limits
		}
		if flags.Changed("monthly-usd") {
			limits.MonthlyUSD = monthlyUSD
			token.Spend = &limits
		}
		trimElements(token.Sources)
		trimElements(token.Profiles)
		token.Name = args[0]
		token.Tenant = shared.tenant
		token.CreatedAt = now().UTC().Truncate(time.Second)

		secret, err := access.CreateToken(command.Context(), path, token)
		if err != nil {
			return err
		}
		fmt.Fprintf(command.ErrOrStderr(), "Save this token now: %s stores only its hash.\n", path)
		return cmdutil.WriteLines(command.OutOrStdout(), secret)
	}
	return command
}

func trimElements(values []string) {
	for i, value := range values {
		values[i] = strings.TrimSpace(value)
	}
}

func newListTokensCommand(shared *tokenFlags) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens of every tenant, or of --tenant",
		Example: "  evalctl token list --format json",
		Args:    cmdutil.RequireArgs(0),
	}
	format := cmdutil.AddTableFormatFlag(command)

	command.RunE = func(command *cobra.Command, _ []string) error {
		path, err := shared.resolveTokenFile()
		if err != nil {
			return err
		}
		tokens, err := access.ReadTokenFile(path)
		if err != nil {
			return cli.NewInputError(err)
		}

		selected := []access.Token{}
		table := cmdutil.Table{Columns: []string{"name", "tenant", "role", "limits", "created"}}
		for _, token := range tokens {
			if command.Flags().Changed("tenant") && token.Tenant != shared.tenant {
				continue
			}
			token.SHA256 = ""
			selected = append(selected, token)
			table.AddRow(token.Name, token.Tenant, string(token.Role), formatLimits(token), token.CreatedAt.Format(time.DateOnly))
		}
		return table.Write(command.OutOrStdout(), *format, selected)
	}
	return command
}

func formatLimits(token access.Token) string {
	var limits []string
	addLimit := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			limits = append(limits, label+" "+text)
		}
	}
	addLimit("sources", token.Sources...)
	addLimit("caller", token.Caller)
	addLimit("profiles", token.Profiles...)

	if token.Spend != nil && token.Spend.DailyUSD != nil {
		limits = append(limits, fmt.Sprintf("$%g a day", *token.Spend.DailyUSD))
	}
	if token.Spend != nil && token.Spend.MonthlyUSD != nil {
		limits = append(limits, fmt.Sprintf("$%g a month", *token.Spend.MonthlyUSD))
	}
	return strings.Join(limits, "; ")
}

func newRevokeTokenCommand(shared *tokenFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "Revoke a token; services that read the token file reject it within two seconds",
		Example: "  evalctl token revoke shop",
		Args:    cmdutil.RequireArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path, err := shared.resolveTokenFile()
			if err != nil {
				return err
			}
			return access.RevokeToken(command.Context(), path, shared.tenant, args[0])
		},
	}
}
