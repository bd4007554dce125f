package setup

import (
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/config"
)

// schemaFile is written to the config's directory, because the schema is not published at a URL.
const schemaFile = "evalloop.schema.json"

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the config's JSON Schema, for editors",
		Example: "  evalloop schema > " + schemaFile,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := command.OutOrStdout().Write(config.GenerateJSONSchema())
			return err
		},
	}
}
