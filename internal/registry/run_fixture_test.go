package registry

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/registry/pgtest"
	"github.com/evalloop/evalloop/internal/testkit"
)

const (
	capitalsDataset = `{"cases":[{"id":"fr","input":"Paris","expected":"Paris"},{"id":"ng","input":"Lagos","expected":"Abuja"}]}`
	agentHarness    = `{"type":"http","target":"agent"}`
	agentRun        = `{"dataset":` + capitalsDataset + `,"harness":` + agentHarness + `}`
)

func buildTrace(caseID, answer string) string {
	return fmt.Sprintf(`{"caseId":%q,"events":[{"kind":"message","role":"assistant","text":%q}]}`, caseID, answer)
}

func buildIngestRequest(answer string) string {
	return `{"dataset":{"id":"d"},"traces":[` + buildTrace("fr", answer) + `]}`
}

func buildDataset(caseCount int) string {
	cases := make([]string, caseCount)
	for i := range cases {
		cases[i] = fmt.Sprintf(`{"id":"c%d","input":"%[1]d","expected":"%[1]d"}`, i)
	}
	return `{"cases":[` + strings.Join(cases, ",") + `]}`
}

// fakeAgent is an HTTP server that acts as both a harness target and a webhook. It echoes each request's input.
type fakeAgent struct {
	url       string
	unblocked chan struct{}

	mu              sync.Mutex
	bodies          []string
	idempotencyKeys []string
	status          int
	// firstBlockedCall counts from 1. 0 blocks no call.
	firstBlockedCall int
}

func startAgent(t testing.TB) *fakeAgent {
	agent := &fakeAgent{status: http.StatusOK, unblocked: make(chan struct{})}
	server := httptest.NewServer(agent)
	t.Cleanup(server.Close)
	agent.url = server.URL
	return agent
}

func (a *fakeAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	a.mu.Lock()
	a.bodies = append(a.bodies, string(body))
	a.idempotencyKeys = append(a.idempotencyKeys, r.Header.Get("Idempotency-Key"))
	isBlocked := a.firstBlockedCall > 0 && len(a.bodies) >= a.firstBlockedCall
	status := a.status
	a.mu.Unlock()

	if isBlocked {
		select {
		case <-a.unblocked:
		case <-r.Context().Done():
			return
		}
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, gjson.GetBytes(body, "input").Str)
}

func (a *fakeAgent) runWithLock(access func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	access()
}

// blockCallsFrom blocks the call callNumber, and all later calls, until unblockCalls is called.
func (a *fakeAgent) blockCallsFrom(callNumber int) {
	a.runWithLock(func() { a.firstBlockedCall = callNumber })
}

func (a *fakeAgent) unblockCalls() {
	close(a.unblocked)
}

func (a *fakeAgent) setStatus(status int) {
	a.runWithLock(func() { a.status = status })
}

func (a *fakeAgent) countCalls() (count int) {
	a.runWithLock(func() { count = len(a.bodies) })
	return count
}

func (a *fakeAgent) waitForCalls(t testing.TB, expectedCount int) {
	t.Helper()
	testkit.WaitUntil(t, fmt.Sprint("the agent has received ", expectedCount, " calls"), func() bool {
		return a.countCalls() >= expectedCount
	})
}

// addAgentConfig configures the target "agent" and the webhook "team" at agentURL, and the router and the trace
// source "traces" at unreachableURL.
func addAgentConfig(cfg config.Config, agentURL, unreachableURL string) config.Config {
	var endpoint config.Endpoint
	endpoint.URL = agentURL
	var source config.TraceSource
	source.Type = "mlflow"
	source.URL = unreachableURL

	cfg.Router.URL = unreachableURL
	cfg.Registry.Targets = map[string]config.Endpoint{"agent": endpoint}
	cfg.Registry.Webhooks = map[string]config.Endpoint{"team": endpoint}
	cfg.Registry.Sources = map[string]config.TraceSource{"traces": source}
	return cfg
}

func newAgentConfig(t testing.TB, agent *fakeAgent) config.Config {
	cfg := addAgentConfig(newConfig(t.TempDir(), startUnreachableNATS(t)),
		agent.url, testkit.StartDroppingServer(t, "http"))
	if pgtest.IsAvailable() {
		cfg.Registry.Database = pgtest.CreateSchema(t)
	}
	return cfg
}

func newFixtureWithAgent(t testing.TB) (*fixture, *fakeAgent) {
	agent := startAgent(t)
	return newFixtureWithConfig(t, newAgentConfig(t, agent)), agent
}

// waitForRun polls the run whose submission response is submitted until it finishes, and returns its record.
func (f *fixture) waitForRun(submitted response, headers ...string) (record response) {
	f.t.Helper()
	if submitted.status != http.StatusAccepted {
		f.t.Fatalf("submission: status %d, expected 202; body: %s", submitted.status, submitted.body)
	}
	testkit.WaitUntil(f.t, "the run has finished", func() bool {
		record = f.expectStatus(http.StatusOK, "GET "+getRecordPath(submitted), "", headers...)
		return client.Record{Status: record.getField("status")}.IsFinished()
	})
	return record
}

// executeRun submits a run, requires it to succeed, and returns its record.
func (f *fixture) executeRun(requestLine, body string) response {
	f.t.Helper()
	record := f.waitForRun(f.sendRequest(requestLine, body))
	if record.getField("status") != client.StatusSucceeded {
		f.t.Fatalf("expected the run to succeed; record: %s", record.body)
	}
	return record
}

func getRunPath(run response) string {
	return "/scorecards/" + run.getField("scorecardId")
}

func getRecordPath(run response) string {
	return getRunPath(run) + "/record"
}
