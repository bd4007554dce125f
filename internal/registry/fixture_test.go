package registry

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/registry/pgtest"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDataDirVariable); dir != "" {
		serveRegistryUntilKilled(dir)
	}
	goleak.VerifyTestMain(m)
}

var epoch = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)

// fixture is a running registry with a fake clock, which reads epoch plus elapsed.
type fixture struct {
	*Service
	t       testing.TB
	cfg     config.Config
	client  *client.Registry
	elapsed atomic.Int64
	// validator checks each response of sendRequest against /openapi.json. It is nil in benchmarks.
	validator *testkit.ResponseValidator
}

func skipInShortMode(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow test skipped with -short")
	}
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startUnreachableNATS(t testing.TB) (url string) {
	return testkit.StartDroppingServer(t, "nats")
}

func newConfig(dataDir, natsURL string) config.Config {
	cfg := config.Default()
	cfg.DataDir = dataDir
	cfg.NATS.URL = natsURL
	cfg.Registry.Listen = "127.0.0.1:0"
	// No test may reach a router on the default port.
	cfg.Router.URL = "http://127.0.0.1:0"
	return cfg
}

// newFixture starts a registry whose NATS is unreachable, so every test also shows that writes do not depend on it.
// The database is PostgreSQL if pgtest has a server.
func newFixture(t testing.TB) *fixture {
	cfg := newConfig(t.TempDir(), startUnreachableNATS(t))
	if pgtest.IsAvailable() {
		cfg.Registry.Database = pgtest.CreateSchema(t)
	}
	return newFixtureWithConfig(t, cfg)
}

func newFixtureWithConfig(t testing.TB, cfg config.Config) *fixture {
	f := &fixture{t: t, cfg: cfg}
	f.startService()
	t.Cleanup(func() { requireNoError(t, f.Close()) })
	if _, isBenchmark := t.(*testing.B); !isBenchmark {
		f.validator = testkit.NewResponseValidator(t, []byte(f.getPath("/openapi.json").body))
	}
	return f
}

func (f *fixture) startService() {
	now := func() time.Time { return epoch.Add(time.Duration(f.elapsed.Load())) }
	service, err := Start(f.cfg, testkit.NewLogger(f.t), now)
	requireNoError(f.t, err)
	f.Service = service
	f.client = client.NewRegistry(service.URL)
}

func (f *fixture) restartService() {
	requireNoError(f.t, f.Close())
	f.startService()
}

func (f *fixture) advanceClock(duration time.Duration) {
	f.elapsed.Add(int64(duration))
}

// response has the status 0 and the error message as its body if the request failed.
type response struct {
	status int
	etag   string
	body   string
}

// getField returns the value at a gjson path in the body.
func (r response) getField(path string) string {
	return gjson.Get(r.body, path).String()
}

// sendRequest sends an HTTP request to the registry, and returns the response. It takes a request line such as "GET
// /feed", and headers as alternating names and values. It may be called from any goroutine.
func (f *fixture) sendRequest(requestLine, body string, headers ...string) response {
	method, path, _ := strings.Cut(requestLine, " ")
	request, err := http.NewRequest(method, f.URL+path, strings.NewReader(body))
	if err != nil {
		return response{body: err.Error()}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	// A pooled connection that was dialled and never used would delay Close by five seconds.
	request.Close = true

	httpResponse, err := http.DefaultClient.Do(request)
	if err != nil {
		return response{body: err.Error()}
	}
	defer httpResponse.Body.Close()
	content, err := io.ReadAll(httpResponse.Body)
	if err != nil {
		return response{body: err.Error()}
	}
	if f.validator != nil {
		f.validator.Validate(request, httpResponse, content)
	}
	return response{httpResponse.StatusCode, httpResponse.Header.Get("ETag"), string(content)}
}

func (f *fixture) expectStatus(status int, requestLine, body string, headers ...string) response {
	f.t.Helper()
	actual := f.sendRequest(requestLine, body, headers...)
	if actual.status != status {
		f.t.Errorf("%.200s: status %d, expected %d; body: %.500s", requestLine, actual.status, status, actual.body)
	}
	return actual
}

func (f *fixture) pushScorecard(document string) response {
	f.t.Helper()
	return f.expectStatus(http.StatusCreated, "POST /scorecards", document)
}

func (f *fixture) getPath(path string) response {
	f.t.Helper()
	return f.expectStatus(http.StatusOK, "GET "+path, "")
}

func (f *fixture) assertEqual(actual, expected string) {
	f.t.Helper()
	if actual != expected {
		f.t.Errorf("values differ:\nactual:   %s\nexpected: %s", actual, expected)
	}
}

func (f *fixture) assertContains(actual, substring string) {
	f.t.Helper()
	if !strings.Contains(actual, substring) {
		f.t.Errorf("expected substring %q in: %.500s", substring, actual)
	}
}

func (f *fixture) waitForPolls(expectedCount int) {
	line := fmt.Sprintf("\nevalloop_registry_polls_waiting %d\n", expectedCount)
	testkit.WaitUntil(f.t, fmt.Sprint(expectedCount, " polls are waiting"), func() bool {
		return strings.Contains(f.getPath("/metrics").body, line)
	})
}

// waitForField polls path until the response has the value expected at the gjson path field.
func (f *fixture) waitForField(path, field, expected string) (actual response) {
	f.t.Helper()
	testkit.WaitUntil(f.t, fmt.Sprintf("%s of %s is %s", field, path, expected), func() bool {
		actual = f.getPath(path)
		return actual.getField(field) == expected
	})
	return actual
}

func buildScore(model, task string, value float64) string {
	const format = `{"model":%q,"task":%q,"metric":"m","value":%v,"higherIsBetter":true,"n":100,"measuredAt":"2026-10-30"}`
	return fmt.Sprintf(format, model, task, value)
}

func buildScorecard(source string, scores ...string) string {
	const format = `{"schema":"model-scorecard/1","source":%s,"generatedAt":"2026-10-30","scores":[%s]}`
	quotedSource, _ := json.Marshal(source)
	return fmt.Sprintf(format, quotedSource, strings.Join(scores, ","))
}

// newScorecard returns a scorecard with one score, which has the given value.
func newScorecard(source string, value int) string {
	return buildScorecard(source, buildScore("a", "t", float64(value)))
}

// addMembers appends members to a JSON object.
func addMembers(object, members string) string {
	return object[:len(object)-1] + "," + members + "}"
}

func buildCandidates(ids ...string) string {
	models := make([]string, len(ids))
	for i, id := range ids {
		models[i] = fmt.Sprintf(`{"id":%q,"provider":"p","roles":["paid"]}`, id)
	}
	const format = `{"schema":"model-candidates/1","source":"router","generatedAt":"2026-10-30","models":[%s]}`
	return fmt.Sprintf(format, strings.Join(models, ","))
}
