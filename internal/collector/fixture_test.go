package collector

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

const anyPort = "127.0.0.1:0"

func TestMain(m *testing.M) {
	if settings := os.Getenv(childEnvVariable); settings != "" {
		runChildCollector(settings)
	}
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipping a slow collector test in short mode")
	}
}

// fixture is a collector with an adjustable clock and a stub registry. It validates every HTTP response against the
// collector's OpenAPI document.
type fixture struct {
	*testing.T
	*Service
	cfg config.Config

	getHTTPClient func() *http.Client
	clockOffset   atomic.Int64
	registryDown  atomic.Bool
	pushCount     atomic.Int64
	lastPushed    atomic.Pointer[scorecard.Scorecard]
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, cfg: config.Default()}
	f.getHTTPClient = sync.OnceValue(f.newValidatingClient)
	registry := httptest.NewServer(http.HandlerFunc(f.handleRegistryRequest))
	t.Cleanup(registry.Close)

	f.cfg.DataDir = t.TempDir()
	f.cfg.NATS.Listen = anyPort
	f.cfg.Collector.Listen = anyPort
	f.cfg.Collector.PublishEvery = 10 * time.Millisecond
	f.cfg.Registry.URL = registry.URL
	return f
}

func (f *fixture) handleRegistryRequest(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || f.registryDown.Load() || r.Method != http.MethodPost {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	f.lastPushed.Store(must(scorecard.Parse(body, f.now())))
	f.pushCount.Add(1)
	fmt.Fprint(w, "{}")
}

func (f *fixture) newValidatingClient() *http.Client {
	response := must(http.Get(f.URL + "/openapi.json"))
	defer response.Body.Close()
	validator := testkit.NewResponseValidator(f, must(io.ReadAll(response.Body)))
	return &http.Client{Transport: validator.WrapTransport(http.DefaultTransport)}
}

func (f *fixture) now() time.Time { return time.Now().Add(time.Duration(f.clockOffset.Load())) }

func (f *fixture) startCollector() *fixture {
	f.Service = must(Start(f.cfg, testkit.NewLogger(f), f.now))
	f.Cleanup(f.stopCollector)
	return f
}

func (f *fixture) stopCollector() {
	if err := f.Close(); err != nil {
		f.Error(err)
	}
}

func (f *fixture) newClient() *client.Collector {
	return client.NewCollector(f.URL, client.WithHTTPClient(f.getHTTPClient()))
}

func (f *fixture) startNATS(listen, storeDir string) *bus.Server {
	server := must(bus.StartServer(bus.ServerOptions{Listen: listen, StoreDir: storeDir, Log: testkit.NewLogger(f)}))
	f.Cleanup(server.Close)
	return server
}

func (f *fixture) connectJetStream(url string) jetstream.JetStream {
	conn := must(bus.Connect(url, "test", testkit.NewLogger(f)))
	f.Cleanup(conn.Close)
	return must(jetstream.New(conn))
}

// publishLines waits until the stream exists, and publishes lines as one message. If messageID is empty, the message has no ID.
func (f *fixture) publishLines(js jetstream.JetStream, messageID, lines string) {
	testkit.WaitUntil(f, "the stream exists", func() bool {
		_, err := js.Stream(f.Context(), streamName)
		return err == nil
	})
	message := &nats.Msg{Subject: stats.SubjectPrefix + "test", Data: []byte(lines)}
	must(js.PublishMsg(f.Context(), message, jetstream.WithMsgID(messageID)))
}

// waitUntilStreamDrained waits until the collector has acknowledged every message.
func (f *fixture) waitUntilStreamDrained(js jetstream.JetStream) {
	testkit.WaitUntil(f, "the stream is empty", func() bool {
		stream, err := js.Stream(f.Context(), streamName)
		return err == nil && stream.CachedInfo().State.Msgs == 0
	})
}

func (f *fixture) assertRows(query, expected string) {
	f.Helper()
	if actual := fmt.Sprint(must(f.newClient().RunQuery(f.Context(), query)).Rows); actual != expected {
		f.Errorf("%s\n  actual %s\nexpected %s", query, actual, expected)
	}
}

// sendRequest sends an HTTP request to the collector, and returns the response's status and body. headers alternates names and
// values.
func (f *fixture) sendRequest(method, path, requestBody string, headers ...string) (status int, body string) {
	request := must(http.NewRequestWithContext(f.Context(), method, f.URL+path, strings.NewReader(requestBody)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := f.getHTTPClient().Do(request)
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (f *fixture) scrapeMetrics() string {
	_, body := f.sendRequest(http.MethodGet, "/metrics", "")
	return body
}

func formatLine(outcome stats.Outcome, latencyMs int) string {
	return fmt.Sprintf(`{"provider":"p","model":"m","phase":"free","outcome":%q,"ms":%d}`+"\n", outcome, latencyMs)
}
