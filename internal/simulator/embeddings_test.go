package simulator_test

import (
	"testing"

	"github.com/openai/openai-go/v3"

	"github.com/evalloop/evalloop/internal/simulator"
)

func TestEmbeddings_ApplyModelBehaviour(t *testing.T) {
	server, client := startServer(t)
	server.SetModel("e", simulator.Behaviour{FailEvery: 2, PromptTokens: 7})
	params := openai.EmbeddingNewParams{
		Model: "e", Dimensions: openai.Int(3), Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"a", "b"}},
	}

	response, err := client.Embeddings.New(t.Context(), params)
	if err != nil || len(response.Data) != 2 || response.Usage.TotalTokens != 7 {
		t.Fatalf("response = %+v (error: %v), expected 2 vectors and 7 tokens", response, err)
	}
	expected := simulator.ComputeEmbedding("e", "b", 3)
	if actual := response.Data[1].Embedding; len(actual) != 3 || float32(actual[2]) != expected[2] {
		t.Errorf("vector = %v, expected %v", actual, expected)
	}

	if _, err := client.Embeddings.New(t.Context(), params); err == nil || server.CallCount("e") != 2 {
		t.Errorf("error = %v after %d calls, expected call 2 to fail", err, server.CallCount("e"))
	}
}
