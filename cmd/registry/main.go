// Command registry runs Evalloop's registry on its own.
package main

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/serve"
)

func main() {
	cli.Main(serve.NewCommand(&cobra.Command{
		Use:     "registry",
		Short:   "Store versions of scorecards and candidates, and serve them to routers",
		Example: "  registry --config evalloop.yaml",
	}, registry.Start))
}
