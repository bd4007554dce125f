package openaichat

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/sse"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

// maxPooledBufferBytes keeps a buffer that one large event has grown out of the pool.
const maxPooledBufferBytes = 2 * sse.LargeBufferBytes

var outputBufferPool = sync.Pool{New: func() any { return new([]byte) }}

// stream implements api.Stream. It forwards chunks unchanged, and determines how the response ended.
type stream struct {
	ctx        context.Context
	request    *api.Request
	classifier adapter.ErrorClassifier
	events     adapter.EventSource
	state      responseState

	// output holds the events for Next. isDelivered means that Next has returned them.
	output      *[]byte
	isDelivered bool

	// When the stream has ended, exactly one of isComplete and failure is set.
	isComplete bool
	failure    *api.Failure
}

// awaitFirstToken buffers events until the model has produced output. A failure before that is
// invisible to the caller, so the router can still fail over.
func (r responseReader) awaitFirstToken(ctx context.Context, events adapter.EventSource) (api.Reply, *api.Failure) {
	s := &stream{
		ctx: ctx, request: r.request, classifier: r.classifier, events: events,
		output: outputBufferPool.Get().(*[]byte),
	}
	for !s.hasEnded() && !s.state.hasOutput() {
		s.readEvent(true)
		if len(*s.output) > api.MaxEventBytes {
			s.handleReadError(&http.MaxBytesError{Limit: api.MaxEventBytes})
		}
	}
	if s.failure != nil {
		s.Close()
		return api.Reply{}, s.failure
	}
	return api.Reply{Stream: s}, nil
}

func (s *stream) Next() ([]byte, error) {
	if s.isDelivered {
		*s.output = (*s.output)[:0]
	}
	s.isDelivered = true

	// Block only for the first event, then batch those that are already buffered.
	for more := true; more && !s.hasEnded(); {
		more = s.readEvent(len(*s.output) == 0)
	}

	switch {
	case len(*s.output) > 0:
		return *s.output, nil
	case s.failure != nil:
		return nil, s.failure
	}
	s.events.Drain()
	return nil, io.EOF
}

func (s *stream) Usage() api.Usage { return s.state.usage }

func (s *stream) Close() {
	if s.output == nil {
		return
	}
	s.events.Close()
	*s.output = (*s.output)[:0]
	if cap(*s.output) <= maxPooledBufferBytes {
		outputBufferPool.Put(s.output)
	}
	s.output = nil
}

func (s *stream) hasEnded() bool { return s.isComplete || s.failure != nil }

// readEvent processes one event. It returns false if block is false and no event is buffered.
func (s *stream) readEvent(block bool) bool {
	switch event, err := s.events.Next(block); {
	case err == nil && string(event.Data) == DoneData:
		s.finishResponse()
	case err == nil:
		s.handleChunk(event)
	case errors.Is(err, adapter.ErrWouldBlock):
		return false
	default:
		s.handleReadError(err)
	}
	return true
}

func (s *stream) handleChunk(event adapter.Event) {
	previous := s.state
	summary := s.state.readObject(rawjson.ViewAsString(event.Data))
	if event.IsError && summary.errorJSON == "" {
		summary.errorJSON = rawjson.ViewAsString(event.Data)
	}
	hasRequestedUsage := summary.hasUsage && s.request.Raw.IncludeUsage

	switch {
	case !summary.isValid && event.Unterminated:
		// Discard the partial chunk. The next read returns the error that truncated it.
		s.state = previous
	case summary.errorJSON != "" && !previous.isFinished():
		s.failure = s.state.classifyInBandError(s.classifier, summary.errorJSON)
	case !summary.isValid && summary.errorJSON == "":
		s.failure = api.NewBadOutput("the provider's stream contained a chunk that is not a JSON object")
		s.failure.Usage = previous.usage
	case summary.errorJSON != "":
		// An error after the last finish_reason does not invalidate the response, but may carry its usage.
		if summary.isValid && hasRequestedUsage {
			s.forwardChunk(extractUsageChunk(event.Data))
		}
	case !summary.hasChoices && !hasRequestedUsage:
		// Drop pings, and usage that only the router requested: clients that did not request it index choices[0].
	case summary.hasErrorKey:
		s.forwardChunk(deleteErrorMember(event.Data))
	default:
		s.forwardChunk(event.Data)
	}
}

func (s *stream) forwardChunk(chunk []byte) { *s.output = appendEvent(*s.output, chunk) }

// handleReadError handles a body that ended without the terminator, which some servers never send.
func (s *stream) handleReadError(err error) {
	failure := transport.ClassifyReadError(s.ctx, err)
	if failure.Kind == api.KindUnavailable && s.state.isFinished() {
		s.finishResponse()
		return
	}
	failure.Usage = s.state.usage
	s.failure = failure
}

func (s *stream) finishResponse() {
	if !s.state.hasContent {
		s.failure = s.state.classifyEmptyResponse(s.request)
		return
	}
	*s.output = append(*s.output, doneEvent...)
	s.isComplete = true
}
