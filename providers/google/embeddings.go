package google

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/format/embeddings"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

const (
	// maxBatchSize is Google's limit on the texts in one request.
	maxBatchSize = 100
	// maxInputCount is OpenAI's limit on inputs. It bounds the number of requests in one attempt.
	maxInputCount = 2048
)

// embeddingsCodec translates between OpenAI's embeddings format and batchEmbedContents.
type embeddingsCodec struct{}

func (embeddingsCodec) RoundTrip(ctx context.Context, client *adapter.Client, call api.Call) (api.Reply, *api.Failure) {
	if call.Request.InputCount > maxInputCount {
		return api.Reply{}, api.NewBadRequest(fmt.Sprintf("input has more than %d elements; send smaller batches", maxInputCount))
	}
	texts := call.Request.GetMember("input").Array()
	if slices.ContainsFunc(texts, func(text gjson.Result) bool { return text.Type != gjson.String }) {
		return api.Reply{}, api.NewBadRequest("input must be a string or an array of strings; Google does not accept token arrays")
	}

	var vectors [][]float32
	var usage api.Usage
	for batch := range slices.Chunk(texts, maxBatchSize) {
		batchVectors, tokens, failure := embedBatch(ctx, client, call, batch)
		usage.PromptTokens += tokens
		if failure != nil {
			failure.Usage = usage
			failure.Billed = failure.Billed || usage.PromptTokens > 0
			return api.Reply{}, failure
		}
		vectors = append(vectors, batchVectors...)
	}
	return api.Reply{Body: embeddings.EncodeResponse(call, vectors, usage.PromptTokens), Usage: usage}, nil
}

func embedBatch(
	ctx context.Context, client *adapter.Client, call api.Call, texts []gjson.Result,
) (vectors [][]float32, tokens int, failure *api.Failure) {
	response, failure := client.Post(ctx, call, encodeBatch(call, texts)) //nolint:bodyclose // ReadBody closes the body.
	if failure != nil {
		return nil, 0, failure
	}
	body, failure := embeddings.ReadBody(ctx, response)
	if failure != nil {
		return nil, 0, failure
	}
	var result struct {
		Embeddings    []struct{ Values []float32 }
		UsageMetadata struct{ PromptTokenCount uint32 }
	}
	if json.Unmarshal(body, &result) != nil {
		return nil, 0, embeddings.NewMalformedFailure()
	}

	// If Google reports no usage, an estimate keeps the call from being recorded as free.
	tokens = cmp.Or(int(result.UsageMetadata.PromptTokenCount), estimateTokens(texts))
	for _, embedding := range result.Embeddings {
		if len(embedding.Values) > 0 {
			vectors = append(vectors, embedding.Values)
		}
	}
	if len(vectors) != len(texts) {
		return nil, tokens, embeddings.NewCountMismatchFailure(len(vectors), len(texts))
	}
	return vectors, tokens, nil
}

func estimateTokens(texts []gjson.Result) int {
	tokens := 0
	for _, text := range texts {
		tokens += 1 + len(text.Str)/api.BytesPerToken
	}
	return tokens
}

// encodeBatch returns the batchEmbedContents request body for texts. It puts each text in its own entry, because Google
// merges the parts of one entry into one vector.
func encodeBatch(call api.Call, texts []gjson.Result) transport.Body {
	entryPrefix := `{"model":` + rawjson.Quote(modelPrefix+strings.TrimPrefix(call.Model, modelPrefix))
	if dimensions := call.Request.GetMember("dimensions"); dimensions.Type != gjson.Null {
		entryPrefix += `,"outputDimensionality":` + dimensions.Raw
	}

	body := rawjson.Builder{`{"requests":[`}
	for _, text := range texts {
		body.AddEntry(entryPrefix, `,"content":{"parts":[{"text":`, text.Raw, "}]}}")
	}
	body.Add("]}")
	return transport.Body(body)
}
