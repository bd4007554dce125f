package providers_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"
	"google.golang.org/genai"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

func sendEmbeddingRequest(t testing.TB, provider providers.Provider, members string, private bool) (providers.Reply, *providers.Failure) {
	t.Helper()
	request, err := providers.EmbeddingsFormat.ParseRequest([]byte(`{"model":"any",` + members + `}`))
	if err != nil {
		t.Fatal(err)
	}
	reply, err := provider.Send(t.Context(), providers.Call{Request: request, Model: "m", Key: "sk-SECRET", Private: private})
	failure, isFailure := errors.AsType[*providers.Failure](err)
	if err != nil && !isFailure {
		t.Fatalf("error %v has type %T, expected *providers.Failure", err, err)
	}
	return reply, failure
}

func TestSupportsFormat_EveryTypeExceptAnthropicSupportsEmbeddings(t *testing.T) {
	for _, providerType := range providers.ListTypes() {
		provider := newStubProvider(t, providers.Config{Type: providerType}, nil)
		expected := providerType != "anthropic"
		if actual := providers.SupportsFormat(provider, providers.EmbeddingsFormat); actual != expected {
			t.Errorf("%s: SupportsFormat = %t, expected %t", providerType, actual, expected)
		}
	}
}

func TestSend_UnsupportedFormatIsBadRequest(t *testing.T) {
	_, failure := sendEmbeddingRequest(t, newStubProvider(t, providers.Config{Type: "anthropic"}, nil), `"input":"a"`, false)
	if failure == nil || failure.Kind != providers.KindBadRequest || failure.Billed {
		t.Errorf("failure = %#v, expected an unbilled failure of kind bad_request", failure)
	}
}

func TestEmbeddings_ReturnOneVectorPerInput(t *testing.T) {
	_, provider := startSimulatedProvider(t, compatibleType, simulator.Behaviour{PromptTokens: 5, CostUSD: 0.25})
	expectedUsage := providers.Usage{PromptTokens: 5, CostUSD: 0.25, CostKnown: true}
	for input, expectedCount := range map[string]int64{`"a"`: 1, `["a","b"]`: 2, `[1,2,3]`: 1, `[[1],[2,3]]`: 2} {
		reply, failure := sendEmbeddingRequest(t, provider, `"input":`+input, false)
		if failure != nil || gjson.GetBytes(reply.Body, "data.#").Int() != expectedCount || reply.Usage != expectedUsage {
			t.Errorf("input %s: body = %s, usage = %+v, failure = %v, expected %d vectors and usage %+v",
				input, reply.Body, reply.Usage, failure, expectedCount, expectedUsage)
		}
	}
}

func TestEmbeddings_ClassifyFaults(t *testing.T) {
	for expected, behaviours := range map[providers.Kind][]simulator.Behaviour{
		providers.KindAuth:      {{Status: http.StatusUnauthorized}},
		providers.KindBadOutput: {{Fault: simulator.FaultEmpty}},
		providers.KindUnavailable: {
			{Fault: simulator.FaultDisconnect},
			{Fault: simulator.FaultInBandError, Body: `{"error":{"code":503}}`},
		},
	} {
		for _, behaviour := range behaviours {
			_, provider := startSimulatedProvider(t, compatibleType, behaviour)
			if _, failure := sendEmbeddingRequest(t, provider, `"input":"a"`, false); failure == nil || failure.Kind != expected {
				t.Errorf("behaviour %+v: failure = %v, expected kind %s", behaviour, failure, expected)
			}
		}
	}
}

func TestEmbeddingsFormat_RejectsInvalidRequest(t *testing.T) {
	for _, members := range []string{
		`"x":1`, `"input":""`, `"input":[]`, `"input":["a",""]`, `"input":["a",1]`, `"input":[["a"]]`, `"input":"a","stream":true`,
	} {
		if _, err := providers.EmbeddingsFormat.ParseRequest([]byte(`{"model":"m",` + members + `}`)); err == nil {
			t.Errorf("members %s: ParseRequest succeeded, expected an error", members)
		}
	}
}

func TestEmbeddings_ApplyDialectToRequest(t *testing.T) {
	for providerType, expected := range map[string]string{
		"openai":     `{"model":"m","input":"a","dimensions":2}`,
		"mistral":    `{"model":"m","input":"a","output_dimension":2}`,
		"openrouter": `{"model":"m","input":"a","dimensions":2,"provider":{"data_collection":"deny"}}`,
	} {
		var captured capturedRequest
		provider := newStubProvider(t, providers.Config{Type: providerType}, func(request capturedRequest) (int, string) {
			captured = request
			return http.StatusOK, `{"data":[{"embedding":[1,0]}]}`
		})
		_, failure := sendEmbeddingRequest(t, provider, `"input":"a","dimensions":2,"user":"ada"`, true)
		diff := diffJSON(t, expected, captured.body)
		if failure != nil || diff != "" || !strings.HasSuffix(captured.URL.Path, "/v1/embeddings") {
			t.Errorf("%s: failure = %v, URL = %s, body (-expected +actual):\n%s", providerType, failure, captured.URL, diff)
		}
	}
}

