package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"

	"github.com/pressly/goose/v3"
)

// A migration is a file NUMBER_name.sql, written for SQLite with upper-case types: INTEGER, REAL, TEXT and BLOB.
// INTEGER PRIMARY KEY is auto-incremented. A migration that must parse stored JSON is a function in
// migrate_json.go, and takes its number from the same sequence.
//
//go:embed migrations
var migrationFiles embed.FS

// schemaVersionTable differs from goose's default, which another program in the same database may use.
const schemaVersionTable = "evalloop_format"

func (s *Store) migrateSchema(ctx context.Context) error {
	migrations, err := s.loadMigrations()
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(s.dialect.goose, s.writer, nil,
		goose.WithGoMigrations(migrations...),
		goose.WithTableName(schemaVersionTable),
		goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}

	currentVersion, supportedVersion, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if currentVersion > supportedVersion {
		return fmt.Errorf("schema version %d is newer than the highest supported version, %d; upgrade Evalloop",
			currentVersion, supportedVersion)
	}
	_, err = provider.Up(ctx)
	return err
}

func (s *Store) loadMigrations() ([]*goose.Migration, error) {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return nil, err
	}

	var migrations []*goose.Migration
	for _, file := range files {
		version, err := goose.NumericComponent(file.Name())
		if err != nil {
			return nil, err
		}
		runFile := func(ctx context.Context, tx *sql.Tx) error {
			statements, err := migrationFiles.ReadFile("migrations/" + file.Name())
			if err != nil {
				return err
			}
			_, err = tx.ExecContext(ctx, s.dialect.translateMigration(string(statements)))
			return err
		}
		migrations = append(migrations, goose.NewGoMigration(version, &goose.GoFunc{RunTx: runFile}, nil))
	}
	for version, migrate := range jsonMigrations {
		runFunc := func(ctx context.Context, tx *sql.Tx) error {
			return migrate(ctx, &Tx{Reader: Reader{tx, s.dialect}, tx: tx})
		}
		migrations = append(migrations, goose.NewGoMigration(version, &goose.GoFunc{RunTx: runFunc}, nil))
	}
	return migrations, nil
}
