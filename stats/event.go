package stats

import "time"

// Event is the compact form of a decoded Attempt, a fifth of its size. Because events share their labels, anything that
// depends only on the labels can be computed once for many events.
type Event struct {
	// Labels holds the label fields. Many events share it, so it must not be modified.
	Labels *Attempt
	// AtMs is Attempt.At in Unix milliseconds.
	AtMs int64

	NanoUSD          int64 `event:"costUsd"`
	Ms               int32 `event:"ms"`
	FirstTokenMs     int32 `event:"firstTokenMs"`
	PromptTokens     int32 `event:"promptTokens"`
	CompletionTokens int32 `event:"completionTokens"`
}

// ToAttempt combines the event's labels and measurements.
func (e *Event) ToAttempt() Attempt {
	attempt := *e.Labels
	attempt.At = time.UnixMilli(e.AtMs).UTC()
	for i := range measurementFields {
		field := &measurementFields[i]
		if field.Type == USDField {
			*getAttemptField[float64](&attempt, field) = float64(*getEventField[int64](e, field)) / 1e9
		} else {
			*getAttemptField[int](&attempt, field) = int(*getEventField[int32](e, field))
		}
	}
	return attempt
}

// toEvent returns an event with the measurements of a. A negative optional measurement becomes 0, as in AppendLine.
func (a *Attempt) toEvent(labels *Attempt) Event {
	event := Event{Labels: labels, AtMs: a.At.UnixMilli()}
	for i := range measurementFields {
		field := &measurementFields[i]
		if field.Type == USDField {
			*getEventField[int64](&event, field) = convertToNanoUSD(*getAttemptField[float64](a, field))
		} else if value := *getAttemptField[int](a, field); value > 0 || field.isRequired {
			*getEventField[int32](&event, field) = int32(value)
		}
	}
	return event
}
