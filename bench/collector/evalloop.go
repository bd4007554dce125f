package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/collector"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/stats/publisher"
)

// startCollector starts a collector with the default config and dir as its data directory, and a stub registry.
func startCollector(dir string) (service *collector.Service, stop func() error, err error) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	cfg := config.Default()
	cfg.DataDir = dir
	cfg.NATS.Listen = "127.0.0.1:0"
	cfg.Collector.Listen = "127.0.0.1:0"
	cfg.Registry.URL = registry.URL
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if service, err = collector.Start(cfg, logger, time.Now); err != nil {
		registry.Close()
		return nil, nil, err
	}
	return service, func() error {
		defer registry.Close()
		return service.Close()
	}, nil
}

// runEvalloop measures the ingestion of traffic from a publisher over TCP into a collector in dir, then the rollups and a
// restart.
func runEvalloop(dir string, traffic *trafficGenerator) (m measurement, err error) {
	service, stop, err := startCollector(dir)
	if err != nil {
		return m, err
	}
	m, err = measureRun(traffic.events, func() (int, error) { return publishAndCountEvents(service, traffic) })
	if err == nil {
		var rollups measurement
		rollups, err = measureRun(traffic.events, func() (int, error) {
			return queryInteger(service, "select sum(attempts) from attempts_by_day")
		})
		m.RollUp, m.RollUpCPU = rollups.Elapsed, rollups.CPU
		m.PeakRSS = rollups.PeakRSS
	}
	if err = errors.Join(err, stop()); err != nil {
		return m, err
	}
	if m.FileBytes, err = getFileSize(filepath.Join(dir, "attempts.duckdb")); err != nil {
		return m, err
	}
	start := time.Now()
	if _, stop, err = startCollector(dir); err != nil {
		return m, err
	}
	m.Restart = time.Since(start)
	return m, stop()
}

func queryInteger(service *collector.Service, query string) (int, error) {
	result, err := client.NewCollector(service.URL).RunQuery(context.Background(), query)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(fmt.Sprint(result.Rows[0][0]))
}

func publishAndCountEvents(service *collector.Service, traffic *trafficGenerator) (storedCount int, err error) {
	conn, err := bus.Connect(service.NATSURL, "bench", slog.Default())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	eventPublisher := publisher.New(conn, publisher.Options{})
	for i := range traffic.events {
		// Apply backpressure, because Publish drops events when its queue is full.
		for i%1000 == 0 && eventPublisher.Counts().Queued > publisher.DefaultCapacity-1000 {
			time.Sleep(time.Millisecond)
		}
		eventPublisher.Publish(traffic.generateAttempt())
	}
	for eventPublisher.Counts().Queued > 0 {
		time.Sleep(time.Millisecond)
	}
	eventPublisher.Close()

	// The collector acknowledges a message after its commit. Polling NATS affects the measurement less than polling SQL.
	js, err := jetstream.New(conn)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	for ; ; time.Sleep(10 * time.Millisecond) {
		stream, err := js.Stream(ctx, "EVALLOOP_ATTEMPTS")
		if err != nil {
			return 0, err
		}
		if stream.CachedInfo().State.Msgs == 0 {
			return queryInteger(service, "select count(*) from attempts")
		}
	}
}
