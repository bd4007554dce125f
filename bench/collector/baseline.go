package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"path/filepath"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/stats"
)

// baselineEvent is the event of the baseline, which has a fixed set of fields.
type baselineEvent struct {
	At               time.Time     `json:"at"`
	Provider         string        `json:"provider"`
	Model            string        `json:"model"`
	Phase            stats.Phase   `json:"phase"`
	Outcome          stats.Outcome `json:"outcome"`
	Status           int           `json:"status"`
	Ms               int           `json:"ms"`
	Kind             string        `json:"kind,omitempty"`
	Router           string        `json:"router,omitempty"`
	Profile          string        `json:"profile,omitempty"`
	Position         int           `json:"position,omitempty"`
	Final            bool          `json:"final,omitempty"`
	FirstTokenMs     int           `json:"firstTokenMs,omitempty"`
	PromptTokens     int           `json:"promptTokens,omitempty"`
	CompletionTokens int           `json:"completionTokens,omitempty"`
	CostUSD          float64       `json:"costUsd,omitempty"`
}

func newBaselineEvent(a stats.Attempt) baselineEvent {
	return baselineEvent{
		At: a.At.Truncate(time.Millisecond), Provider: a.Provider, Model: a.Model, Phase: a.Phase, Outcome: a.Outcome,
		Status: a.Status, Ms: a.Ms, Kind: a.Kind, Router: a.Router, Profile: a.Profile, Position: a.Position, Final: a.Final,
		FirstTokenMs: a.FirstTokenMs, PromptTokens: a.PromptTokens, CompletionTokens: a.CompletionTokens, CostUSD: a.CostUSD,
	}
}

const (
	basicColumns    = `"at" timestamp, provider varchar, model varchar, phase varchar, outcome varchar, status integer, ms integer`
	optionalColumns = `, kind varchar, router varchar, profile varchar, "position" integer, final boolean,
		first_token_ms integer, prompt_tokens integer, completion_tokens integer, cost_usd double`
	flushEventCount = 10_000
)

// runBaseline measures the ingestion of traffic into dir with one event per message, encoding/json and DuckDB's appender. The
// comparison favors the baseline: it has no fsync in NATS, no validation, no deduplication, only the columns in use, and one
// acknowledgement per flush.
func runBaseline(dir string, traffic *trafficGenerator) (m measurement, err error) {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: dir, NoSigs: true})
	if err != nil {
		return m, err
	}
	broker.Start()
	defer broker.WaitForShutdown()
	defer broker.Shutdown()
	conn, err := nats.Connect(broker.ClientURL())
	if err != nil {
		return m, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return m, err
	}
	consumer, err := createBaselineConsumer(js)
	if err != nil {
		return m, err
	}

	path := filepath.Join(dir, "baseline.duckdb")
	connector, err := duckdb.NewConnector(path, nil)
	if err != nil {
		return m, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	columns := basicColumns
	if traffic.full {
		columns += optionalColumns
	}
	if _, err := db.Exec("create table attempts (" + columns + ")"); err != nil {
		return m, err
	}
	m, err = measureRun(traffic.events, func() (stored int, err error) {
		var group errgroup.Group
		group.Go(func() error { return publishBaselineEvents(js, traffic) })
		group.Go(func() error { return appendBaselineEvents(consumer, connector, traffic) })
		if err := group.Wait(); err != nil {
			return 0, err
		}
		err = db.QueryRow("select count(*) from attempts").Scan(&stored)
		return stored, err
	})
	if err = errors.Join(err, db.Close()); err != nil {
		return m, err
	}
	m.FileBytes, err = getFileSize(path)
	return m, err
}

func createBaselineConsumer(js jetstream.JetStream) (jetstream.Consumer, error) {
	stream, err := js.CreateStream(context.Background(), jetstream.StreamConfig{Name: "attempts"})
	if err != nil {
		return nil, err
	}
	config := jetstream.ConsumerConfig{Durable: "baseline", AckPolicy: jetstream.AckAllPolicy, MaxAckPending: -1}
	return stream.CreateConsumer(context.Background(), config)
}

func publishBaselineEvents(js jetstream.JetStream, traffic *trafficGenerator) error {
	for range traffic.events {
		line, err := json.Marshal(newBaselineEvent(traffic.generateAttempt()))
		if err != nil {
			return err
		}
		if _, err := js.PublishAsync("attempts", line, jetstream.WithStallWait(time.Minute)); err != nil {
			return err
		}
	}
	return nil
}

func appendBaselineEvents(consumer jetstream.Consumer, connector *duckdb.Connector, traffic *trafficGenerator) error {
	conn, err := connector.Connect(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	appender, err := duckdb.NewAppenderFromConn(conn, "", "attempts")
	if err != nil {
		return err
	}
	defer appender.Close()
	messages, err := consumer.Messages(jetstream.PullMaxMessages(flushEventCount))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for n := 1; n <= traffic.events; n++ {
		message, err := messages.Next()
		if err != nil {
			return err
		}
		var e baselineEvent
		if err := json.Unmarshal(message.Data(), &e); err != nil {
			return err
		}
		row := []driver.Value{e.At, e.Provider, e.Model, string(e.Phase), string(e.Outcome), e.Status, e.Ms}
		if traffic.full {
			row = append(row, e.Kind, e.Router, e.Profile, e.Position, e.Final, e.FirstTokenMs, e.PromptTokens, e.CompletionTokens, e.CostUSD)
		}
		if err = appender.AppendRow(row...); err == nil && (n%flushEventCount == 0 || n == traffic.events) {
			err = errors.Join(appender.Flush(), message.Ack())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
