// Evalctl is Evalloop's client for evaluators, analysts and CI.
package main

import (
	"time"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl"
)

func main() {
	cli.Main(evalctl.NewCommand(time.Now))
}
