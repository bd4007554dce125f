package gateway

import (
	"net/http"

	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
)

// The types in this file describe bodies that a providers.Format parses or encodes. They are used only for
// /openapi.json. The tests validate real error responses against errorResponse.

type chatRequest struct {
	Model    string          `json:"model" jsonschema_description:"A profile, a tier, or PROVIDER/MODEL."`
	Messages []any           `json:"messages"`
	Stream   bool            `json:"stream,omitempty"`
	User     string          `json:"user,omitempty" jsonschema_description:"The caller ID for spend and rate limits. It is not forwarded."`
	Evalloop *requestOptions `json:"evalloop,omitempty" jsonschema_description:"Routing options. An unknown field returns HTTP 400."`
}

type embeddingsRequest struct {
	Model    string          `json:"model" jsonschema_description:"A profile with a route, or PROVIDER/MODEL."`
	Input    embeddingInput  `json:"input"`
	User     string          `json:"user,omitempty" jsonschema_description:"The caller ID for spend and rate limits. It is not forwarded."`
	Evalloop *requestOptions `json:"evalloop,omitempty" jsonschema_description:"Routing options. An unknown field returns HTTP 400."`
}

// embeddingInput is a string or an array.
type embeddingInput struct{}

// requestOptions is the JSON form of routing.CallOptions, in which durations are strings.
type requestOptions struct {
	routing.CallOptions
	Budget   string `json:"budget,omitempty" jsonschema_description:"The total timeout, such as 10s."`
	CacheTTL string `json:"cacheTtl,omitempty" jsonschema_description:"The response cache TTL, such as 1h."`
}

type errorResponse struct {
	Error errorObject `json:"error"`
}

type errorObject struct {
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    string  `json:"code"`
	errorDetails
}

// describeFormat returns the operation of a format's route. A format without its own case gets a generic description.
func describeFormat(format providers.Format) openapi.Operation {
	const answerHeaders = " X-Evalloop-Provider, X-Evalloop-Model and X-Evalloop-Attempts identify the model that answered."
	operation := openapi.Operation{
		Summary: "Serve a request in the format " + format.Name(),
		Parameters: []openapi.Parameter{
			openapi.NewHeaderParameter("X-Provider-Key", "The caller's own API key for the provider."),
			openapi.NewHeaderParameter("X-Tenant", "Partitions the response cache."),
		},
		Request: openapi.NewMediaBody("application/json"),
	}
	responseDescription := "A response in the same API format as the request."

	switch format.Path() {
	case providers.ChatFormat.Path():
		operation.Summary = "Create a chat completion with the first available model"
		operation.Description = "OpenAI's chat request. Members that are not listed are forwarded to the provider unchanged."
		operation.Request = openapi.NewJSONBody[chatRequest]()
		responseDescription = "A chat.completion, or a stream of chunks."
	case providers.EmbeddingsFormat.Path():
		operation.Summary = "Create embeddings at the first deployment of the model that can serve them"
		operation.Request = openapi.NewJSONBody[embeddingsRequest]()
		responseDescription = "OpenAI's list of embeddings."
	}

	responseBody := openapi.NewMediaBody("application/json")
	if _, canStream := format.(providers.StreamFormat); canStream {
		responseBody = openapi.MergeBodies(responseBody, openapi.NewMediaBody("text/event-stream"))
	}
	operation.Responses = describeSuccess(responseDescription+answerHeaders, responseBody)
	return operation
}

func describeSuccess(description string, body openapi.Body) []openapi.Response {
	return []openapi.Response{{Status: http.StatusOK, Description: description, Body: body}}
}
