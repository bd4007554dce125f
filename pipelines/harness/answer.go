package harness

import (
	"fmt"
	"time"

	"github.com/evalloop/evalloop/pipelines/chat"
)

// MaxAnswerBytes limits the text of one answer. A longer answer is not graded.
const MaxAnswerBytes = 1 << 20

// ErrAnswerTooLong is the error for an answer longer than MaxAnswerBytes.
var ErrAnswerTooLong = fmt.Errorf("answer size exceeds the limit of %d MiB", MaxAnswerBytes>>20)

// Answer is the output of one trial, from a harness or from a trace.
//
// A journal stores only Text and Duration, so the other fields are empty in a rescore, and for a harness's answer in a
// resumed run. A resumed run reads its traces again.
type Answer struct {
	// Text is the final output.
	Text string
	// Messages is the whole conversation. Only model harnesses and traces have one.
	Messages []chat.Message
	// ToolCalls are in the order in which they were made. Only traces have them.
	ToolCalls []ToolCall
	Usage     Usage
	// Duration is how long the harness took. It is 0 for a trace.
	Duration time.Duration
}

// ToolCall is one call to a tool.
type ToolCall struct {
	// Text is the call as its trace recorded it.
	Text string
}

// Usage is what an answer consumed.
type Usage struct {
	// CostUSD covers calls through the router. It excludes what a target or a program spends by itself.
	CostUSD float64
}
