package setup

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/config"
)

//go:embed starter.yaml
var starterConfig string

func newInitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a starter config",
		Long: "Write a starter config, and " + schemaFile + " in the same directory for editors.\n" +
			"An existing config is never overwritten.",
		Example: "  evalloop init\n  evalloop init --config staging.yaml",
		Args:    cobra.NoArgs,
	}
	configFlag := command.Flags().String("config", "", "the `file` to write (default "+config.DefaultFile+")")
	command.RunE = func(command *cobra.Command, _ []string) error {
		return runInit(command.OutOrStdout(), *configFlag)
	}
	return command
}

// runInit writes the starter config and its schema. configFlag is the value of --config, or "".
func runInit(out io.Writer, configFlag string) error {
	configPath := cmp.Or(configFlag, config.DefaultFile)
	err := createPrivateFile(configPath, "# yaml-language-server: $schema=./"+schemaFile+"\n"+starterConfig)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists and was not modified; pass another path with --config", configPath)
	}
	if err != nil {
		return cli.NewInputError(err)
	}

	schemaPath := filepath.Join(filepath.Dir(configPath), schemaFile)
	if err := os.WriteFile(schemaPath, config.GenerateJSONSchema(), 0o644); err != nil {
		return err
	}

	configArgument := ""
	if configFlag != "" {
		configArgument = " --config " + configPath
	}
	const nextSteps = "Wrote %s, and %s for your editor.\nSet OPENROUTER_API_KEY, then run:\n  evalloop check%[3]s\n  evalloop up%[3]s\n"
	_, err = fmt.Fprintf(out, nextSteps, configPath, schemaPath, configArgument)
	return err
}

// createPrivateFile fails if path exists. The mode is 0600 because users add API keys to the config.
func createPrivateFile(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
