// Package restore implements `evalloop restore`, which copies a backup into the data directory and NATS.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natefinch/atomic"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/backup"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/collector"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/routing/state"
)

// NewCommand returns the restore command.
func NewCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore DIR",
		Short: "Restore a backup into the config's dataDir and NATS",
		Long: "Restore a directory written by `evalctl backup` into the config's dataDir and NATS. Run it before the\n" +
			"services start. It verifies every file first, and never overwrites existing data.",
		Example: "  evalloop restore backups/monday\n  evalloop restore backups/monday --only collector --config collector.yaml",
		Args:    cobra.ExactArgs(1),
	}
	path := config.AddFlag(command)
	only := command.Flags().StringSlice("only", nil, "restore only these `parts`: registry, collector, ledgers")
	command.RunE = func(command *cobra.Command, arguments []string) error {
		cfg, err := config.Load(*path)
		if err != nil {
			return cli.NewInputError(err)
		}
		steps, err := planRestore(cfg, arguments[0], *only)
		for _, s := range steps {
			defer s.source.Close()
		}
		if err != nil {
			return cli.NewInputError(err)
		}
		log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		for _, s := range steps {
			if err := s.restorePart(command.Context(), cfg, command.OutOrStdout(), log); err != nil {
				return fmt.Errorf("restoring %s: %w", s.source.Name(), err)
			}
		}
		return nil
	}
	return command
}

// restoreStep copies source to targetPath or, if targetPath is empty, restores the ledgers in source to NATS.
type restoreStep struct {
	source     *os.File
	targetPath string
	takenAt    time.Time
}

// planRestore returns one step per part in requestedParts, or per part of the backup in dir if requestedParts is empty. It
// performs every validation that is possible before writing. The caller closes the sources of steps, even after an error.
func planRestore(cfg config.Config, dir string, requestedParts []string) (steps []restoreStep, err error) {
	if err := backup.ValidateParts(requestedParts); err != nil {
		return nil, err
	}
	directory, err := backup.Open(dir)
	if err != nil {
		return nil, err
	}
	// The ledgers are restored first, because NATS may be unreachable and only that step is idempotent.
	for _, part := range []struct{ name, file, targetPath string }{
		{backup.Ledgers, backup.LedgersFile, ""},
		{backup.Registry, backup.RegistryFile, filepath.Join(cfg.DataDir, store.FileName)},
		{backup.Collector, backup.CollectorFile, filepath.Join(cfg.DataDir, collector.FileName)},
	} {
		isRequested := slices.Contains(requestedParts, part.name)
		isPresent := directory.SHA256[part.file] != ""
		switch {
		case isRequested && !isPresent:
			return steps, fmt.Errorf("the backup has no %s, but --only includes %s", part.file, part.name)
		case !isPresent || (len(requestedParts) > 0 && !isRequested):
			continue
		case part.name == backup.Registry && cfg.Registry.Database != "":
			return steps, errors.New("the backup has a SQLite registry, but registry.database is set to PostgreSQL; " +
				"select the other parts with --only")
		case part.name == backup.Collector && directory.CountCollectorFiles() > 1:
			return steps, fmt.Errorf("the backup has the events of %d collectors, and collector sharding has been removed; "+
				"restore the other parts with --only, and the attempts-N.duckdb files as CHANGELOG.md describes", directory.CountCollectorFiles())
		}
		if err := validateTargetAbsent(part.targetPath); err != nil {
			return steps, err
		}
		source, err := directory.OpenVerifiedFile(part.file)
		if err != nil {
			return steps, err
		}
		steps = append(steps, restoreStep{source, part.targetPath, directory.TakenAt})
	}
	if steps == nil {
		return nil, fmt.Errorf("the backup contains no part to restore: the manifest in %s lists no known file", dir)
	}
	return steps, nil
}

// validateTargetAbsent returns an error if path or its WAL file exists. An old WAL would be replayed into the restored
// database.
func validateTargetAbsent(path string) error {
	for _, suffix := range []string{"", ".wal", "-wal"} {
		if _, err := os.Lstat(path + suffix); path != "" && err == nil {
			return fmt.Errorf("%s already exists, and restore never overwrites data; "+
				"stop the service and move the file, or select other parts with --only", path+suffix)
		}
	}
	return nil
}

func (s restoreStep) restorePart(ctx context.Context, cfg config.Config, out io.Writer, log *slog.Logger) error {
	if s.targetPath == "" {
		return s.restoreLedgers(ctx, cfg, out, log)
	}
	if err := os.MkdirAll(filepath.Dir(s.targetPath), 0o700); err != nil {
		return err
	}
	if err := atomic.WriteFile(s.targetPath, s.source); err != nil {
		return err
	}
	fmt.Fprintf(out, "Restored %s from the backup taken at %s\n", s.targetPath, s.takenAt.Format(time.RFC3339))
	return nil
}

func (s restoreStep) restoreLedgers(ctx context.Context, cfg config.Config, out io.Writer, log *slog.Logger) error {
	connect := cfg.ConnectNATS
	if cfg.NATS.URL == "" {
		// Without a listener, no router can read a partially restored ledger.
		cfg.NATS.Listen = ""
		cfg.TokenFile = ""
		embedded, err := cfg.StartEmbeddedNATS(log)
		if err != nil {
			return err
		}
		defer embedded.Close()
		connect = embedded.Connect
	}

	conn, err := connect("evalloop-restore", log)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !conn.IsConnected() {
		return errors.New("NATS is unreachable; start the server, or select the other parts with --only")
	}

	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	existingBuckets, err := state.RestoreLedgers(ctx, js, s.source)
	for _, bucket := range existingBuckets {
		fmt.Fprintf(out, "Skipped bucket %s, which already exists in NATS\n", bucket)
	}
	if err == nil && existingBuckets == nil {
		fmt.Fprintf(out, "Restored the spend ledgers from the backup taken at %s\n", s.takenAt.Format(time.RFC3339))
	}
	return err
}
