package translate

import (
	"errors"
	"io"

	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// TranscodeEvents implements openaichat.Transcoder.
func (r *Response) TranscodeEvents(events adapter.EventSource) adapter.EventSource {
	r.IsStreamed = true
	return &transcodedEvents{EventSource: events, response: r}
}

// transcodedEvents yields a provider's stream as chunks, then a usage chunk, then the error that ended it.
type transcodedEvents struct {
	adapter.EventSource
	response *Response
	// endErr is io.EOF or a read error once the provider's stream has ended.
	endErr      error
	isUsageSent bool
}

func (t *transcodedEvents) Next(block bool) (adapter.Event, error) {
	for t.endErr == nil {
		event, err := t.EventSource.Next(block)
		if errors.Is(err, adapter.ErrWouldBlock) {
			return event, err
		}
		if err != nil {
			t.endErr = err
			break
		}

		chunk, isLast := t.transcodeEvent(event.Data)
		if isLast {
			t.endErr = io.EOF
		}
		if chunk != nil {
			event.Data = chunk
		}
		if chunk != nil || event.IsError {
			return event, nil
		}
	}

	if !t.isUsageSent {
		t.isUsageSent = true
		if chunk := t.response.encodeUsageChunk(); chunk != nil {
			return adapter.Event{Data: chunk}, nil
		}
	}
	return adapter.Event{}, t.endErr
}

// transcodeEvent returns the chunk for an event's data, or nil if the event has no content.
func (t *transcodedEvents) transcodeEvent(data []byte) (chunk []byte, isLast bool) {
	switch text := rawjson.ViewAsString(data); {
	case text == openaichat.DoneData:
		// A proxy added this terminator. It is not forwarded, because it does not show that the response is complete.
		return nil, true
	case !t.response.Decoder.Decode(text):
		return data, false
	}
	return t.response.encodeChunk(), t.response.IsLastEvent
}
