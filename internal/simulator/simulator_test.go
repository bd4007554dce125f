package simulator_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startServer(t *testing.T) (*simulator.Server, openai.Client) {
	t.Helper()
	server, err := simulator.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server, openai.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey("test-key"), option.WithMaxRetries(0))
}

// newChatParams returns a chat request for model whose prompt contains the keys for which the simulator searches.
func newChatParams(model string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{
		openai.UserMessage(`Is "model": "other", "stream": true valid?`),
	}}
}

func readStream(
	ctx context.Context, client openai.Client, params openai.ChatCompletionNewParams,
) (deltas []string, usage openai.CompletionUsage, err error) {
	stream := client.Chat.Completions.NewStreaming(ctx, params)
	defer stream.Close()
	var accumulator openai.ChatCompletionAccumulator
	for stream.Next() {
		chunk := stream.Current()
		accumulator.AddChunk(chunk)
		if len(chunk.Choices) > 0 && chunk.Choices[0].Delta.Content != "" {
			deltas = append(deltas, chunk.Choices[0].Delta.Content)
		}
	}
	return deltas, accumulator.Usage, stream.Err()
}

func TestChat_ReturnsTextAndUsageAndRecordsRequest(t *testing.T) {
	server, client := startServer(t)
	server.SetModel("a/b", simulator.Behaviour{PromptTokens: 8, CompletionTokens: 2, PromptPrice: 0.25, CompletionPrice: 0.5})
	server.StartRecording()
	params := newChatParams("a/b")
	params.Metadata = map[string]string{"model": "nested"}

	response, err := client.Chat.Completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	if response.Choices[0].Message.Content != "This is a simulated answer from a/b." ||
		response.Usage.TotalTokens != 10 || gjson.Get(response.RawJSON(), "usage.cost").Num != 3 {
		t.Errorf("response = %s, expected the default text, 10 tokens and cost 3", response.RawJSON())
	}
	requests := server.Requests()
	if len(requests) != 1 || requests[0].Header.Get("Authorization") != "Bearer test-key" ||
		gjson.GetBytes(requests[0].Body, "model").Str != "a/b" {
		t.Errorf("recorded requests = %+v, expected 1 with the key and the model", requests)
	}
}

func TestChat_StreamsConfiguredChunkCount(t *testing.T) {
	server, client := startServer(t)
	server.SetModel("m", simulator.Behaviour{Text: "ọmọdé!", Chunks: 3, ChunkInterval: time.Millisecond})
	expected := []string{"ọm", "ọd", "é!"}
	for _, includeUsage := range []bool{false, true} {
		params := newChatParams("m")
		params.StreamOptions.IncludeUsage = openai.Bool(includeUsage)
		deltas, usage, err := readStream(t.Context(), client, params)
		if err != nil || !slices.Equal(deltas, expected) || usage.CompletionTokens != 3 {
			t.Errorf("deltas = %q with %d tokens (error: %v), expected %q with 3", deltas, usage.CompletionTokens, err, expected)
		}
	}
}

func TestChat_UnknownModelIsNotFoundWithoutDefault(t *testing.T) {
	server, client := startServer(t)
	_, err := client.Chat.Completions.New(t.Context(), newChatParams("new"))
	apiError, ok := errors.AsType[*openai.Error](err)
	if !ok || apiError.StatusCode != http.StatusNotFound || apiError.Code != "model_not_found" {
		t.Errorf("error = %v, expected status 404 with code model_not_found", err)
	}

	server.SetDefault(simulator.Behaviour{})
	if _, err := client.Chat.Completions.New(t.Context(), newChatParams("new")); err != nil || server.CallCount("new") != 2 {
		t.Errorf("error = %v after %d calls, expected call 2 to succeed", err, server.CallCount("new"))
	}
}

func TestBehaviour_SelectsFailingCallsDeterministically(t *testing.T) {
	server, client := startServer(t)
	// recordPattern returns "x" for each failed call and "." for each successful one.
	recordPattern := func(behaviour simulator.Behaviour, callCount int) (pattern string) {
		behaviour.Status = http.StatusTooManyRequests
		behaviour.Header = http.Header{"retry-after": {"7"}}
		server.SetModel("m", behaviour)
		for range callCount {
			_, err := client.Chat.Completions.New(t.Context(), newChatParams("m"))
			if apiError, ok := errors.AsType[*openai.Error](err); ok && apiError.Response.Header.Get("Retry-After") == "7" {
				pattern += "x"
			} else if err == nil {
				pattern += "."
			}
		}
		return pattern
	}

	if actual := recordPattern(simulator.Behaviour{}, 2) + recordPattern(simulator.Behaviour{FailEvery: 3}, 6); actual != "xx..x..x" {
		t.Errorf("pattern = %s, expected xx..x..x", actual)
	}

	seeded := simulator.Behaviour{FailureRate: 0.25, Seed: 1}
	pattern := recordPattern(seeded, 200)
	if failureCount := strings.Count(pattern, "x"); failureCount < 35 || failureCount > 65 || recordPattern(seeded, 200) != pattern {
		t.Errorf("pattern = %s, expected 35 to 65 failures and the same pattern for the same seed", pattern)
	}
}

func TestChat_MidStreamFaultOccursAfterConfiguredChunks(t *testing.T) {
	server, client := startServer(t)
	for _, fault := range []simulator.Fault{simulator.FaultDisconnect, simulator.FaultInBandError} {
		server.SetModel("m", simulator.Behaviour{Fault: fault, AfterChunks: 2})
		if deltas, _, err := readStream(t.Context(), client, newChatParams("m")); len(deltas) != 2 || err == nil {
			t.Errorf("fault %d: deltas = %q, error = %v, expected 2 deltas and an error", fault, deltas, err)
		}
	}
}

func TestClose_TerminatesHangingCalls(t *testing.T) {
	server, client := startServer(t)
	server.SetModel("m", simulator.Behaviour{Fault: simulator.FaultHang})
	callErrors := make(chan error)
	go func() {
		_, err := client.Chat.Completions.New(t.Context(), newChatParams("m"))
		callErrors <- err
	}()
	testkit.WaitUntil(t, "the simulator receives the call", func() bool { return server.CallCount("m") == 1 })

	server.Close()
	if <-callErrors == nil {
		t.Error("the hanging call succeeded, expected an error")
	}
}
