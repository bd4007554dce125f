// Command collector runs Evalloop's collector on its own.
package main

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/collector"
	"github.com/evalloop/evalloop/internal/serve"
)

func main() {
	cli.Main(serve.NewCommand(&cobra.Command{
		Use:     "collector",
		Short:   "Store attempt events in DuckDB, and publish the live scorecard",
		Example: "  collector --config evalloop.yaml",
	}, collector.Start))
}
