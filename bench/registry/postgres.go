package main

import (
	"context"
	"errors"
	"net/url"
	"os"

	"github.com/jackc/pgx/v5"
)

// postgresURL is "" if the benchmark uses SQLite.
var postgresURL = os.Getenv("EVALLOOP_POSTGRES")

// createPostgresSchema returns a database URL whose search_path is the new schema.
func createPostgresSchema(ctx context.Context, name string) (string, error) {
	databaseURL, err := url.Parse(postgresURL)
	if err != nil {
		// err would include the password.
		return "", errors.New("EVALLOOP_POSTGRES is not a valid URL")
	}
	query := databaseURL.Query()
	query.Set("search_path", name)
	databaseURL.RawQuery = query.Encode()
	return databaseURL.String(), execPostgres(ctx, "CREATE SCHEMA "+name)
}

func execPostgres(ctx context.Context, statement string) error {
	connection, err := pgx.Connect(ctx, postgresURL)
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	_, err = connection.Exec(ctx, statement)
	return err
}
