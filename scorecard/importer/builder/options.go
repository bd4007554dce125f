package builder

import (
	"time"

	"github.com/spf13/pflag"
)

// Options supplies the information that a file lacks. The zero value is sufficient for most files.
// For a model-scorecard/1, only Now and the directions of scores with DirectionAssumed apply.
type Options struct {
	// Source is the scorecard's source. The default is the format's name.
	Source string
	// Model overrides the model name of a file that contains one model.
	Model string
	// Task is the task of results that have none. The default is "default".
	Task string
	// Now is the date of results that have none. The default is the current time.
	Now time.Time

	// HigherIsBetter and LowerIsBetter list metrics, and override the file. "*" matches each metric of unknown direction.
	HigherIsBetter, LowerIsBetter []string

	// The remaining fields resolve ambiguities in tables.

	// Metric is the metric of every value in a table that has one column for each model or task.
	Metric string
	// Columns assigns roles to columns. Each entry is "HEADER=ROLE".
	Columns []string
	// Decimal is the decimal separator: "point" or "comma".
	Decimal string
	// DateOrder is "dmy" or "mdy".
	DateOrder string
	// DottedIDs is the meaning of ids such as 1, 1.1 and 1.2: "trials" or "cases".
	DottedIDs string
}

// AddFlags defines the flags that import errors refer to. The command defines the flag for Source.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Model, "model-name", "", "import: model `name`, for a file that contains one model")
	flags.StringVar(&o.Task, "task-name", "", "import: task `name` for results that have none")
	flags.StringSliceVar(&o.HigherIsBetter, "higher-is-better", nil, "import: `metrics` for which higher is better")
	flags.StringSliceVar(&o.LowerIsBetter, "lower-is-better", nil, "import: `metrics` for which lower is better")
	flags.StringVar(&o.Metric, "metric-name", "",
		"table import: metric `name`, if the columns are models or tasks")
	flags.StringArrayVar(&o.Columns, "column", nil,
		"table import: column role as `HEADER=ROLE`, such as Ticket=id or notes=ignore")
	flags.StringVar(&o.Decimal, "decimal", "", "table import: decimal `separator`, point or comma")
	flags.StringVar(&o.DateOrder, "date-order", "", "table import: field `order` of dates such as 01/02/2026, dmy or mdy")
	flags.StringVar(&o.DottedIDs, "dotted-ids", "",
		"table import: `meaning` of ids such as 1, 1.1 and 1.2, trials or cases")
}
