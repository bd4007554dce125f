package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

// store.labels has an ID column and then one column per label field. store.events has the columns below and then one
// column per measurement field.
const (
	commitIDColumn = iota
	atMsColumn
	labelsIDColumn
	firstMeasurementColumn
)

var (
	labelFields       = stats.ListLabelFields()
	measurementFields = stats.ListMeasurementFields()

	columnTypes = map[stats.FieldType]string{
		stats.StringField:  "VARCHAR",
		stats.IntegerField: "INTEGER",
		stats.BoolField:    "BOOLEAN",
		stats.USDField:     "DOUBLE",
	}
)

// validateEventColumns checks that the migrations created a column for each field of stats.Attempt. Rows are written by
// position into DuckDB's memory, so a mismatch would corrupt data.
func validateEventColumns(pool *sql.DB) error {
	if err := validateColumns(pool, "labels", []string{"id BIGINT"}, labelFields); err != nil {
		return err
	}
	return validateColumns(pool, "events", []string{"commit_id BIGINT", "at_ms BIGINT", "labels_id BIGINT"}, measurementFields)
}

func validateColumns(pool *sql.DB, table string, leadingColumns []string, fields []stats.Field) error {
	expected := slices.Clone(leadingColumns)
	for _, field := range fields {
		expected = append(expected, field.Column+" "+columnTypes[field.Type])
	}

	var actual []string
	var column string
	query := `select column_name || ' ' || column_type from (describe store.` + table + `)`
	if err := scanRows(context.Background(), pool, query, []any{&column}, func() { actual = append(actual, column) }); err != nil {
		return err
	}
	if !slices.Equal(actual, expected) {
		return fmt.Errorf("table store.%s has the columns %q, but stats.Attempt requires %q; a migration is missing", table, actual, expected)
	}
	return nil
}

func insertEvents(conn *sql.Conn, commitID int64, batches []*warehouse.Batch, labels *labelIDs) error {
	// Events share label pointers, and a lookup by pointer is much cheaper than a lookup by value.
	idsByPointer := map[*stats.Attempt]int64{}
	fillChunk := func(c chunk, events []stats.Event) {
		commitIDs := getColumn[int64](c, commitIDColumn)
		times := getColumn[int64](c, atMsColumn)
		labelsIDs := getColumn[int64](c, labelsIDColumn)
		for i := range events {
			event := &events[i]
			id, isCached := idsByPointer[event.Labels]
			if !isCached {
				id = labels.getOrAssignID(*event.Labels)
				idsByPointer[event.Labels] = id
			}
			commitIDs[i] = commitID
			times[i] = event.AtMs
			labelsIDs[i] = id
		}
		fillMeasurements(c, events)
	}

	return withChunkAppender(conn, "events", func(appender *chunkAppender) error {
		for _, batch := range batches {
			for events := range slices.Chunk(batch.Events, maxChunkRows) {
				err := appender.appendChunk(len(events), func(c chunk) error {
					fillChunk(c, events)
					return nil
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func fillMeasurements(c chunk, events []stats.Event) {
	for i := range measurementFields {
		if field := &measurementFields[i]; field.Type == stats.USDField {
			// A double that is rounded to nine decimals compresses as well as a small integer.
			field.CopyUSD(getColumn[float64](c, firstMeasurementColumn+i), events)
		} else {
			field.CopyIntegers(getColumn[int32](c, firstMeasurementColumn+i), events)
		}
	}
}
