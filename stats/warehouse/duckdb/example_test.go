package duckdb_test

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/evalloop/evalloop/stats/warehouse"
	"github.com/evalloop/evalloop/stats/warehouse/duckdb"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "warehouse")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	store, err := duckdb.Open(duckdb.Options{Path: filepath.Join(dir, "attempts.duckdb"), WindowSize: 200})
	if err != nil {
		panic(err)
	}
	defer store.Close()

	batch := &warehouse.Batch{ID: "batch-1"}
	batch.Decode([]byte(`{"provider":"openrouter","model":"a/b:free","phase":"free","outcome":"ok","ms":812}`), time.Now())
	for range 2 {
		results, err := store.Append([]*warehouse.Batch{batch})
		if err != nil {
			panic(err)
		}
		fmt.Println("stored:", results[0] == warehouse.Stored)
	}
	// Output:
	// stored: true
	// stored: false
}
