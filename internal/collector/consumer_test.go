package collector

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/publisher"
)

func TestConsumer_RedeliveredMessagesAreDeduplicated(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	storeDir, backup := t.TempDir(), t.TempDir()
	server := f.startNATS(anyPort, storeDir)
	f.cfg.NATS.URL = server.URL
	listen := strings.TrimPrefix(server.URL, "nats://")
	js := f.connectJetStream(server.URL)
	f.startCollector().stopCollector()
	f.publishLines(js, "a", formatLine(stats.OK, 1)+"bad\n"+formatLine(stats.OK, 2))
	f.publishLines(js, "", formatLine(stats.OK, 3))
	f.publishLines(js, "", formatLine(stats.OK, 3))
	published := time.Now()
	server.Close()
	must(0, os.CopyFS(backup, os.DirFS(storeDir)))

	// The collector starts before NATS. NATS is then restored from its backup, as if every acknowledgement had been lost.
	f.startCollector()
	for _, dir := range []string{storeDir, backup} {
		server = f.startNATS(listen, dir)
		f.waitUntilStreamDrained(js)
		server.Close()
	}
	f.assertRows("select ms from attempts order by ms", "[[1] [2] [3] [3]]")
	f.assertRows("select origin, line from rejected_lines", "[[NATS message 1 2]]")
	f.assertRows(fmt.Sprint("select bool_and(epoch_ms(time) <= ", published.UnixMilli()+10, ") from attempts"), "[[true]]")
	if !strings.Contains(f.scrapeMetrics(), "duplicate_batches_total 3\n") {
		t.Error("duplicate_batches_total is not 3, so the messages were not redelivered")
	}
}

func TestConsumer_DecodesSnappyAndRecordsInvalidEncodings(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t).startCollector()
	js := f.connectJetStream(f.NATSURL)
	f.publishLines(js, "", formatLine(stats.OK, 0))
	const backlog = 40_000
	events := publisher.New(js.Conn(), publisher.Options{Log: testkit.NewLogger(t), Linger: time.Hour, DrainTimeout: time.Minute})
	for i := range backlog {
		events.Publish(stats.Attempt{Provider: "p", Model: "m", Phase: stats.PhaseFree, Outcome: stats.OK, Ms: 1 + i})
	}
	events.Close()
	for _, invalid := range []struct {
		encoding string
		data     []byte
	}{
		{"gzip", []byte(formatLine(stats.OK, 1))},
		{stats.Snappy, []byte(formatLine(stats.OK, 1))},
		{stats.Snappy, s2.EncodeSnappy(nil, make([]byte, maxBatchBytes+1))},
	} {
		header := nats.Header{stats.EncodingHeader: {invalid.encoding}}
		must(js.PublishMsg(t.Context(), &nats.Msg{Subject: stats.SubjectPrefix + "test", Header: header, Data: invalid.data}))
	}
	f.waitUntilStreamDrained(js)
	f.assertRows("select count(*), count(distinct ms) from attempts", fmt.Sprintf("[[%d %[1]d]]", backlog+1))
	f.assertRows("select origin, cause from rejected_lines order by origin",
		"[[NATS message 3 the message header Content-Encoding must be snappy or absent] "+
			"[NATS message 4 the message is not a valid Snappy block] "+
			"[NATS message 5 the decompressed message exceeds the limit of 16 MiB]]")
}

func TestConsumer_ResumesAfterStreamIsRecreated(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t).startCollector()
	js := f.connectJetStream(f.NATSURL)
	for round := range 2 {
		f.publishLines(js, "", formatLine(stats.OK, 1))
		f.publishLines(js, "retried", formatLine(stats.OK, 2))
		f.publishLines(js, "reused", formatLine(stats.OK, 3+round))
		f.waitUntilStreamDrained(js)
		must(0, js.DeleteStream(t.Context(), streamName))
	}
	f.assertRows("select ms from attempts order by ms", "[[1] [1] [2] [3] [4]]")
}

