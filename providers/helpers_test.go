package providers_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	compatibleType = "openai-compatible"

	helloMessages = `"messages":[{"role":"user","content":"hi"}]`
	plainRequest  = `{"model":"fast",` + helloMessages + `}`
	streamRequest = `{"model":"fast","stream":true,` + helloMessages + `}`
	usageRequest  = `{"model":"fast","stream":true,"stream_options":{"include_usage":true},` + helloMessages + `}`
)

var requestByMode = map[string]string{"plain": plainRequest, "streamed": streamRequest}

func newCall(t testing.TB, body string) providers.Call {
	t.Helper()
	request, err := providers.ChatFormat.ParseRequest([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return providers.Call{Request: request, Model: "m", Key: "sk-SECRET"}
}

func newProvider(t testing.TB, providerType, baseURL string, client *http.Client) providers.Provider {
	t.Helper()
	provider, err := providers.New(providers.Config{Type: providerType, BaseURL: baseURL, HTTPClient: client})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(providers.CloseIdleConnections)
	return provider
}

func startSimulator(t testing.TB) *simulator.Server {
	t.Helper()
	server, err := simulator.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

// startSimulatedProvider returns a simulator whose model "m" has behaviour, and a provider that calls it.
func startSimulatedProvider(t testing.TB, providerType string, behaviour simulator.Behaviour) (*simulator.Server, providers.Provider) {
	t.Helper()
	server := startSimulator(t)
	server.SetModel("m", behaviour)
	return server, newProvider(t, providerType, server.URL, nil)
}

func startServer(t testing.TB, handler http.HandlerFunc) (baseURL string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// newReplayProvider returns a provider whose 200 response arrives in exactly the reads of newBody's reader.
func newReplayProvider(t testing.TB, providerType string, newBody func() io.Reader) providers.Provider {
	transport := roundTripperFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: io.NopCloser(newBody())}, nil
	})
	return newProvider(t, providerType, "http://127.0.0.1/v1", &http.Client{Transport: transport})
}

// capturedRequest is a request that a provider passed to its transport.
type capturedRequest struct {
	*http.Request
	body string
}

type stubHandler func(capturedRequest) (status int, body string)

// newStubProvider returns a provider whose requests go to handler in memory, and never to the network.
func newStubProvider(t testing.TB, config providers.Config, handler stubHandler) providers.Provider {
	t.Helper()
	if config.Type == compatibleType && config.BaseURL == "" {
		config.BaseURL = "http://127.0.0.1/v1"
	}
	config.HTTPClient = &http.Client{Transport: roundTripperFunc(func(request *http.Request) (*http.Response, error) {
		var requestBody []byte
		if request.Body != nil {
			requestBody, _ = io.ReadAll(request.Body)
		}
		status, body := handler(capturedRequest{request, string(requestBody)})
		return &http.Response{StatusCode: status, ContentLength: -1, Body: io.NopCloser(strings.NewReader(body))}, nil
	})}
	provider, err := providers.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

// captureRequest returns the HTTP request for call, or the zero value if the provider sends none.
func captureRequest(t testing.TB, config providers.Config, call providers.Call) (captured capturedRequest) {
	t.Helper()
	provider := newStubProvider(t, config, func(request capturedRequest) (int, string) {
		captured = request
		return http.StatusServiceUnavailable, "{}"
	})
	runAttempt(t.Context(), t, provider, call)
	return captured
}

// attemptResult is everything that an attempt returned.
type attemptResult struct {
	// Batches is the body, or the result of each call to Next.
	Batches []string
	Usage   providers.Usage
	Failure *providers.Failure
}

func (r attemptResult) joinBatches() string { return strings.Join(r.Batches, "") }

func (r attemptResult) getKind() providers.Kind {
	if r.Failure == nil {
		return ""
	}
	return r.Failure.Kind
}

// runAttempt sends call and reads the whole reply. It asserts that a failure's message leaks no secret or address.
func runAttempt(ctx context.Context, t testing.TB, provider providers.Provider, call providers.Call) (result attemptResult) {
	t.Helper()
	reply, err := provider.Send(ctx, call)
	if err == nil && reply.Stream == nil {
		return attemptResult{Batches: []string{string(reply.Body)}, Usage: reply.Usage}
	}
	if err == nil {
		defer reply.Stream.Close()
		var events []byte
		for events, err = reply.Stream.Next(); err == nil; events, err = reply.Stream.Next() {
			result.Batches = append(result.Batches, string(events))
		}
		result.Usage = reply.Stream.Usage()
		if errors.Is(err, io.EOF) {
			return result
		}
	}

	if !errors.As(err, &result.Failure) {
		t.Fatalf("error %v has type %T, expected *providers.Failure", err, err)
	}
	message := result.Failure.Message
	if message == "" || strings.Contains(strings.ToUpper(message), "SECRET") || strings.Contains(message, "127.0.0.1") {
		t.Errorf("failure message %q is empty, or contains a secret or an address", message)
	}
	result.Usage = result.Failure.Usage
	return result
}

// replayResponse returns the result for a 200 response, and asserts that it does not depend on the read sizes.
func replayResponse(t *testing.T, request, body string) attemptResult {
	t.Helper()
	replayFrom := func(reader io.Reader) attemptResult {
		provider := newReplayProvider(t, compatibleType, func() io.Reader { return reader })
		return runAttempt(t.Context(), t, provider, newCall(t, request))
	}
	whole := replayFrom(strings.NewReader(body))
	bytewise := replayFrom(iotest.OneByteReader(strings.NewReader(body)))
	if whole.joinBatches() != bytewise.joinBatches() || whole.getKind() != bytewise.getKind() || whole.Usage != bytewise.Usage {
		t.Errorf("result depends on the read size:\nin one read:  %+v\nbyte by byte: %+v", whole, bytewise)
	}
	return whole
}

// accumulateChunks reads events with OpenAI's SDK, as an application would.
func accumulateChunks(t *testing.T, events string) openai.ChatCompletion {
	t.Helper()
	response := &http.Response{Body: io.NopCloser(strings.NewReader(events))}
	stream := ssestream.NewStream[openai.ChatCompletionChunk](ssestream.NewDecoder(response), nil)
	defer stream.Close()
	var accumulator openai.ChatCompletionAccumulator
	for stream.Next() {
		accumulator.AddChunk(stream.Current())
	}
	if stream.Err() != nil {
		t.Fatalf("OpenAI's SDK rejected the stream: %v", stream.Err())
	}
	return accumulator.ChatCompletion
}

func diffJSON(t testing.TB, expected, actual string) string {
	t.Helper()
	var values [2]any
	for i, text := range []string{expected, actual} {
		if err := json.Unmarshal([]byte(text), &values[i]); err != nil {
			t.Fatalf("invalid JSON %s: %v", text, err)
		}
	}
	return cmp.Diff(values[0], values[1])
}
