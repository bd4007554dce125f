// Command evalloop runs the router, the collector, the registry and NATS in one process.
package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/backup/restore"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/demo"
	"github.com/evalloop/evalloop/internal/evalctl/admincmd"
	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/serve"
	"github.com/evalloop/evalloop/internal/setup"
)

func main() {
	root := &cobra.Command{
		Use:     "evalloop",
		Short:   "Keep an application on the AI models that work best for it",
		Example: "  evalloop demo\n  evalloop init\n  OPENROUTER_API_KEY=... evalloop up",
	}
	up := &cobra.Command{
		Use:     "up",
		Short:   "Run the router, the collector, the registry and NATS",
		Example: "  OPENROUTER_API_KEY=... evalloop up\n  evalloop up --config evalloop.yaml",
	}

	root.AddCommand(demo.NewCommand(), admincmd.NewTokenCommand(time.Now), serve.NewCommand(up, loop.Start))
	root.AddCommand(setup.NewCommands()...)
	root.AddCommand(restore.NewCommand())
	cli.Main(root)
}
