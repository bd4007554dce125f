// Package cmdutil holds what evalctl's commands share: global flags, service clients, pagination and output formats.
package cmdutil

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/schema"
)

// The environment variables that provide defaults for global flags.
const (
	TenantEnvVar = "EVALLOOP_TENANT"
	TokenEnvVar  = "EVALLOOP_TOKEN"
	CAEnvVar     = "EVALLOOP_CA"
)

const defaultTimeout = 2 * time.Minute

// App gives a command the global flags, the standard streams and the clock.
type App struct {
	Now func() time.Time
	// Timeout limits each request to a service.
	Timeout time.Duration

	root      *cobra.Command
	registry  *service
	collector *service
	tenant    string
	token     string
	caFile    string
}

// NewApp adds the global flags to root.
func NewApp(root *cobra.Command, now func() time.Time) *App {
	app := &App{Now: now, root: root}
	flags := root.PersistentFlags()
	app.registry = newService(app, AddEndpointFlag(flags, "registry", client.DefaultRegistryURL))
	app.collector = newService(app, AddEndpointFlag(flags, "collector", client.DefaultCollectorURL))
	flags.StringVar(&app.tenant, "tenant", "", "registry tenant (default $"+TenantEnvVar+", else default)")
	flags.StringVar(&app.token, "token", "", "bearer token for the services (default $"+TokenEnvVar+")")
	flags.StringVar(&app.caFile, "ca", "", "PEM `file` with a private CA certificate to trust (default $"+CAEnvVar+")")
	flags.DurationVar(&app.Timeout, "timeout", defaultTimeout, "timeout for each request")
	return app
}

// Stdin returns the standard input.
func (a *App) Stdin() io.Reader { return a.root.InOrStdin() }

// Stdout returns the stream for results.
func (a *App) Stdout() io.Writer { return a.root.OutOrStdout() }

// Stderr returns the stream for everything but results.
func (a *App) Stderr() io.Writer { return a.root.ErrOrStderr() }

// GlobalFlags returns the flags that every command accepts.
func (a *App) GlobalFlags() *pflag.FlagSet { return a.root.PersistentFlags() }

// Logf writes one line to Stderr, with control characters escaped.
func (a *App) Logf(format string, args ...any) {
	fmt.Fprintln(a.Stderr(), schema.EscapeControls(fmt.Sprintf(format, args...)))
}

// ResolveToken returns the value of --token, or else of TokenEnvVar.
func (a *App) ResolveToken() string {
	return strings.TrimSpace(cmp.Or(a.token, os.Getenv(TokenEnvVar)))
}

// LoadCertificates loads the CA file from --ca, or else from CAEnvVar.
func (a *App) LoadCertificates() (*access.Certificates, error) {
	certificates, err := access.TLSFiles{CA: cmp.Or(a.caFile, os.Getenv(CAEnvVar))}.Load()
	return certificates, cli.NewInputError(err)
}

// resolveTenant returns the tenant from --tenant, TenantEnvVar or the default. An empty --tenant is an error: it is
// usually an unset shell variable, and the command must not write to a different tenant.
func (a *App) resolveTenant() (string, error) {
	if a.tenant == "" && a.GlobalFlags().Changed("tenant") {
		return "", cli.NewInputError(errors.New("--tenant is empty; omit the flag to use the default tenant"))
	}
	return cmp.Or(a.tenant, os.Getenv(TenantEnvVar)), nil
}
