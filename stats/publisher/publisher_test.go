package publisher_test

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/publisher"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startServer(t testing.TB, listen string) *bus.Server {
	server := must(bus.StartServer(bus.ServerOptions{Listen: listen, StoreDir: t.TempDir(), Log: testkit.NewLogger(t)}))
	t.Cleanup(server.Close)
	return server
}

func connectClient(t testing.TB, server *bus.Server) *nats.Conn {
	conn := must(bus.Connect(server.URL, "test", testkit.NewLogger(t)))
	t.Cleanup(conn.Close)
	return conn
}

func createStream(t testing.TB, conn *nats.Conn) jetstream.Stream {
	config := jetstream.StreamConfig{Name: "s", Subjects: []string{stats.SubjectPrefix + "*"}}
	return must(must(jetstream.New(conn)).CreateStream(t.Context(), config))
}

func newNumberedAttempt(sequenceNumber int) stats.Attempt {
	return stats.Attempt{Provider: "p", Model: strings.Repeat("m", 200), Phase: stats.PhaseFree, Outcome: stats.OK, Ms: sequenceNumber}
}

// assertEachEventStoredOnce checks that stream has exactly the events numbered 0 to eventCount-1.
func assertEachEventStoredOnce(t *testing.T, stream jetstream.Stream, eventCount int) {
	t.Helper()
	seen := make([]bool, eventCount)
	var lines stats.Lines
	for i := range must(stream.Info(t.Context())).State.Msgs {
		message := must(stream.GetMsg(t.Context(), i+1))
		if message.Header.Get(stats.EncodingHeader) == stats.Snappy {
			message.Data = must(snappy.DecodeStrict(nil, message.Data))
		}
		lines.Decode(string(message.Data), time.Now())
		for _, a := range lines.Events {
			if seen[a.Ms] {
				t.Fatalf("event %d is in the stream twice", a.Ms)
			}
			seen[a.Ms] = true
			eventCount--
		}
	}
	if eventCount != 0 {
		t.Errorf("%d events are missing from the stream", eventCount)
	}
}

func TestClose_DrainsEventsFromConcurrentCallers(t *testing.T) {
	conn := connectClient(t, startServer(t, "127.0.0.1:0"))
	stream := createStream(t, conn)
	p := publisher.New(conn, publisher.Options{Log: testkit.NewLogger(t), Linger: time.Hour, DrainTimeout: time.Minute})
	const callers, eventsPerCaller = 64, 300
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for i := range eventsPerCaller {
				p.Publish(newNumberedAttempt(caller*eventsPerCaller + i))
			}
		})
	}
	running.Wait()
	p.Close()
	p.Publish(newNumberedAttempt(0))
	if actual, expected := p.Counts(), (publisher.Counts{Published: callers * eventsPerCaller, Dropped: 1}); actual != expected {
		t.Errorf("Counts() = %+v, expected %+v", actual, expected)
	}
	assertEachEventStoredOnce(t, stream, callers*eventsPerCaller)
}

func TestPublish_SplitsIncompressibleChunkAndDropsOversizedEvent(t *testing.T) {
	conn := connectClient(t, startServer(t, "127.0.0.1:0"))
	stream := createStream(t, conn)
	p := publisher.New(conn, publisher.Options{Log: testkit.NewLogger(t), Linger: time.Hour, DrainTimeout: time.Minute})
	const events = 9000
	for i := range events {
		attempt := newNumberedAttempt(i)
		for attempt.Model = ""; len(attempt.Model) < 400; {
			attempt.Model += rand.Text()
		}
		p.Publish(attempt)
		if i == events/2 {
			randomBytes := make([]byte, conn.MaxPayload())
			must(rand.Read(randomBytes))
			attempt.Model = hex.EncodeToString(randomBytes)
			p.Publish(attempt)
		}
	}
	p.Close()
	if actual, expected := p.Counts(), (publisher.Counts{Published: events, Dropped: 1}); actual != expected {
		t.Errorf("Counts() = %+v, expected %+v", actual, expected)
	}
	assertEachEventStoredOnce(t, stream, events)
}

