package routing

import (
	"errors"
	"io"
	"time"

	"github.com/evalloop/evalloop/providers"
)

// StreamIdleTimeout is the longest wait for the next event of a stream that has started. Keep-alives do not reset it.
const StreamIdleTimeout = 2 * time.Minute

// Stream is a streaming answer whose first content has arrived. It belongs to one goroutine.
type Stream struct {
	attempt  *attempt
	upstream providers.Stream
	format   providers.StreamFormat
	// replayEvents holds the events of a response that was complete before the stream was created.
	replayEvents []byte
	isComplete   bool
	usage        providers.Usage
	// err is what Next returns after the attempt has ended.
	err error
}

// newReplayStream returns a Stream that delivers the complete answer in the form that request asked for.
func newReplayStream(answer *Answer, request *providers.Request) *Stream {
	return &Stream{replayEvents: request.StreamFormat().ReplayAsStream(answer.Body, request), usage: answer.Usage, err: io.EOF}
}

// Next returns one or more server-sent events in the request's format, which are valid until the next call.
// A complete answer ends with io.EOF, and an incomplete one with an *Error.
func (s *Stream) Next() ([]byte, error) {
	if events := s.replayEvents; events != nil {
		s.replayEvents = nil
		s.isComplete = true
		return events, nil
	}
	if s.err != nil {
		return nil, s.err
	}

	// The timer runs only while waiting for the provider, so a slow reader cannot cause a timeout.
	s.attempt.timer.Reset(StreamIdleTimeout)
	events, err := s.upstream.Next()
	s.attempt.timer.Stop()

	switch {
	case err == nil:
		s.isComplete = s.format.IsStreamEnd(events)
		return events, nil
	case errors.Is(err, io.EOF):
		s.endStream(nil)
	default:
		s.endStream(s.attempt.classifyError(err))
	}
	return nil, s.err
}

// IsComplete reports whether Next has returned the answer's last event.
func (s *Stream) IsComplete() bool { return s.isComplete }

// Usage returns the token usage that the provider reported. It is set once the stream has ended.
func (s *Stream) Usage() providers.Usage { return s.usage }

// Close ends the stream, and cancels the provider's request if it is unfinished.
func (s *Stream) Close() {
	switch {
	case s.err != nil:
	case s.isComplete:
		s.endStream(nil)
	default:
		s.endStream(&providers.Failure{Kind: providers.KindAborted, Message: "the caller closed the stream"})
	}
}

// endStream ends the attempt and the request. failure is nil for a complete answer.
func (s *Stream) endStream(failure *providers.Failure) {
	s.usage = s.upstream.Usage()
	s.err = io.EOF
	s.upstream.Close()

	result := RequestResult{Answered: true}
	if failure != nil {
		failure.Billed = true
		result.ErrorKind = failure.Kind
	}
	s.attempt.endAttempt(failure, s.usage)
	s.attempt.call.endRequest(result)
	if failure != nil {
		s.err = s.attempt.call.newStreamError()
	}
}