// newGoogleEmbeddingStub decodes and encodes with the types of Google's SDK. The vector of a text is
// its length and 4. Batches fail from firstFailingBatch, which counts from 1.
func newGoogleEmbeddingStub(t *testing.T, firstFailingBatch int) providers.Provider {
	batchCount := 0
	return newStubProvider(t, providers.Config{Type: "google"}, func(request capturedRequest) (int, string) {
		var batch struct {
			Requests []struct {
				Model                string
				Content              genai.Content
				OutputDimensionality int
			}
		}
		decoder := json.NewDecoder(strings.NewReader(request.body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&batch); err != nil || len(batch.Requests) > 100 || batch.Requests[0].Model != "models/m" {
			t.Errorf("request body = %.300s (decoding error: %v), expected at most 100 entries for models/m", request.body, err)
		}
		if request.URL.RequestURI() != "/v1beta/models/m:batchEmbedContents" || request.Header.Get("X-Goog-Api-Key") != "sk-SECRET" {
			t.Errorf("URL = %s, header = %v, expected batchEmbedContents with X-Goog-Api-Key", request.URL, request.Header)
		}

		batchCount++
		if batchCount >= firstFailingBatch {
			return http.StatusServiceUnavailable, `{"error":{"code":503,"status":"UNAVAILABLE"}}`
		}
		var response genai.EmbedContentResponse
		for _, entry := range batch.Requests {
			vector := []float32{float32(len(entry.Content.Parts[0].Text)), 4}
			response.Embeddings = append(response.Embeddings, &genai.ContentEmbedding{Values: vector})
		}
		body, _ := json.Marshal(response)
		return http.StatusOK, string(body)
	})
}

// buildInputMember returns count inputs, of lengths 1 to count.
func buildInputMember(count int) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf("%q", strings.Repeat("a", i+1))
	}
	return `"input":[` + strings.Join(texts, ",") + "]"
}

func TestGoogleEmbeddings_BatchInputsAndPreserveOrder(t *testing.T) {
	reply, failure := sendEmbeddingRequest(t, newGoogleEmbeddingStub(t, 4), buildInputMember(250), false)
	var response openai.CreateEmbeddingResponse
	if err := json.Unmarshal(reply.Body, &response); err != nil || failure != nil || len(response.Data) != 250 {
		t.Fatalf("%d vectors (decoding error: %v, failure: %v), expected 250", len(response.Data), err, failure)
	}
	for i, entry := range response.Data {
		if entry.Index != int64(i) || entry.Embedding[0] != float64(i+1) {
			t.Fatalf("entry %d = %+v, expected index %d and first component %d", i, entry, i, i+1)
		}
	}
	const minTokens = 250 * 251 / 2 / 4
	if tokens := reply.Usage.PromptTokens; tokens < minTokens || response.Usage.TotalTokens != int64(tokens) {
		t.Errorf("PromptTokens = %d, total_tokens = %d, expected equal and at least %d", tokens, response.Usage.TotalTokens, minTokens)
	}
}

func TestGoogleEmbeddings_FailureAfterFirstBatchIsBilled(t *testing.T) {
	_, failure := sendEmbeddingRequest(t, newGoogleEmbeddingStub(t, 2), buildInputMember(250), false)
	if failure == nil || !failure.Billed || failure.Usage.PromptTokens == 0 {
		t.Errorf("failure = %#v, expected it to be billed with the usage of the first batch", failure)
	}
}

func TestGoogleEmbeddings_EncodeVectorsInOpenAIFormat(t *testing.T) {
	for members, expected := range map[string]string{
		`"input":"a\nb"`:                           `[3,4]`,
		`"input":"abc","dimensions":2`:             `[0.6,0.8]`,
		`"input":"abc","encoding_format":"base64"`: `"AABAQAAAgEA="`,
	} {
		reply, failure := sendEmbeddingRequest(t, newGoogleEmbeddingStub(t, 2), members, false)
		if actual := gjson.GetBytes(reply.Body, "data.0.embedding").Raw; actual != expected {
			t.Errorf("%s: vector = %s (failure: %v), expected %s", members, actual, failure, expected)
		}
	}
}

func TestGoogleEmbeddings_RejectInvalidInputAndResponse(t *testing.T) {
	for _, test := range []struct {
		members, response string
		expected          providers.Kind
	}{
		{`"input":[1,2]`, "", providers.KindBadRequest},
		{buildInputMember(2049), "", providers.KindBadRequest},
		{`"input":["a","b"]`, `{"embeddings":[{"values":[1]},{}]}`, providers.KindBadOutput},
		{`"input":"a"`, `<html>`, providers.KindBadOutput},
	} {
		handler := func(capturedRequest) (int, string) { return http.StatusOK, test.response }
		provider := newStubProvider(t, providers.Config{Type: "google"}, handler)
		if _, failure := sendEmbeddingRequest(t, provider, test.members, false); failure == nil || failure.Kind != test.expected {
			t.Errorf("%.40s: failure = %v, expected kind %s", test.members, failure, test.expected)
		}
	}
}
