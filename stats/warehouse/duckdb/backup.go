package duckdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/evalloop/evalloop/stats/warehouse"
)

// Backup passes a snapshot of the database, which Open can read, to send. It implements warehouse.Exporter.
func (e *exporter) Backup(ctx context.Context, hasScheduledExport bool, send warehouse.SendFunc) error {
	if err := e.backupLimiter.acquireSlot(ctx); err != nil {
		return err
	}
	dir := e.newTempPath()
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "backup.duckdb")
	err := e.database.copyToFile(ctx, path, hasScheduledExport)
	if err == nil && hasScheduledExport {
		// The copy marks all its events as exported, which this call makes true.
		err = e.ExportNewEvents(ctx)
	}
	e.backupLimiter.releaseSlot()
	if err != nil {
		return err
	}
	return sendFile(path, send)
}

// copyToFile creates a database at path and copies all tables into it in one transaction, which gives a consistent snapshot.
func (d *database) copyToFile(ctx context.Context, path string, markExported bool) error {
	targetConfig := d.config
	targetConfig.path = path
	target, err := openPool(targetConfig)
	if err != nil {
		return err
	}
	if err := target.Close(); err != nil {
		return err
	}

	d.mu.RLock()
	defer d.mu.RUnlock()
	alias := "backup_" + rand.Text()
	if _, err := d.pool.ExecContext(ctx, fmt.Sprintf("attach %s as %s", quoteLiteral(path), alias)); err != nil {
		return err
	}
	err = runInTransaction(ctx, d.pool, func(conn *sql.Conn) error { return copyTables(ctx, conn, alias, markExported) })
	if err == nil {
		// DETACH checkpoints too, but does not report a failure.
		_, err = d.pool.Exec("checkpoint " + alias)
	}
	_, detachErr := d.pool.Exec("detach " + alias)
	return errors.Join(err, detachErr)
}

func copyTables(ctx context.Context, conn *sql.Conn, alias string, markExported bool) error {
	const query = `select table_name from duckdb_tables() where database_name = current_database() and schema_name = 'store'`
	var script strings.Builder
	var table string
	err := scanRows(ctx, conn, query, []any{&table}, func() {
		fmt.Fprintf(&script, "delete from %[1]s.store.%[2]s; insert into %[1]s.store.%[2]s from store.%[2]s;", alias, table)
	})
	if err != nil {
		return err
	}

	// A restored copy must neither overwrite the original's export files nor export their events again.
	fmt.Fprintf(&script, "update %s.store.format set id = null;", alias)
	if markExported {
		fmt.Fprintf(&script, "update %s.store.export_mark set commit_id = greatest(commit_id, (select max(commit_id) from store.events))", alias)
	}
	_, err = conn.ExecContext(ctx, script.String())
	return err
}
