package duckdb

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/evalloop/evalloop/schema"
)

// migrationFiles are named NNNN_description.sql and numbered consecutively from 1. Migration N upgrades a database from
// format N-1 to format N, and an empty database has format 0. Each file is a text/template over migrationData.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

type migration struct {
	name   string
	script *template.Template
}

type migrationData struct {
	Levels []rollupLevel
	// SealedMs is the initial time watermark of the rollups.
	SealedMs int64
}

// loadMigrations returns the migrations in order. It panics if an embedded file is misnumbered or malformed.
var loadMigrations = sync.OnceValue(func() (migrations []migration) {
	entries, err := fs.ReadDir(migrationFiles, "migrations")
	if err != nil {
		panic(err)
	}
	for i, entry := range entries {
		if prefix := fmt.Sprintf("%04d_", i+1); !strings.HasPrefix(entry.Name(), prefix) {
			panic(fmt.Sprintf("the name of migration %s must start with %s", entry.Name(), prefix))
		}
		script := template.Must(template.ParseFS(migrationFiles, "migrations/"+entry.Name()))
		migrations = append(migrations, migration{name: entry.Name(), script: script})
	}
	return migrations
})

// applyMigrations upgrades the database to format len(migrations). All pending migrations run in one transaction, so
// after a failure or a crash the previous release can still open the file.
func applyMigrations(pool *sql.DB, migrations []migration, now time.Time) error {
	version, err := readFormatVersion(pool)
	if err != nil {
		return err
	}
	if err := schema.ValidateFormatVersion("the database", version, len(migrations)); err != nil || version == len(migrations) {
		return err
	}

	ctx := context.Background()
	data := migrationData{Levels: rollupLevels[:], SealedMs: computeSealedMs(now)}
	return runInTransaction(ctx, pool, func(conn *sql.Conn) error {
		for _, pending := range migrations[version:] {
			if err := pending.execute(ctx, conn, data); err != nil {
				return fmt.Errorf("migration %s failed, and the database remains at format %d: %w", pending.name, version, err)
			}
		}
		_, err := conn.ExecContext(ctx, `update store.format set version = ?`, len(migrations))
		return err
	})
}

func (m migration) execute(ctx context.Context, conn *sql.Conn, data migrationData) error {
	var script strings.Builder
	if err := m.script.Execute(&script, data); err != nil {
		return err
	}
	_, err := conn.ExecContext(ctx, script.String())
	return err
}

func readFormatVersion(pool *sql.DB) (version int, err error) {
	var tableCount int
	if err := pool.QueryRow(`select count(*) from duckdb_tables()`).Scan(&tableCount); err != nil || tableCount == 0 {
		return 0, err
	}
	if err := pool.QueryRow(`select version from store.format where version > 0`).Scan(&version); err != nil {
		return 0, fmt.Errorf("the file is not a collector database (cannot read store.format): %w", err)
	}
	return version, nil
}
