package gateway

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestSDK_ReceivesAnswerAfterFailover(t *testing.T) {
	f, sim := startRouterWithSimulator(t, twoModels)
	sim.SetModel("first", simulator.Behaviour{Status: http.StatusTooManyRequests})
	params := newChatParams("fast")
	params.User = openai.String("caller-7")
	var response *http.Response
	completion, err := f.sdk.Chat.Completions.New(t.Context(), params, option.WithResponseInto(&response),
		option.WithJSONSet("evalloop.budget", "10s"), option.WithJSONSet("top_k", 5))
	if err != nil || completion.Choices[0].Message.Content != "Hello from the simulator" {
		t.Fatalf("completion = %+v, error = %v; expected the simulator's text", completion, err)
	}
	for name, expected := range map[string]string{"X-Evalloop-Provider": "sim", "X-Evalloop-Model": "second", "X-Evalloop-Attempts": "2"} {
		if actual := response.Header.Get(name); actual != expected {
			t.Errorf("header %s = %q, expected %q", name, actual, expected)
		}
	}

	upstream := sim.Requests()[1]
	body := string(upstream.Body)
	if strings.Contains(body, "caller-7") || strings.Contains(body, "evalloop") || !strings.Contains(body, `"top_k":5`) {
		t.Errorf("upstream body = %s, expected top_k but neither the caller nor the evalloop object", body)
	}
	if actual := upstream.Header.Get("Authorization"); actual != "Bearer sim-key" {
		t.Errorf("upstream Authorization = %q, expected the router's key", actual)
	}
}

func readStreamText(t *testing.T, f *fixture) (string, error) {
	stream := f.sdk.Chat.Completions.NewStreaming(t.Context(), newChatParams("fast"))
	defer stream.Close()
	var text strings.Builder
	for stream.Next() {
		for _, choice := range stream.Current().Choices {
			text.WriteString(choice.Delta.Content)
		}
	}
	return text.String(), stream.Err()
}

func TestSDK_ReceivesStreamAfterFailover(t *testing.T) {
	f, sim := startRouterWithSimulator(t, twoModels)
	sim.SetModel("first", simulator.Behaviour{Fault: simulator.FaultEmpty})
	sim.SetModel("second", simulator.Behaviour{Text: "one two three", ChunkInterval: time.Millisecond})
	if text, err := readStreamText(t, f); err != nil || text != "one two three" {
		t.Errorf("text = %q, error = %v; expected the second model's text", text, err)
	}
}

func TestSDK_InterruptedStreamIsError(t *testing.T) {
	f, sim := startRouterWithSimulator(t, twoModels)
	sim.SetModel("first", simulator.Behaviour{Text: "one two three", Fault: simulator.FaultDisconnect})
	text, err := readStreamText(t, f)
	if err == nil || !strings.Contains(err.Error(), "was interrupted") || strings.TrimSpace(text) != "one" || sim.CallCount("second") > 0 {
		t.Errorf("text = %q, error = %v; expected one word, a stream error and no failover", text, err)
	}
}

func TestSDK_ReceivesChunkBeforeStreamEnds(t *testing.T) {
	f, sim := startRouterWithSimulator(t, twoModels)
	sim.SetModel("first", simulator.Behaviour{Fault: simulator.FaultStall})
	stream := f.sdk.Chat.Completions.NewStreaming(t.Context(), newChatParams("fast"))
	if !stream.Next() {
		t.Fatal(stream.Err())
	}
	stream.Close()
	testkit.WaitUntil(t, "the provider's request is cancelled", func() bool { return sim.CancelCount("first") == 1 })
}

func TestSDK_ParsesErrorsAndDoesNotRetryRejectedKey(t *testing.T) {
	f, sim := startRouterWithSimulator(t, "fallbacks: [{provider: sim, models: [first]}]")
	sim.SetModel("first", simulator.Behaviour{Status: http.StatusUnauthorized})
	for model, expectedCode := range map[string]string{"fast": "auth", "gpt-5": "model_not_found"} {
		_, err := f.sdk.Chat.Completions.New(t.Context(), newChatParams(model))
		if apiErr, isAPIErr := errors.AsType[*openai.Error](err); !isAPIErr || apiErr.Code != expectedCode || apiErr.Message == "" {
			t.Errorf("model %s: error = %v, expected code %s and a message", model, err, expectedCode)
		}
	}
	if count := sim.CallCount("first"); count != 1 {
		t.Errorf("the provider received %d requests, expected 1", count)
	}
}

func TestSDK_ReceivesEmbeddings(t *testing.T) {
	f, _ := startRouterWithSimulator(t, "profiles: {search: {route: [{provider: sim, model: vectors}]}}")
	input := openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"a", "b"}}
	response, err := f.sdk.Embeddings.New(t.Context(), openai.EmbeddingNewParams{Model: "search", Input: input})
	if err != nil || len(response.Data) != 2 || len(response.Data[1].Embedding) == 0 {
		t.Errorf("response = %+v, error = %v; expected two vectors", response, err)
	}
}

func TestSDK_ListsProfilesAndTiers(t *testing.T) {
	f, _ := startRouterWithSimulator(t, twoModels+"\nprofiles: {mine: {}}")
	page, err := f.sdk.Models.List(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, model := range page.Data {
		ids = append(ids, model.ID)
	}
	const expected = "fast mine quickest reliable strong vision"
	if actual := strings.Join(ids, " "); actual != expected {
		t.Errorf("model IDs = %s, expected %s", actual, expected)
	}
}

func TestSDK_GetModelReturnsOnlyRoutableModels(t *testing.T) {
	f, _ := startRouterWithSimulator(t, twoModels+"\nprofiles: {openai/gpt-5: {tier: strong}}")
	for _, id := range []string{"fast", "openai/gpt-5", "sim/second"} {
		if model, err := f.sdk.Models.Get(t.Context(), id); err != nil || model.ID != id {
			t.Errorf("model = %+v, error = %v; expected ID %s", model, err, id)
		}
	}
	for _, id := range []string{"gpt-4", "sim/third"} {
		_, err := f.sdk.Models.Get(t.Context(), id)
		apiErr, isAPIErr := errors.AsType[*openai.Error](err)
		if !isAPIErr || apiErr.Code != "model_not_found" || !strings.Contains(apiErr.Message, "quickest") {
			t.Errorf("model %s: error = %v, expected model_not_found with the list of profiles", id, err)
		}
	}
}