func TestPublish_QueuesUpToCapacityUntilStreamExists(t *testing.T) {
	stoppedServer := startServer(t, "127.0.0.1:0")
	stoppedServer.Close()
	conn := connectClient(t, stoppedServer)
	p := publisher.New(conn, publisher.Options{Log: testkit.NewLogger(t), Capacity: 10})
	defer p.Close()
	for i := range 15 {
		p.Publish(newNumberedAttempt(i))
	}
	if actual, expected := p.Counts(), (publisher.Counts{Dropped: 5, Queued: 10}); actual != expected {
		t.Errorf("Counts() = %+v, expected %+v", actual, expected)
	}
	other := connectClient(t, startServer(t, strings.TrimPrefix(stoppedServer.URL, "nats://")))
	testkit.WaitUntil(t, "the publisher has sent a message while no stream exists", func() bool { return conn.Stats().OutMsgs > 0 })
	stream := createStream(t, other)
	testkit.WaitUntil(t, "all queued events are published", func() bool { return p.Counts().Published == 10 })
	assertEachEventStoredOnce(t, stream, 10)
}

func TestPublish_RetriesIdenticalMessageUntilDrainTimeout(t *testing.T) {
	conn := connectClient(t, startServer(t, "127.0.0.1:0"))
	subscription := must(conn.SubscribeSync(stats.SubjectPrefix + "*"))
	p := publisher.New(conn, publisher.Options{Log: testkit.NewLogger(t), DrainTimeout: time.Millisecond})
	p.Publish(newNumberedAttempt(1))
	first := must(subscription.NextMsg(time.Minute))
	p.Publish(newNumberedAttempt(2))
	if err := first.Respond([]byte(`{"error":{"code":503,"description":"full"}}`)); err != nil {
		t.Fatal(err)
	}
	retry := must(subscription.NextMsg(time.Minute))
	if strings.Contains(string(retry.Data), `"ms":2`) {
		retry = must(subscription.NextMsg(time.Minute))
	}
	// The subject ends in the publisher's random token, and a batch ID is that token and a sequence number.
	token := strings.TrimPrefix(first.Subject, "evalloop.attempts.")
	if actual := first.Header.Get("Nats-Msg-Id"); len(token) != 26 || actual != token+"-1" {
		t.Errorf("subject = %q and Nats-Msg-Id = %q, expected evalloop.attempts.TOKEN and TOKEN-1", first.Subject, actual)
	}
	if !json.Valid(first.Data) {
		t.Errorf("the payload %q is not valid JSON", first.Data)
	}
	id := first.Header.Get(nats.MsgIdHdr)
	if id == "" || id != retry.Header.Get(nats.MsgIdHdr) || string(first.Data) != string(retry.Data) {
		t.Errorf("the first message is %v %s, and its retry is %v %s; expected equal IDs and payloads",
			first.Header, first.Data, retry.Header, retry.Data)
	}
	p.Close()
	if actual, expected := p.Counts(), (publisher.Counts{Dropped: 2}); actual != expected {
		t.Errorf("Counts() = %+v, expected %+v", actual, expected)
	}
}

// BenchmarkPublish measures only Publish, so Capacity is large enough for every event.
func BenchmarkPublish(b *testing.B) {
	conn := connectClient(b, startServer(b, "127.0.0.1:0"))
	createStream(b, conn)
	p := publisher.New(conn, publisher.Options{Capacity: b.N, DrainTimeout: time.Minute})
	defer p.Close()
	attempt := newNumberedAttempt(1)
	b.SetParallelism(32)
	b.ResetTimer()
	b.RunParallel(func(calls *testing.PB) {
		for calls.Next() {
			p.Publish(attempt)
		}
	})
	b.StopTimer()
}
