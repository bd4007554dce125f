package collector

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/stats"
)

// useExternalNATS starts a NATS server that outlives the collector, and sets nats.url to it.
func (f *fixture) useExternalNATS() jetstream.JetStream {
	f.cfg.NATS.URL = f.startNATS(anyPort, f.TempDir()).URL
	return f.connectJetStream(f.cfg.NATS.URL)
}

func (f *fixture) assertStartFails(cfg config.Config, expected string) {
	f.Helper()
	service, err := Start(cfg, testkit.NewLogger(f), f.now)
	if err == nil {
		service.Close()
	}
	if err == nil || !strings.Contains(err.Error(), expected) {
		f.Errorf("Start error = %v, expected it to contain %q", err, expected)
	}
}

func TestStart_TokenFileRequiresPasswordForEmbeddedNATS(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	f.cfg.TokenFile = "tokens.json"
	f.assertStartFails(f.cfg, "nats.user and nats.password")
}

func TestStart_RejectsNewerStreamFormat(t *testing.T) {
	f := newFixture(t)
	stream := jetstream.StreamConfig{Name: streamName, Metadata: map[string]string{"evalloop.format": "7"}}
	must(f.useExternalNATS().CreateStream(t.Context(), stream))
	f.assertStartFails(f.cfg, "the NATS stream EVALLOOP_ATTEMPTS has format 7")
}

func TestStart_RejectsSecondCollectorOnSameStream(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	js := f.useExternalNATS()
	f.startCollector().publishLines(js, "", formatLine(stats.OK, 1))
	f.waitUntilStreamDrained(js)

	second := f.cfg
	second.DataDir = t.TempDir()
	f.assertStartFails(second, "another collector is consuming")
}

// A collector of another release must find the same stream, consumer and batch IDs.
func TestEventStream_MatchesReleasedNamesAndBatchIDs(t *testing.T) {
	f := newFixture(t)
	js := f.useExternalNATS()
	f.startCollector().stopCollector()
	f.publishLines(js, "", formatLine(stats.OK, 1))
	f.publishLines(js, "message-id", formatLine(stats.OK, 2))
	stream := must(js.Stream(t.Context(), "EVALLOOP_ATTEMPTS"))
	timestamp := must(stream.GetMsg(t.Context(), 1)).Time

	f.startCollector().waitUntilStreamDrained(js)
	f.sendRequest(http.MethodPost, "/attempts", formatLine(stats.OK, 3), "Idempotency-Key", "request-key")

	c := stream.CachedInfo().Config
	actual := fmt.Sprintln(c.Subjects, c.Retention, c.Discard, c.Storage, c.MaxBytes, c.Metadata["evalloop.format"])
	if expected := "[evalloop.attempts.*] WorkQueue DiscardNew File 1073741824 1\n"; actual != expected {
		t.Errorf("stream config = %q, expected %q", actual, expected)
	}
	ownerID := must(stream.Consumer(t.Context(), "collector-0")).CachedInfo().Config.Description
	must(js.Conn().RequestWithContext(t.Context(), "evalloop.collectors."+ownerID, nil))

	f.assertRows(fmt.Sprintf("select count(*) from store.batches where id in (%d, %d, %d)",
		xxhash.Sum64String(fmt.Sprint("NATS message 1 at ", timestamp.UnixNano())),
		xxhash.Sum64String("message-id"),
		xxhash.Sum64String("request-key")), "[[3]]")
}

// newShardedStreamConfig returns the stream that a release with collector.shards leaves in NATS.
func newShardedStreamConfig(destination, layouts string) jetstream.StreamConfig {
	stream := jetstream.StreamConfig{
		Name:             "EVALLOOP_ATTEMPTS",
		Subjects:         []string{"evalloop.attempts.*"},
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: "evalloop.attempts.*", Destination: destination},
		Retention:        jetstream.WorkQueuePolicy,
		Discard:          jetstream.DiscardNew,
		Metadata:         map[string]string{"evalloop.format": "1"},
	}
	if layouts != "" {
		stream.Metadata["evalloop.layouts"] = layouts
	}
	return stream
}

func TestStart_RejectsShardedStreamUntilReshardToOneCompletes(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	js := f.useExternalNATS()
	ctx := t.Context()

	stream := must(js.CreateStream(ctx, newShardedStreamConfig("evalloop.shards.{{partition(2,1)}}.{{wildcard(1)}}", "")))
	must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "collector-1", FilterSubject: "evalloop.shards.1.*"}))
	f.assertStartFails(f.cfg, "CHANGELOG.md")

	const layouts = `[{"shards":2},{"shards":3,"id":"A"}`
	must(js.UpdateStream(ctx, newShardedStreamConfig("evalloop.shardsA.{{partition(3,1)}}.{{wildcard(1)}}", layouts+"]")))
	f.assertStartFails(f.cfg, "CHANGELOG.md")

	const reshardedLayouts = layouts + `,{"shards":1,"id":"B"}]`
	must(js.UpdateStream(ctx, newShardedStreamConfig("evalloop.shardsB.{{partition(1,1)}}.{{wildcard(1)}}", reshardedLayouts)))
	f.publishLines(js, "", formatLine(stats.OK, 1))
	f.assertStartFails(f.cfg, "CHANGELOG.md")

	handovers := must(js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: "EVALLOOP_HANDOVERS"}))
	must(handovers.PutBytes(ctx, "B/given-by-0", nil))
	f.assertStartFails(f.cfg, "CHANGELOG.md")

	must(handovers.PutBytes(ctx, "B/taken-by-0", nil))
	f.startCollector().publishLines(js, "", formatLine(stats.OK, 2))
	f.waitUntilStreamDrained(js)
	f.assertRows("select ms from attempts order by ms", "[[1] [2]]")
}

func TestConsumer_DoesNotConsumeShardedStreamDetectedAfterStart(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	storeDir := t.TempDir()
	server := f.startNATS(anyPort, storeDir)
	f.cfg.NATS.URL = server.URL
	js := f.connectJetStream(server.URL)
	must(js.CreateStream(t.Context(), newShardedStreamConfig("evalloop.shards.{{partition(2,1)}}.{{wildcard(1)}}", "")))
	const messageCount = 8
	for i := range messageCount {
		must(js.Publish(t.Context(), fmt.Sprint(stats.SubjectPrefix, i), []byte(formatLine(stats.OK, i))))
	}
	server.Close()

	f.startCollector().startNATS(strings.TrimPrefix(server.URL, "nats://"), storeDir)
	testkit.WaitUntil(t, "a request with an Idempotency-Key is rejected", func() bool {
		status, body := f.sendRequest(http.MethodPost, "/attempts", "", "Idempotency-Key", "k")
		return status == http.StatusServiceUnavailable && strings.Contains(body, "CHANGELOG.md")
	})
	stream := must(f.connectJetStream(server.URL).Stream(t.Context(), streamName))
	if state := stream.CachedInfo().State; state.Msgs != messageCount || state.Consumers != 0 {
		t.Errorf("stream has %d messages and %d consumers, expected %d and 0", state.Msgs, state.Consumers, messageCount)
	}
}

func TestShardHeader_RejectsAnyShardButZero(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t).startCollector()
	for shard, expected := range map[string]int{"0": http.StatusOK, "1": http.StatusBadRequest} {
		if status, body := f.sendRequest(http.MethodGet, "/export/days", "", "X-Evalloop-Shard", shard); status != expected {
			t.Errorf("shard %s: status = %d, expected %d: %s", shard, status, expected, body)
		}
	}
}
