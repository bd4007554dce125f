package trace

import (
	"context"
	"time"
)

// Source is a tracing platform from which a run pulls traces. Package sources registers the implementations.
type Source interface {
	// Pull returns the completed traces that started at or after since, oldest first.
	Pull(ctx context.Context, since time.Time) ([]Trace, error)
}

// Sink is implemented by a Source that also accepts a run's results.
type Sink interface {
	// AttachScore adds score to a trace that was pulled from this source.
	AttachScore(ctx context.Context, score Score) error
	// NewExporter returns a function that stores trials as traces.
	NewExporter(ctx context.Context) (Exporter, error)
}

// Exporter stores one trial as a trace. It is idempotent and safe for concurrent use. Pull never returns its traces.
type Exporter = func(ctx context.Context, trial GradedTrial) error

// SourceConfig is the operator's configuration of one Source.
type SourceConfig struct {
	// Type selects the implementation, such as "mlflow".
	Type string `json:"type" yaml:"type"`
	URL  string `json:"url" yaml:"url"`
	// Headers, such as Authorization, are sent with every request.
	Headers map[string]string `json:"headers" yaml:"headers"`
	// Experiment is the name or ID of the collection of traces.
	Experiment string `json:"experiment" yaml:"experiment"`
	// Filter restricts the search, in the platform's syntax.
	Filter string `json:"filter" yaml:"filter"`
	// CaseTag is the tag that holds a trace's case ID. The default is "caseId".
	CaseTag string `json:"caseTag" yaml:"caseTag"`
	// AnswerPath is the JSON path of the answer in the root span's outputs. By default known formats are detected.
	AnswerPath string `json:"answerPath" yaml:"answerPath"`
}

// GradedTrial is a trial to export. Its JSON is hashed into the exported trace's ID, so changing a tag or the field
// order here or in Score would duplicate the trials that were already exported.
type GradedTrial struct {
	Source      string  `json:"Source"`
	Model       string  `json:"Model"`
	Task        string  `json:"Task"`
	CaseID      string  `json:"CaseID"`
	TrialNumber int     `json:"Trial"`
	Input       string  `json:"Input"`
	Answer      string  `json:"Answer"`
	Scores      []Score `json:"Scores"`

	ExportedAt time.Time `json:"-"`
	// Duration is how long the harness took to answer.
	Duration time.Duration `json:"-"`
}

// Score is one judge's grade of one trace.
type Score struct {
	TraceID       string  `json:"TraceID"`
	Judge         string  `json:"Judge"`
	Value         float64 `json:"Value"`
	Verdict       string  `json:"Verdict"`
	Reason        string  `json:"Reason"`
	IsModelGraded bool    `json:"ByModel"`
	// Digest identifies the judge and the case. It is the key by which attached scores are deduplicated.
	Digest string `json:"Seal"`
}
