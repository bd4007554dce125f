package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
	"github.com/evalloop/evalloop/stats/warehouse/duckdb"
)

// exactPercentilesSQL is the query of docs/sql.md.
const exactPercentilesSQL = `
	with models as materialized (
		select provider, model, row_number() over () as id from attempts_by_day group by provider, model
	), times as (
		select id, ms, sum(count(*)) over (partition by id order by ms) / sum(count(*)) over (partition by id)
			as share
		from attempts join models using (provider, model) where counted and outcome = 'ok' group by id, ms
	)
	select provider, model, min(ms) filter (share >= 0.5), min(ms) filter (share >= 0.95) from times join models using (id) group by all`

var historyQueries = []struct{ name, sql string }{
	{"the last hour's events", "select model, count(*) from attempts where time > now() - interval 1 hour group by all"},
	{"percentiles, rollups", "select provider, model, percentile(latencies, 0.5), percentile(latencies, 0.95) " +
		"from attempts_by_day group by all"},
	{"percentiles, exact", exactPercentilesSQL},
}

// measureHistory stores a long history in a subprocess that exits without closing the file, and then measures reads.
func measureHistory() (err error) {
	dir := *historyDir
	if dir == "" {
		if dir, err = os.MkdirTemp("", "evalloop-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if _, err := os.Stat(filepath.Join(dir, "attempts.duckdb")); err != nil {
		writerProcess := exec.Command(os.Args[0], "-history", strconv.Itoa(*history), "-dir", dir, "-fill", "-rounds", strconv.Itoa(*rounds))
		writerProcess.Stdout, writerProcess.Stderr = os.Stdout, os.Stderr
		if err := writerProcess.Run(); err != nil {
			return err
		}
	}

	start := time.Now()
	service, stop, err := startCollector(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	printResult("crash recovery time", "%.2f s", time.Since(start).Seconds())
	ctx := context.Background()
	api := client.NewCollector(service.URL)
	for _, duration := range []time.Duration{time.Hour, 6 * time.Hour, 24 * time.Hour, 14 * 24 * time.Hour, 365 * 24 * time.Hour} {
		measureAndPrintRounds(fmt.Sprintf("chart of %.0f h", duration.Hours()), func() error {
			_, err := api.GetChart(ctx, stats.ChartOptions{From: time.Now().Add(-duration), Limit: stats.MaxChartSeries})
			return err
		})
	}
	fmt.Println("  Queries run in a subprocess, whose CPU time and memory are not included.")
	for _, query := range historyQueries {
		measureAndPrintRounds(query.name, func() error {
			_, err := api.RunQuery(ctx, query.sql)
			return err
		})
	}
	measureAndPrintRounds("export of yesterday", func() error {
		file, err := api.DownloadExport(ctx, time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(io.Discard, file)
		return err
	})
	return nil
}

func printResult(name, format string, values ...any) {
	fmt.Printf("  %-26s %s\n", name, fmt.Sprintf(format, values...))
}

func measureAndPrintRounds(name string, work func() error) {
	var elapsed, cpu []float64
	for range *rounds {
		m, err := measureRun(0, func() (int, error) { return 0, work() })
		if err != nil {
			printResult(name, "failed: %v", err)
			return
		}
		elapsed = append(elapsed, m.Elapsed.Seconds())
		cpu = append(cpu, m.CPU.Seconds())
	}
	_, peakRSS := getResourceUsage()
	printResult(name, "%s s; CPU %s s; peak RSS since startup %d MiB",
		formatMedianAndRange("%.3f", elapsed), formatMedianAndRange("%.3f", cpu), peakRSS>>20)
}

// fillHistory stores -history events in -dir, in batches of the collector's size but without NATS. It does not close the store,
// to simulate a crash.
func fillHistory() error {
	const batchEvents = warehouse.OptimalAppendEvents
	const batchesPerRollup = 5
	store, err := duckdb.Open(duckdb.Options{Path: filepath.Join(*historyDir, "attempts.duckdb"), WindowSize: 200})
	if err != nil {
		return err
	}
	traffic := newTrafficGenerator(*history, true)
	batch := &warehouse.Batch{}
	var lines []byte
	m, err := measureRun(*history, func() (stored int, err error) {
		for n := 1; stored < *history && err == nil; n++ {
			lines = lines[:0]
			for range min(batchEvents, *history-stored) {
				lines = new(traffic.generateAttempt()).AppendLine(lines)
			}
			batch.ID = strconv.Itoa(n)
			batch.Decode(lines, time.Now())
			stored += len(batch.Events)
			_, err = store.Append([]*warehouse.Batch{batch})
			if err == nil && (n%batchesPerRollup == 0 || stored == *history) {
				err = store.UpdateRollups(context.Background())
			}
		}
		return stored, err
	})
	if err != nil {
		return err
	}
	fmt.Printf("A history of %d events with all fields: median (min to max) of %d rounds\n", m.Events, *rounds)
	printResult("stored and rolled up", "%.0f s; CPU %.0f s; peak RSS %d MiB", m.Elapsed.Seconds(), m.CPU.Seconds(), m.PeakRSS>>20)
	printResult("bytes per event on disk", "%.1f, including the rollups and the WAL", float64(store.MeasureDiskBytes())/float64(m.Events))
	return nil
}
