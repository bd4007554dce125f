package cmdutil

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// NewArgCountValidator returns a validator that accepts minCount to maxCount arguments. Its error includes the
// command's usage line.
func NewArgCountValidator(minCount, maxCount int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < minCount || len(args) > maxCount {
			return fmt.Errorf("got %s; usage: %s", FormatCount(len(args), "argument"), command.UseLine())
		}
		return nil
	}
}

// RequireArgs returns a validator that accepts exactly count arguments.
func RequireArgs(count int) cobra.PositionalArgs { return NewArgCountValidator(count, count) }

// RequireMinArgs returns a validator that accepts minCount or more arguments.
func RequireMinArgs(minCount int) cobra.PositionalArgs {
	return NewArgCountValidator(minCount, math.MaxInt)
}

// enumValue is a pflag.Value that accepts one of a fixed set of strings, in any letter case.
type enumValue[T ~string] struct {
	target  *T
	allowed []string
}

// AddEnumFlag adds a flag that accepts one of allowed. Its default is the current value of target.
func AddEnumFlag[T ~string](command *cobra.Command, target *T, name, usage string, allowed ...T) {
	value := &enumValue[T]{target: target}
	for _, option := range allowed {
		value.allowed = append(value.allowed, string(option))
	}
	command.Flags().Var(value, name, usage)
}

func (e *enumValue[T]) String() string { return string(*e.target) }

func (e *enumValue[T]) Type() string { return strings.Join(e.allowed, "|") }

func (e *enumValue[T]) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(e.allowed, text) {
		return fmt.Errorf("must be one of: %s", strings.Join(e.allowed, ", "))
	}
	*e.target = T(text)
	return nil
}

// Format is a value of the --format flag.
type Format string

// The output formats.
const (
	FormatText  Format = "text"
	FormatTable Format = "table"
	FormatCSV   Format = "csv"
	FormatJSON  Format = "json"
)

// AddFormatFlag adds --format, whose default is allowed[0].
func AddFormatFlag[T ~string](command *cobra.Command, allowed ...T) *T {
	format := new(allowed[0])
	AddEnumFlag(command, format, "format", "output format", allowed...)
	return format
}

// AddTableFormatFlag adds --format with the formats that Table.Write supports.
func AddTableFormatFlag(command *cobra.Command) *Format {
	return AddFormatFlag(command, FormatTable, FormatCSV, FormatJSON)
}
