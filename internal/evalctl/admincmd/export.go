package admincmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

type exportCommand struct {
	app       *cmdutil.App
	outputDir string
	// fromDay and toDay are inclusive bounds in the format YYYY-MM-DD. An empty bound is open.
	fromDay, toDay string
}

func newExportCommand(app *cmdutil.App) *cobra.Command {
	c := &exportCommand{app: app}
	command := &cobra.Command{
		Use:   "export --out DIR",
		Short: "Export the collector's attempts as Parquet, one file per day",
		Long: `Export the collector's attempts to DIR/attempts-DAY.parquet, one file per UTC day, and
print each file's path. An existing file is replaced atomically.`,
		Example: `  evalctl export --out attempts
  evalctl export --out attempts --from 2027-01-02`,
		Args: cmdutil.RequireArgs(0),
		RunE: func(command *cobra.Command, _ []string) error { return c.exportDays(command.Context()) },
	}
	flags := command.Flags()
	flags.StringVar(&c.outputDir, "out", "", "output `DIR`; created if it does not exist")
	flags.StringVar(&c.fromDay, "from", "", "the first `DAY`, such as 2027-01-02 (default the oldest)")
	flags.StringVar(&c.toDay, "to", "", "the last `DAY` (default today)")
	return command
}

func (c *exportCommand) validateFlags() error {
	if c.outputDir == "" {
		return errors.New("--out is required; set it to the output directory")
	}
	for _, day := range []string{c.fromDay, c.toDay} {
		if _, err := time.Parse(time.DateOnly, day); day != "" && err != nil {
			return fmt.Errorf("--from and --to must be dates such as 2027-01-02, not %.60q", day)
		}
	}
	if c.toDay != "" && c.fromDay > c.toDay {
		return fmt.Errorf("--from %s is after --to %s", c.fromDay, c.toDay)
	}
	return nil
}

func (c *exportCommand) exportDays(ctx context.Context) error {
	if err := c.validateFlags(); err != nil {
		return cli.NewInputError(err)
	}
	if err := os.MkdirAll(c.outputDir, 0o755); err != nil {
		return err
	}

	days, err := c.app.CallCollector(ctx, func(ctx context.Context, collector *client.Collector) ([]string, error) {
		return collector.ListExportDays(ctx)
	})
	if err != nil {
		return err
	}
	days = slices.DeleteFunc(days, func(day string) bool { return day < c.fromDay || c.toDay != "" && day > c.toDay })
	if len(days) == 0 {
		c.app.Logf("the collector has no events in the selected date range (--from %q, --to %q)", c.fromDay, c.toDay)
	}

	for _, day := range days {
		path := filepath.Join(c.outputDir, fmt.Sprintf("attempts-%s.parquet", filepath.Base(day)))
		_, err := c.app.CallCollector(ctx, func(ctx context.Context, collector *client.Collector) (any, error) {
			return nil, downloadDay(ctx, collector, day, path)
		})
		if err != nil {
			return err
		}
		if err := cmdutil.WriteLines(c.app.Stdout(), path); err != nil {
			return err
		}
	}
	return nil
}

func downloadDay(ctx context.Context, collector *client.Collector, day, path string) error {
	content, err := collector.DownloadExport(ctx, day)
	if err != nil {
		return err
	}
	defer content.Close()

	if err := atomic.WriteFile(path, content); err != nil {
		// atomic.WriteFile does not wrap a read error, so ctx.Err() is needed to identify a timeout.
		return errors.Join(fmt.Errorf("saving %s: %w", path, err), ctx.Err())
	}
	return nil
}
