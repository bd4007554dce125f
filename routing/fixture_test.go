package routing_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	threePhases = `
free: {provider: a, fast: [free-1, free-2], strong: [strong-1], vision: [vision-1]}
paid: {provider: a, models: [paid-1], allow: true}
fallbacks: [{provider: b, models: [fallback-1]}]
`
	onePaidModel = "paid: {provider: a, models: [paid-1], allow: true}\n"
)

var (
	unavailableModel = simulator.Behaviour{Status: http.StatusServiceUnavailable}
	// tenCentModel charges $0.10 for its 1,000 output tokens.
	tenCentModel = simulator.Behaviour{CompletionPrice: 1e-4, CompletionTokens: 1000}

	unavailableFailure = &providers.Failure{Kind: providers.KindUnavailable, Status: http.StatusServiceUnavailable}

	imageMessages = formatPartMessages(`{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}`)
)

// fixture is a router and the events that it has reported.
type fixture struct {
	*routing.Router
	t testing.TB

	mu     sync.Mutex
	events []stats.Attempt
}

func newFixture(t testing.TB, configYAML string, options routing.Options) *fixture {
	t.Helper()
	var config routing.Config
	decoder := yaml.NewDecoder(strings.NewReader(configYAML))
	decoder.KnownFields(true)
	if err := decoder.Decode(&config); err != nil {
		t.Fatal(err)
	}

	f := &fixture{t: t}
	options.OnAttempt = func(attempt stats.Attempt) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.events = append(f.events, attempt)
	}
	router, err := routing.New(config, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(router.Close)
	f.Router = router
	return f
}

// newSimulatorFixture returns a fixture whose providers are one simulator, which has no catalog and serves any model.
func newSimulatorFixture(t *testing.T, configYAML string) (*fixture, *simulator.Server) {
	t.Helper()
	sim := startSimulator(t)
	sim.SetDefault(simulator.Behaviour{})
	sim.SetCatalogResponse(http.StatusNotFound, "")
	return newFixture(t, formatProviders(sim)+configYAML, routing.Options{}), sim
}

// newCatalogFixture is like newSimulatorFixture, but the simulator lists and serves exactly models.
func newCatalogFixture(t *testing.T, configYAML string, models map[string]simulator.Behaviour) (*fixture, *simulator.Server) {
	t.Helper()
	sim := startSimulator(t)
	for id, behaviour := range models {
		sim.SetModel(id, behaviour)
	}
	return newFixture(t, formatProviders(sim)+configYAML, routing.Options{}), sim
}

// newFakeFixture returns a fixture whose providers a, b and c are provider.
func newFakeFixture(t testing.TB, configYAML string, provider fakeProvider) *fixture {
	adapters := map[string]providers.Provider{"a": provider, "b": provider, "c": provider}
	return newFixture(t, "providers: {a: {}, b: {}, c: {}}\n"+configYAML, routing.Options{Adapters: adapters})
}

// newAdapterOptions returns options in which provider is the adapter of the provider "a".
func newAdapterOptions(provider fakeProvider) routing.Options {
	return routing.Options{Adapters: map[string]providers.Provider{"a": provider}}
}

func formatProviders(sim *simulator.Server) string {
	return fmt.Sprintf(`
providers:
  a: {type: openai-compatible, baseUrl: %[1]q, apiKey: key-a}
  b: {type: openai-compatible, baseUrl: %[1]q, apiKey: key-b, anyModel: true}
  openrouter: {baseUrl: %[1]q, apiKey: key-openrouter}
  keyless: {type: openrouter, baseUrl: %[1]q}
`, sim.URL)
}

func startSimulator(t testing.TB) *simulator.Server {
	t.Helper()
	sim, err := simulator.Start()
	if err != nil {
		t.Fatal(err)
	}
	sim.StartRecording()
	t.Cleanup(providers.CloseIdleConnections)
	t.Cleanup(sim.Close)
	return sim
}

// getLastRequestField returns the value at path in the body of the last request that sim received.
func getLastRequestField(sim *simulator.Server, path string) gjson.Result {
	requests := sim.Requests()
	return gjson.GetBytes(requests[len(requests)-1].Body, path)
}

