package pipelines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/scorecard"
)

// pullResult is the traces from one pull that match a case.
type pullResult struct {
	traces       []trace.Trace
	skippedCount int
}

// pullTraces returns the newest MaxTrials traces of each case, oldest first.
func (p *Plan) pullTraces(ctx context.Context) (*pullResult, error) {
	var since time.Time
	if maxAge, err := time.ParseDuration(p.request.Since); err == nil {
		since = p.env.Now().Add(-maxAge)
	}
	pulled, err := p.env.Sources[p.request.Pull].Pull(ctx, since)
	if err != nil {
		return nil, err
	}

	caseIDsByInput := p.indexCaseIDsByInput()
	traceCounts := map[string]int{}
	var matched []trace.Trace
	for _, t := range slices.Backward(pulled) {
		for _, input := range t.Inputs {
			t.CaseID = cmp.Or(t.CaseID, caseIDsByInput[input])
		}
		traceCounts[t.CaseID]++
		if p.FindCase(t.CaseID) != nil && traceCounts[t.CaseID] <= MaxTrials {
			matched = append(matched, t)
		}
	}
	if len(matched) == 0 {
		return nil, fmt.Errorf("none of the %d pulled traces matches a case's id or input", len(pulled))
	}

	slices.Reverse(matched)
	return &pullResult{traces: matched, skippedCount: len(pulled) - len(matched)}, nil
}

// indexCaseIDsByInput returns a map from each case's input to its ID. It maps an input that several cases share to "",
// because it identifies none of them.
func (p *Plan) indexCaseIDsByInput() map[string]string {
	caseIDs := map[string]string{}
	for _, c := range p.dataset.Cases {
		input := c.FormatInput()
		if _, isDuplicate := caseIDs[input]; isDuplicate {
			caseIDs[input] = ""
		} else {
			caseIDs[input] = c.ID
		}
	}
	return caseIDs
}

// buildTraceTrials returns one trial for each trace. A case without a trace gets one unmeasured trial, so that the
// gate reports the case as missing.
func (p *Plan) buildTraceTrials(traces []trace.Trace) trialSet {
	set := trialSet{tracesByCase: map[string][]*trace.Trace{}}
	for i := range traces {
		caseID := traces[i].CaseID
		set.tracesByCase[caseID] = append(set.tracesByCase[caseID], &traces[i])
	}

	for _, c := range p.dataset.Cases {
		empty := p.newTraceTrial(c.ID, 1)
		empty.Error = "no trace matches this case"
		if len(set.tracesByCase[c.ID]) == 0 {
			set.trials = append(set.trials, empty)
		}
		for i, recorded := range set.tracesByCase[c.ID] {
			t := empty
			t.Number = i + 1
			t.applyTrace(recorded)
			set.trials = append(set.trials, t)
		}
	}
	return set
}

func (p *Plan) newTraceTrial(caseID string, number int) Trial {
	return Trial{
		Case:          caseID,
		Number:        number,
		RequestDigest: p.computeInputPrefix(caseID) + traceDigestPrefix,
		Verdict:       scorecard.Unmeasured,
	}
}

// applyTrace sets the trial's answer from recorded, or its Error if recorded has no usable answer.
func (t *Trial) applyTrace(recorded *trace.Trace) {
	t.TraceID = recorded.ID
	text, found := recorded.FindAnswer()
	switch {
	case !found:
		t.Error = strings.TrimSuffix(fmt.Sprintf("trace has no assistant message: %.300s", recorded.FindLastError()), ": ")
	case len(text) > harness.MaxAnswerBytes:
		t.Error = harness.ErrAnswerTooLong.Error()
	default:
		t.Answer = &text
		t.RequestDigest += shortenDigest(document.ComputeDigest([]string{recorded.ID, text}))
	}
}

// addTraceEvents copies the messages and tool calls of recorded to answer.
func addTraceEvents(answer *harness.Answer, recorded *trace.Trace) {
	for _, event := range recorded.Events {
		switch event.Kind {
		case trace.KindMessage:
			answer.Messages = append(answer.Messages, chat.Message{Role: event.Role, Content: event.Text})
		case trace.KindToolCall:
			answer.ToolCalls = append(answer.ToolCalls, harness.ToolCall{Text: event.Text})
		}
	}
}
