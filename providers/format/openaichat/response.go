package openaichat

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/tidwall/sjson"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/sse"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

// Transcoder converts one response from another wire format to this format.
type Transcoder interface {
	// TranscodeBody converts a non-streamed response to a chat.completion or an error object.
	TranscodeBody(body string) []byte
	// TranscodeEvents converts the events of a stream to chunks.
	TranscodeEvents(events adapter.EventSource) adapter.EventSource
}

// ReadResponse validates a 2xx response to request, and takes ownership of its body. transcoder is
// nil if the response is in this format, whose bytes are then passed through.
//
// Some servers ignore "stream". Their complete response becomes a stream of one chunk.
func ReadResponse(
	ctx context.Context, client *adapter.Client, request *api.Request, response *http.Response, transcoder Transcoder,
) (api.Reply, *api.Failure) {
	reader := responseReader{request: request, classifier: client.Classifier, transcoder: transcoder}
	if !request.Stream {
		defer response.Body.Close()
		return reader.readCompletion(ctx, response.Body, response.ContentLength)
	}

	events, document := client.Framer.OpenStream(response.Body)
	if document == nil {
		if transcoder != nil {
			events = transcoder.TranscodeEvents(events)
		}
		return reader.awaitFirstToken(ctx, events)
	}

	defer events.Close()
	reply, failure := reader.readCompletion(ctx, document, response.ContentLength)
	if failure != nil {
		return api.Reply{}, failure
	}
	replayed := append(appendEvent(nil, convertToChunk(reply.Body)), doneEvent...)
	return reader.awaitFirstToken(ctx, sse.NewReader(io.NopCloser(bytes.NewReader(replayed))))
}

type responseReader struct {
	request    *api.Request
	classifier adapter.ErrorClassifier
	transcoder Transcoder
}

// readCompletion reads a non-streamed response from source. It fails unless the body is a chat.completion that has
// content.
func (r responseReader) readCompletion(ctx context.Context, source io.Reader, contentLength int64) (api.Reply, *api.Failure) {
	body, failure := transport.ReadBody(ctx, source, contentLength, api.MaxReplyBytes)
	if failure != nil {
		return api.Reply{}, failure
	}
	if r.transcoder != nil {
		body = r.transcoder.TranscodeBody(rawjson.ViewAsString(body))
	}
	body = bytes.TrimSpace(body) // Some servers send white space as keep-alives.

	var state responseState
	switch summary := state.readObject(rawjson.ViewAsString(body)); {
	case !summary.isValid:
		return api.Reply{}, classifyMalformedBody(body)
	case summary.errorJSON != "":
		return api.Reply{}, state.classifyInBandError(r.classifier, summary.errorJSON)
	case !state.hasContent:
		return api.Reply{}, state.classifyEmptyResponse(r.request)
	case summary.hasErrorKey:
		body = deleteErrorMember(body)
	}
	return api.Reply{Body: body, Usage: state.usage}, nil
}

func classifyMalformedBody(body []byte) *api.Failure {
	switch {
	case len(body) == 0:
		return api.NewBadOutput("the provider's response body is empty")
	case body[0] == ':' || bytes.HasPrefix(body, []byte("data:")) || bytes.HasPrefix(body, []byte("event:")):
		return api.NewBadOutput("the provider returned a stream for a non-streamed request; set stream to true")
	case body[0] == '{':
		return api.NewBadOutput("the provider's response is invalid JSON")
	}
	return api.NewBadOutput("the provider's response is not a chat completion; check its baseUrl")
}

// deleteErrorMember removes the top-level "error" of a valid object.
func deleteErrorMember(object []byte) []byte {
	object, _ = sjson.DeleteBytes(object, "error") // It fails only for an invalid path.
	return object
}
