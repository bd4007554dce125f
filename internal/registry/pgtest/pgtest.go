// Package pgtest gives each test its own schema on the PostgreSQL server whose URL is in EVALLOOP_POSTGRES.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

const urlVariable = "EVALLOOP_POSTGRES"

// IsAvailable reports whether EVALLOOP_POSTGRES is set.
func IsAvailable() bool {
	return os.Getenv(urlVariable) != ""
}

// CreateSchema returns the connection URL of an empty schema, which is dropped after the test.
// It skips the test unless IsAvailable is true.
func CreateSchema(t testing.TB) string {
	t.Helper()
	if !IsAvailable() {
		t.Skip(urlVariable + " is not set")
	}
	address, err := url.Parse(os.Getenv(urlVariable))
	if err != nil {
		t.Fatal(urlVariable + " is not a valid URL")
	}

	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, "CREATE SCHEMA "+name)
	t.Cleanup(func() { Exec(t, "DROP SCHEMA "+name+" CASCADE") })

	query := address.Query()
	query.Set("search_path", name)
	address.RawQuery = query.Encode()
	return address.String()
}

// Exec runs statement on a new connection.
func Exec(t testing.TB, statement string) {
	t.Helper()
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, os.Getenv(urlVariable))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close(ctx)
	if _, err := connection.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}

// ForEachDatabase runs test as two subtests: with an empty url, which selects SQLite, and with a PostgreSQL schema.
func ForEachDatabase(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "") })
	t.Run("postgres", func(t *testing.T) { test(t, CreateSchema(t)) })
}