const childEnvVariable = "EVALLOOP_TEST_COLLECTOR"

// childCollector is the config of a collector in a subprocess.
type childCollector struct{ DataDir, Registry, URL, NATSURL string }

// runChildCollector starts a collector configured by settings, prints its URLs, and blocks until it is killed or its parent
// exits.
func runChildCollector(settings string) {
	var c childCollector
	must(0, json.Unmarshal([]byte(settings), &c))
	cfg := config.Default()
	cfg.DataDir = c.DataDir
	cfg.Registry.URL = c.Registry
	cfg.Collector.Listen = strings.TrimPrefix(c.URL, "http://")
	cfg.NATS.Listen = strings.TrimPrefix(c.NATSURL, "nats://")
	service := must(Start(cfg, slog.Default(), time.Now))
	fmt.Println(service.URL, service.NATSURL)
	must(io.Copy(io.Discard, os.Stdin))
	os.Exit(0)
}

// startProcess starts the collector in a subprocess, and returns a function that kills it. Later calls reuse the first call's
// ports.
func (c *childCollector) startProcess(t *testing.T) (kill func()) {
	process := exec.Command(os.Args[0])
	process.Env = []string{childEnvVariable + "=" + string(must(json.Marshal(c)))}
	process.Stderr = t.Output()
	must(process.StdinPipe())
	stdout := must(process.StdoutPipe())
	must(0, process.Start())
	kill = sync.OnceFunc(func() {
		_ = process.Process.Kill() // This fails only if the child has already exited, which fails the test elsewhere.
		_ = process.Wait()
	})
	t.Cleanup(kill)
	if _, err := fmt.Fscanln(bufio.NewReader(stdout), &c.URL, &c.NATSURL); err != nil {
		t.Fatal("the collector did not start: ", err)
	}
	return kill
}

func TestCollector_StoresEachEventOnceAcrossSIGKILL(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	c := &childCollector{DataDir: f.cfg.DataDir, Registry: f.cfg.Registry.URL, URL: anyPort, NATSURL: anyPort}
	kill := c.startProcess(t)
	f.Service = &Service{URL: c.URL}
	f.getHTTPClient() // Fetch the OpenAPI document before the first kill.
	js := f.connectJetStream(c.NATSURL)
	events := publisher.New(js.Conn(), publisher.Options{Log: testkit.NewLogger(t), Linger: time.Millisecond, DrainTimeout: time.Minute})

	var sent, posts atomic.Int64
	ctx, stopSending := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	defer events.Close()
	defer senders.Wait()
	defer stopSending()
	senders.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			events.Publish(stats.Attempt{Provider: "p", Model: "m", Phase: stats.PhaseFree, Outcome: stats.OK, Ms: int(sent.Add(1))})
		}
	})
	senders.Go(func() {
		for ; ctx.Err() == nil; posts.Add(1) {
			n := int(sent.Add(1))
			for t.Context().Err() == nil && !t.Failed() {
				if _, err := f.newClient().PostAttempts(t.Context(), strconv.Itoa(n), []byte(formatLine(stats.OK, n))); err == nil {
					break
				}
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
	for round := range 4 {
		if round == 0 {
			// DuckDB's memory limit does not count this value, so the query may trigger the OOM killer.
			senders.Go(func() {
				const query = "select sum(strlen(replace(repeat('x', 1000) || range, 'x', repeat('y', 100)))) from range(1000000000)"
				_, _ = f.newClient().RunQuery(ctx, query)
			})
		}
		published, posted := events.Counts().Published, posts.Load()
		testkit.WaitUntil(t, "events arrive through both NATS and HTTP", func() bool {
			return events.Counts().Published > published+20 && posts.Load() > posted+5
		})
		kill()
		kill = c.startProcess(t)
	}
	stopSending()
	senders.Wait()
	events.Close()
	f.waitUntilStreamDrained(js)
	f.assertRows("select count(*), count(distinct ms) from attempts", fmt.Sprintf("[[%d %[1]d]]", sent.Load()))
}
