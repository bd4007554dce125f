package simulator_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"google.golang.org/genai"

	"github.com/evalloop/evalloop/internal/simulator"
)

// assertSDKCompatibility checks that a vendor's SDK decodes the simulator's responses and errors. callModel calls model
// "m" through a vendor's SDK and summarizes the response as "(REASONING)CONTENT PROMPT_TOKENS CACHED_TOKENS
// COMPLETION_TOKENS".
func assertSDKCompatibility(
	t *testing.T, server *simulator.Server, callModel func(isStreamed bool) (string, error), isOverloadError func(error) bool,
) {
	textModel := simulator.Behaviour{Text: "one two", Reasoning: "hm", PromptTokens: 9, CachedTokens: 4, CompletionTokens: 3}
	toolModel := textModel
	toolModel.ToolCalls = []simulator.ToolCall{{Name: "f", Arguments: `{"a":1}`}, {Name: "g", Arguments: "{}"}}
	for _, isStreamed := range []bool{false, true} {
		for expected, behaviour := range map[string]simulator.Behaviour{
			"(hm)one two 9 4 3":     textModel,
			`(hm)f{"a":1}g{} 9 4 3`: toolModel,
		} {
			server.SetModel("m", behaviour)
			if actual, err := callModel(isStreamed); actual != expected || err != nil {
				t.Errorf("streamed=%t: summary = %q (error: %v), expected %q", isStreamed, actual, err, expected)
			}
		}
		server.SetModel("m", simulator.Behaviour{Fault: simulator.FaultHTTPError})
		if _, err := callModel(isStreamed); !isOverloadError(err) {
			t.Errorf("streamed=%t: error = %v, expected an overload error", isStreamed, err)
		}
	}

	server.SetModel("m", simulator.Behaviour{Fault: simulator.FaultInBandError})
	if _, err := callModel(true); !isOverloadError(err) {
		t.Errorf("mid-stream error = %v, expected an overload error", err)
	}
}

func TestAnthropicFormat_IsAcceptedByOfficialSDK(t *testing.T) {
	server, _ := startServer(t)
	client := anthropic.NewClient(
		option.WithBaseURL(strings.TrimSuffix(server.URL, "v1")), option.WithAPIKey("test-key"), option.WithMaxRetries(0))
	params := anthropic.MessageNewParams{
		Model: "m", MaxTokens: 9, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hi"))},
	}
	fetchMessage := func(isStreamed bool) (*anthropic.Message, error) {
		if !isStreamed {
			return client.Messages.New(t.Context(), params)
		}
		stream := client.Messages.NewStreaming(t.Context(), params)
		defer stream.Close()
		message := new(anthropic.Message)
		for stream.Next() {
			if err := message.Accumulate(stream.Current()); err != nil {
				return nil, err
			}
		}
		return message, stream.Err()
	}

	callModel := func(isStreamed bool) (summary string, err error) {
		message, err := fetchMessage(isStreamed)
		if err != nil {
			return "", err
		}
		for _, block := range message.Content {
			if block.Thinking != "" && block.Signature != "" {
				summary += "(" + block.Thinking + ")"
			}
			summary += block.Text + block.Name + string(block.Input)
		}
		usage := message.Usage
		return fmt.Sprint(summary, " ", usage.InputTokens+usage.CacheReadInputTokens, usage.CacheReadInputTokens, usage.OutputTokens), nil
	}
	assertSDKCompatibility(t, server, callModel, func(err error) bool {
		return err != nil && strings.Contains(err.Error(), "overloaded_error")
	})
}

func summarizeGeminiPart(part *genai.Part) string {
	switch {
	case part.Thought:
		return "(" + part.Text + ")"
	case part.FunctionCall != nil:
		arguments, _ := json.Marshal(part.FunctionCall.Args)
		return part.FunctionCall.Name + string(arguments)
	}
	return part.Text
}

func TestGeminiFormat_IsAcceptedByOfficialSDK(t *testing.T) {
	server, _ := startServer(t)
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: "test-key", Backend: genai.BackendGeminiAPI, HTTPClient: http.DefaultClient,
		HTTPOptions: genai.HTTPOptions{BaseURL: strings.TrimSuffix(server.URL, "v1"), APIVersion: "v1"},
	})
	if err != nil {
		t.Fatal(err)
	}

	callModel := func(isStreamed bool) (summary string, err error) {
		responses := func(yield func(*genai.GenerateContentResponse, error) bool) {
			yield(client.Models.GenerateContent(t.Context(), "m", genai.Text("hi"), nil))
		}
		if isStreamed {
			responses = client.Models.GenerateContentStream(t.Context(), "m", genai.Text("hi"), nil)
		}
		var usage *genai.GenerateContentResponseUsageMetadata
		for response, err := range responses {
			if err != nil {
				return "", err
			}
			usage = response.UsageMetadata
			for _, part := range response.Candidates[0].Content.Parts {
				summary += summarizeGeminiPart(part)
			}
		}
		return fmt.Sprint(summary, " ", usage.PromptTokenCount, usage.CachedContentTokenCount, usage.CandidatesTokenCount), nil
	}
	assertSDKCompatibility(t, server, callModel, func(err error) bool {
		apiError, _ := errors.AsType[genai.APIError](err)
		return apiError.Status == "UNAVAILABLE"
	})
}
