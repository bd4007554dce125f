package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/claims"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// configTemplate points NATS, the collector and the router at port 0, because no measured operation needs them.
const configTemplate = `dataDir: %q
shutdown: {notice: 0s}
registry: {listen: %q, database: %q}
nats: {url: "nats://127.0.0.1:0"}
collector: {url: "http://127.0.0.1:0"}
router: {url: "http://127.0.0.1:0"}
`

// measureColumn seeds a new database of the given size, and fills one column of results.
func measureColumn(ctx context.Context, workDir string, size databaseSize, results *resultTable) (err error) {
	options := store.Options{Dir: filepath.Join(workDir, "data")}
	defer os.RemoveAll(options.Dir)
	if postgresURL != "" {
		schemaName := store.NewRandomID("bench_")
		if options.URL, err = createPostgresSchema(ctx, schemaName); err != nil {
			return err
		}
		defer func() {
			err = errors.Join(err, execPostgres(context.WithoutCancel(ctx), "DROP SCHEMA "+schemaName+" CASCADE"))
		}()
	}

	start := time.Now()
	if err := runWithStore(ctx, options, func(db *store.Store) error { return seedDatabase(ctx, db, size, start) }); err != nil {
		return err
	}
	log.Printf("stored %d versions in %.1f s", size.versionCount, time.Since(start).Seconds())

	if err := runWithStore(ctx, options, func(db *store.Store) error { return measureBackgroundJobs(ctx, db, results) }); err != nil {
		return err
	}
	return measureRegistryProcess(&benchmark{resultTable: results, size: size, ctx: ctx, workDir: workDir}, options)
}

// runWithStore opens the database, calls step, and closes it, so that a step's time excludes checkpointing the previous
// step's log.
func runWithStore(ctx context.Context, options store.Options, step func(*store.Store) error) error {
	db, err := store.Open(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(step(db), db.Close())
}

// measureBackgroundJobs records the durations of the background jobs in results. It calls the store directly, because
// no request triggers these jobs.
func measureBackgroundJobs(ctx context.Context, db *store.Store, results *resultTable) error {
	// In production, autovacuum would have collected planner statistics.
	if postgresURL != "" {
		if err := execPostgres(ctx, "ANALYZE"); err != nil {
			return err
		}
	}

	results.measureOnce("background job: downsample 1 minute of live versions", func() error {
		deletedCount, err := db.DownsampleLiveVersions(ctx, time.Now())
		return verifyResult(deletedCount >= 50, deletedCount, err)
	})
	results.measureMedian("background job: poll for unchecked claims, with none due", func() error {
		unchecked, err := claims.Collection.ListItemsDueAtVersion(ctx, db.Reader, 1000)
		return verifyResult(len(unchecked) == 0, len(unchecked), err)
	})
	return nil
}

// measureRegistryProcess starts the registry program on the seeded database, and measures all request operations.
func measureRegistryProcess(b *benchmark, options store.Options) error {
	addresses, err := subprocess.FindFreeAddresses(1)
	if err != nil {
		return err
	}
	configPath := filepath.Join(b.workDir, "config.yaml")
	if err := os.WriteFile(configPath, fmt.Appendf(nil, configTemplate, options.Dir, addresses[0], options.URL), 0o600); err != nil {
		return err
	}
	b.url = "http://" + addresses[0]
	b.registry = client.NewRegistry(b.url)

	start := time.Now()
	isReady := func() bool { return b.fetchPath("/readyz") == nil }
	process, err := subprocess.Start(b.ctx, b.workDir, isReady, filepath.Join(*programsDir, "registry"), "--config", configPath)
	if err != nil {
		return err
	}
	defer process.Stop()
	b.addCell("start-up", fmt.Sprint(time.Since(start).Milliseconds()))

	if err := b.measureOperations(); err != nil {
		return err
	}
	usage, err := subprocess.ReadUsage(process.PID)
	b.addCell("registry peak memory (MiB)", fmt.Sprintf("%.0f", usage.PeakMiB))
	return err
}
