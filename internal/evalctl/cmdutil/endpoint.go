package cmdutil

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// Endpoint is a service's address: from its flag, its environment variable or its default, in that order.
type Endpoint struct {
	// EnvVar is the name of the environment variable.
	EnvVar string

	name       string
	flagValue  string
	defaultURL string
}

// AddEndpointFlag adds the flag --NAME, whose default comes from the environment variable EVALLOOP_NAME.
func AddEndpointFlag(flags *pflag.FlagSet, name, defaultURL string) *Endpoint {
	endpoint := &Endpoint{EnvVar: "EVALLOOP_" + strings.ToUpper(name), name: name, defaultURL: defaultURL}
	usage := fmt.Sprintf("%s `URL` (default $%s, else %s)", name, endpoint.EnvVar, defaultURL)
	flags.StringVar(&endpoint.flagValue, name, "", usage)
	return endpoint
}

// ResolveURL returns the service's URL. It accepts HOST:PORT without a scheme, the format of a config's "listen".
func (e *Endpoint) ResolveURL() string {
	address := cmp.Or(e.flagValue, os.Getenv(e.EnvVar), e.defaultURL)
	if !strings.Contains(address, "://") {
		return "http://" + address
	}
	return address
}
