package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	duckdbgo "github.com/duckdb/duckdb-go/v2"
)

// quoteLiteral quotes text for positions in SQL that do not accept a parameter.
func quoteLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func runInTransaction(ctx context.Context, pool *sql.DB, work func(*sql.Conn) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	// Closing the connection rolls back an uncommitted transaction.
	defer conn.Close()

	if _, err := conn.ExecContext(ctx, "begin"); err != nil {
		return err
	}
	if err := work(conn); err != nil {
		return err
	}
	// A cancellation could interrupt the checkpoint that may follow the commit.
	_, err = conn.ExecContext(context.WithoutCancel(ctx), "commit")
	return err
}

// withAppender calls write with an appender for store.<table>, in the transaction of conn.
func withAppender(conn *sql.Conn, table string, write func(*duckdbgo.Appender) error) error {
	return conn.Raw(func(driverConn any) error {
		appender, err := duckdbgo.NewAppenderFromConn(driverConn.(driver.Conn), "store", table)
		if err != nil {
			return err
		}
		return errors.Join(write(appender), appender.Close())
	})
}

// appendRows appends a small number of rows to store.<table>.
func appendRows(conn *sql.Conn, table string, rows [][]driver.Value) error {
	if len(rows) == 0 {
		return nil
	}
	return withAppender(conn, table, func(appender *duckdbgo.Appender) error {
		for _, row := range rows {
			if err := appender.AppendRow(row...); err != nil {
				return err
			}
		}
		return nil
	})
}

// queryer is a *sql.DB or a *sql.Conn.
type queryer interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// scanRows scans each row of query into targets and then calls visit.
func scanRows(ctx context.Context, db queryer, query string, targets []any, visit func(), args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()

	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// findCommitLimit returns the highest commit ID among the first maxEvents events that match condition, or 0 if there are
// none. hasMore reports whether further events may match.
func findCommitLimit(ctx context.Context, conn *sql.Conn, condition string, maxEvents int) (commitID int64, hasMore bool, err error) {
	query := fmt.Sprintf(`
		select coalesce(max(commit_id), 0), count(*) = %[2]d
		from (select commit_id from store.events where %[1]s limit %[2]d)`, condition, maxEvents)
	err = conn.QueryRowContext(ctx, query).Scan(&commitID, &hasMore)
	return commitID, hasMore, err
}

// buildRetainedCommitSQL returns an expression for the lowest commit ID among the newest rowCount rows of store.<table>.
func buildRetainedCommitSQL(table string, rowCount int) string {
	return fmt.Sprintf(`coalesce((select commit_id from store.%s order by commit_id desc limit 1 offset %d), 0)`, table, rowCount-1)
}
