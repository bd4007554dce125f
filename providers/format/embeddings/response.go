package embeddings

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/evalloop/evalloop/providers/format/internal/openaijson"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

// ExtractText implements api.Format. An embeddings response has no text.
func (Format) ExtractText([]byte) string { return "" }

// IsTruncated implements api.Format. An embeddings response has no output limit.
func (Format) IsTruncated([]byte) bool { return false }

// RewriteText implements api.Format. It returns response unchanged.
func (Format) RewriteText(response []byte, _ func(string) (string, error)) ([]byte, error) {
	return response, nil
}

// ReadBody reads and closes the body of an embeddings response in any wire format.
func ReadBody(ctx context.Context, response *http.Response) ([]byte, *api.Failure) {
	defer response.Body.Close()
	return transport.ReadBody(ctx, response.Body, response.ContentLength, api.MaxEmbeddingBytes)
}

// ReadResponse reads a 2xx response in this format. It requires one vector for each input: with
// fewer, clients would pair inputs with the wrong vectors.
func ReadResponse(ctx context.Context, client *adapter.Client, call api.Call, response *http.Response) (api.Reply, *api.Failure) {
	body, failure := ReadBody(ctx, response)
	if failure != nil {
		return api.Reply{}, failure
	}
	body = bytes.TrimSpace(body)

	var usage api.Usage
	var errorJSON string
	vectorCount := 0
	scanner := jsonscan.New(rawjson.ViewAsString(body))
	for key := range scanner.ReadMembers() {
		switch key {
		case "data":
			vectorCount += countVectors(&scanner)
		case "usage":
			openaijson.ReadUsage(&scanner, &usage)
		case "error":
			if value := scanner.ReadRaw(); rawjson.IsNonEmpty(value) {
				errorJSON = value
			}
		}
	}

	switch {
	case !scanner.IsValid():
		return api.Reply{}, NewMalformedFailure()
	case errorJSON != "":
		return api.Reply{}, openaijson.ClassifyInBandError(client.Classifier, errorJSON, false, usage)
	case vectorCount != call.Request.InputCount:
		failure = NewCountMismatchFailure(vectorCount, call.Request.InputCount)
		failure.Usage = usage
		return api.Reply{}, failure
	}
	return api.Reply{Body: body, Usage: usage}, nil
}

func countVectors(scanner *jsonscan.Scanner) int {
	count := 0
	for range scanner.ReadElements() {
		for key := range scanner.ReadMembers() {
			if key == "embedding" && rawjson.IsNonEmpty(scanner.ReadRaw()) {
				count++
			}
		}
	}
	return count
}

// NewMalformedFailure returns the failure for a 200 response that cannot be parsed as embeddings.
func NewMalformedFailure() *api.Failure {
	return api.NewBadOutput("the provider's response is not a list of embeddings; check the provider's baseUrl")
}

// NewCountMismatchFailure returns the failure for a response that does not have one vector for each input.
func NewCountMismatchFailure(vectorCount, inputCount int) *api.Failure {
	return api.NewBadOutput(fmt.Sprintf("the provider returned %d embeddings for %d inputs", vectorCount, inputCount))
}
