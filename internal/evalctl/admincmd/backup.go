package admincmd

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/backup"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
)

func newBackupCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "backup --out DIR",
		Short: "Back up the registry, the collector and the spend ledgers while they run",
		Long: "Back up the registry, the collector and the spend ledgers to a new directory while they run, and print\n" +
			"each file's path. Requires an admin token. Restore the backup with `evalloop restore DIR`.",
		Example: `  evalctl backup --out backups/monday
  evalctl backup --out backups/registry --only registry`,
		Args: cmdutil.RequireArgs(0),
	}
	outputDir := command.Flags().String("out", "", "output `DIR`; must be empty or not exist")
	parts := command.Flags().StringSlice("only", backup.Parts, "back up only these `parts`")

	command.RunE = func(command *cobra.Command, _ []string) error {
		if *outputDir == "" || len(*parts) == 0 {
			return cli.NewInputError(errors.New("--out must be the output directory, and --only must list at least one part"))
		}
		if err := backup.ValidateParts(*parts); err != nil {
			return cli.NewInputError(err)
		}
		dir, err := backup.Create(*outputDir, app.Now())
		if err != nil {
			return cli.NewInputError(err)
		}
		if !command.Flags().Changed("timeout") {
			app.Timeout = math.MaxInt64 // The download time grows with the data, so no default limit is safe.
		}

		writer := &backupWriter{app: app, dir: dir}
		if err := writer.writeBackup(command.Context(), *parts); err != nil {
			return errors.Join(err, dir.RemoveFiles())
		}
		return cmdutil.WriteLines(app.Stdout(), writer.writtenPaths...)
	}
	return command
}

// backupWriter downloads the parts of one backup into dir.
type backupWriter struct {
	app          *cmdutil.App
	dir          *backup.Directory
	writtenPaths []string
}

func (w *backupWriter) writeBackup(ctx context.Context, parts []string) error {
	if slices.Contains(parts, backup.Registry) {
		_, err := w.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (any, error) {
			return nil, w.downloadFile(ctx, backup.RegistryFile, registry.DownloadBackup)
		})
		// A registry on PostgreSQL does not support this request. The other parts can still be backed up.
		if cmdutil.GetHTTPStatus(err) == http.StatusNotImplemented && len(parts) > 1 {
			w.app.Logf("%v", err)
		} else if err != nil {
			return err
		}
	}

	if slices.Contains(parts, backup.Collector) {
		_, err := w.app.CallCollector(ctx, func(ctx context.Context, collector *client.Collector) (any, error) {
			return nil, w.downloadFile(ctx, backup.CollectorFile, collector.DownloadBackup)
		})
		if err != nil {
			return err
		}
	}

	// The ledgers are last, so that they include as much spending as possible.
	if slices.Contains(parts, backup.Ledgers) {
		_, err := w.app.CallCollector(ctx, func(ctx context.Context, collector *client.Collector) (any, error) {
			return nil, w.downloadFile(ctx, backup.LedgersFile, collector.DownloadLedgers)
		})
		if err != nil {
			return err
		}
	}
	return w.dir.WriteManifest()
}

func (w *backupWriter) downloadFile(ctx context.Context, name string, startDownload func(context.Context) (io.ReadCloser, error)) error {
	content, err := startDownload(ctx)
	if err != nil {
		return err
	}
	defer content.Close()

	path, err := w.dir.AddFile(name, content)
	w.writtenPaths = append(w.writtenPaths, path)
	return errors.Join(err, ctx.Err())
}
