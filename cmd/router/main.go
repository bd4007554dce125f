// Command router runs Evalloop's router on its own.
package main

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/gateway"
	"github.com/evalloop/evalloop/internal/serve"
)

func main() {
	configureGC()
	cli.Main(serve.NewCommand(&cobra.Command{
		Use:     "router",
		Short:   "Serve OpenAI's API, routing each request to the best-ranked available model",
		Example: "  router --config evalloop.yaml",
	}, gateway.Start))
}
