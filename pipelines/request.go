package pipelines

import (
	"time"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/schema"
)

// The defaults of a Request.
const (
	DefaultTrials      = 1
	DefaultConcurrency = 8
	DefaultMaxUSD      = 1
)

// The limits of a run. Packages dataset and harness define the size limits of datasets and answers.
const (
	MaxTrials      = 100 // per case
	MaxTotalTrials = 1_000_000
	MaxConcurrency = 256
	MaxJudges      = 32
	// MaxAnswersBytes limits the total size of a run's answers, which are all held in memory.
	MaxAnswersBytes = 1 << 30
	// MaxUSD is the highest value of Request.MaxUSD.
	MaxUSD = 1_000_000

	maxSince = 100 * 365 * 24 * time.Hour
)

// Request specifies a run. Exactly one of Harness, Traces and Pull provides the answers.
// ParseRequest accepts its JSON encoding.
type Request struct {
	Dataset Ref   `json:"dataset"`
	Judges  []Ref `json:"judges,omitempty"`

	Harness Ref `json:"harness,omitzero"`
	// Pins override members of the harness for this run.
	Pins schema.Extra `json:"pins,omitempty"`
	// Trials is the number of trials per case.
	Trials int `json:"trials,omitempty"`

	Traces []trace.Trace `json:"traces,omitempty"`
	// Pull is the key in Env.Sources of the source to pull traces from.
	Pull string `json:"pull,omitempty"`
	// Since is the maximum age of a pulled trace, as a duration. By default there is no limit.
	Since string `json:"since,omitempty"`
	// Sink is the key in Env.Sources of the source to which graded trials are exported.
	Sink string `json:"sink,omitempty"`

	Concurrency int      `json:"concurrency,omitempty"`
	MaxUSD      *float64 `json:"maxUsd,omitempty"`

	// These fields label the published scores. A run without a Source is a draft.
	Source   string `json:"source,omitempty"`
	Model    string `json:"model,omitempty"`
	Task     string `json:"task,omitempty"`
	Language string `json:"language,omitempty"`
}

// ParseRequest parses a request. Its error is a schema.Problems.
func ParseRequest(data []byte) (Request, error) {
	return requestFormat{pullKey: "pull", sourceKey: "source", requiredKeys: []string{"dataset"}}.parseRequest(data)
}

// ParsePull parses a request in the pull format, in which "source" is Request.Pull and "publishAs" is Request.Source.
func ParsePull(data []byte) (Request, error) {
	return requestFormat{pullKey: "source", sourceKey: "publishAs", requiredKeys: []string{"source", "dataset"}}.parseRequest(data)
}

// requestFormat holds the keys that differ between ParseRequest and ParsePull.
type requestFormat struct {
	pullKey, sourceKey string
	requiredKeys       []string
}

func (format requestFormat) parseRequest(data []byte) (Request, error) {
	var request Request
	err := document.Parse(data, func(r *schema.Reader, root schema.Field) {
		root.ForEachMember(format.requiredKeys, func(f schema.Field) { format.readMember(r, f, &request) })
		if len(r.Problems) == 0 {
			request.validateAnswerSource(&r.Problems)
		}
	})
	return request, err
}

func (format requestFormat) readMember(r *schema.Reader, f schema.Field, request *Request) {
	switch f.Key {
	case "dataset":
		request.Dataset = readRef(r, f, KindDataset)
	case "harness":
		request.Harness = readRef(r, f, KindHarness)
	case "judges":
		f.ForEachElement(func(f schema.Field) { request.Judges = append(request.Judges, readRef(r, f, KindJudge)) })
	case "pins":
		f.ForEachMember(nil, func(f schema.Field) { f.StoreInExtra(&request.Pins) })
	case "trials":
		request.Trials = document.ReadInt(r, f, 1, MaxTrials)
	case "traces":
		f.ForEachElement(func(f schema.Field) { request.Traces = append(request.Traces, trace.Read(r, f)) })
	case format.pullKey:
		request.Pull = f.ReadName()
	case "since":
		request.Since = document.ReadDuration(r, f, maxSince).String()
	case "sink":
		request.Sink = f.ReadName()
	case "concurrency":
		request.Concurrency = document.ReadInt(r, f, 1, MaxConcurrency)
	case "maxUsd":
		request.MaxUSD = document.ReadNonNegativePointer(r, f)
		if *request.MaxUSD > MaxUSD {
			r.AddProblem("must be at most %d, not %v", MaxUSD, *request.MaxUSD)
		}
	case format.sourceKey:
		request.Source = f.ReadName()
	case "model":
		request.Model = f.ReadName()
	case "task":
		request.Task = f.ReadName()
	case "language":
		request.Language = f.ReadOptionalName()
	default:
		document.ReportUnknownKey(r, "dataset", "harness", "judges", "pins", "trials", "traces", format.pullKey, "since",
			"sink", "concurrency", "maxUsd", format.sourceKey, "model", "task", "language")
	}
}

// validateAnswerSource adds to problems unless exactly one of Harness, Traces and Pull is set, with only the options
// that apply to it.
func (r *Request) validateAnswerSource(problems *schema.Problems) {
	sourceCount := 0
	for _, isSet := range []bool{r.hasHarness(), len(r.Traces) > 0, r.Pull != ""} {
		if isSet {
			sourceCount++
		}
	}

	switch {
	case sourceCount == 0:
		problems.Add("harness", `is missing; a run requires one of "harness", "traces" and "pull"`)
	case sourceCount > 1:
		problems.Add("", `only one of "harness", "traces" and "pull" may be set`)
	case !r.hasHarness() && (r.Trials != 0 || r.Pins != nil):
		problems.Add("", `"trials" and "pins" require "harness"; each trace is one trial`)
	case r.Pull == "" && r.Since != "":
		problems.Add("since", `requires "pull"`)
	}
}

func (r *Request) hasHarness() bool { return r.Harness.ID != "" || r.Harness.Inline != nil }