// newRequest returns a chat request for model, with extraMembers added to its JSON object.
func newRequest(t testing.TB, model string, stream bool, extraMembers ...string) *routing.Request {
	t.Helper()
	members := append([]string{fmt.Sprintf(`"model": %q, "stream": %v`, model, stream)}, extraMembers...)
	if !slices.ContainsFunc(extraMembers, func(member string) bool { return strings.HasPrefix(member, `"messages"`) }) {
		members = append(members, `"messages": [{"role": "user", "content": "Hello"}]`)
	}
	request, err := routing.ParseRequest([]byte("{" + strings.Join(members, ", ") + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

// formatPartMessages returns a "messages" member with one user message that consists of parts.
func formatPartMessages(parts ...string) string {
	return `"messages": [{"role": "user", "content": [` + strings.Join(parts, ", ") + `]}]`
}

// sendRequest calls Do, and reads a streaming answer into its Body.
func (f *fixture) sendRequest(request *routing.Request) (*routing.Answer, error) {
	answer, err := f.Do(f.t.Context(), request)
	if err != nil || answer.Stream == nil {
		return answer, err
	}
	defer answer.Stream.Close()
	for {
		events, err := answer.Stream.Next()
		if errors.Is(err, io.EOF) {
			return answer, nil
		}
		if err != nil {
			return answer, err
		}
		answer.Body = append(answer.Body, events...)
	}
}

func (f *fixture) expectAnswerFrom(model string, request *routing.Request) *routing.Answer {
	f.t.Helper()
	answer, err := f.sendRequest(request)
	if err != nil || answer.Model != model {
		f.t.Fatalf("answer = %+v, error = %v; expected an answer from model %s", answer, err, model)
	}
	return answer
}

func (f *fixture) expectError(kind providers.Kind, request *routing.Request) routing.Error {
	f.t.Helper()
	_, err := f.sendRequest(request)
	routingErr, isRoutingErr := errors.AsType[*routing.Error](err)
	if !isRoutingErr || routingErr.Kind != kind {
		f.t.Fatalf("error = %+v, expected kind %s", err, kind)
	}
	return *routingErr
}

func (f *fixture) expectBudgetError(scope string, request *routing.Request) {
	f.t.Helper()
	if err := f.expectError(providers.KindBudget, request); err.Scope != scope {
		f.t.Errorf("error = %+v, expected scope %s", err, scope)
	}
}

func (f *fixture) expectSpentUSD(usd float64) {
	f.t.Helper()
	report, err := f.Spend(f.t.Context())
	if err != nil || math.Abs(report.Day.SettledUSD-usd) > 1e-4 || report.Day.UsedUSD != report.Day.SettledUSD {
		f.t.Errorf("spend report = %+v, error = %v; expected $%v committed and nothing reserved", report, err, usd)
	}
}

// drainEvents returns the events since its last call.
func (f *fixture) drainEvents() []stats.Attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	events := f.events
	f.events = nil
	return events
}

// expectEvents drains the events, and compares each with "MODEL OUTCOME" or "MODEL OUTCOME uncounted".
func (f *fixture) expectEvents(expected ...string) {
	f.t.Helper()
	var actual []string
	for _, event := range f.drainEvents() {
		summary := event.Model + " " + string(event.Outcome)
		if !event.IsCounted() {
			summary += " uncounted"
		}
		actual = append(actual, summary)
	}
	if !slices.Equal(actual, expected) {
		f.t.Errorf("events = %q, expected %q", actual, expected)
	}
}

func (f *fixture) expectOrder(profile string, expected ...string) routing.Order {
	f.t.Helper()
	order, err := f.ExplainOrder(profile)
	if err != nil || !slices.Equal(order.ListModelIDs(), expected) {
		f.t.Fatalf("order of profile %s = %q, error = %v; expected %q", profile, order.ListModelIDs(), err, expected)
	}
	return order
}

// runInBothModes runs test for a non-streaming and for a streaming request.
func runInBothModes(t *testing.T, test func(t *testing.T, stream bool)) {
	t.Run("non-streaming", func(t *testing.T) { test(t, false) })
	t.Run("streaming", func(t *testing.T) { test(t, true) })
}

func runInBothModesOnFakeClock(t *testing.T, test func(t *testing.T, stream bool)) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		synctest.Test(t, func(t *testing.T) { test(t, stream) })
	})
}

// buildScorecards returns version 7 of the source "eval", with each model's value for metric "m" of task "t".
func buildScorecards(measuredAt time.Time, values map[string]float64) []*scorecard.Index {
	card := &scorecard.Scorecard{Source: "eval"}
	for model, value := range values {
		card.Scores = append(card.Scores, scorecard.Score{
			Model: model, Task: "t", Metric: "m", Value: value, HigherIsBetter: true, N: 100, MeasuredAt: schema.NewDay(measuredAt),
		})
	}
	return []*scorecard.Index{scorecard.NewIndex(card, 7)}
}

// fakeProvider is a provider without a network, which therefore works on a fake clock.
type fakeProvider func(ctx context.Context, call providers.Call) (providers.Reply, error)

func (p fakeProvider) Send(ctx context.Context, call providers.Call) (providers.Reply, error) {
	return p(ctx, call)
}

func blockUntilCancelled(ctx context.Context, _ providers.Call) (providers.Reply, error) {
	<-ctx.Done()
	return providers.Reply{}, &providers.Failure{Kind: providers.KindAborted, Billed: true}
}

func sendImmediateReply(_ context.Context, call providers.Call) (providers.Reply, error) {
	const body = `{"choices":[{"message":{"content":"Hi"}}]}`
	if call.Request.Stream {
		events := call.Request.StreamFormat().ReplayAsStream([]byte(body), call.Request)
		return providers.Reply{Stream: &scriptedStream{events: events, finalErr: io.EOF}}, nil
	}
	return providers.Reply{Body: []byte(body)}, nil
}

// newFailingProvider fails the models in failures, which the test may modify later, and serves all others.
func newFailingProvider(failures map[string]*providers.Failure) fakeProvider {
	return func(ctx context.Context, call providers.Call) (providers.Reply, error) {
		if failure := failures[call.Model]; failure != nil {
			return providers.Reply{}, failure
		}
		return sendImmediateReply(ctx, call)
	}
}

// scriptedStream returns all its events in the first call of Next, and finalErr in later calls.
type scriptedStream struct {
	events   []byte
	finalErr error
}

func (s *scriptedStream) Next() ([]byte, error) {
	events := s.events
	if events == nil {
		return nil, s.finalErr
	}
	s.events = nil
	return events, nil
}

func (*scriptedStream) Usage() providers.Usage { return providers.Usage{} }

func (*scriptedStream) Close() {}
