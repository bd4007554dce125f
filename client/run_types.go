package client

import (
	"encoding/json"
	"time"

	"github.com/evalloop/evalloop/scorecard"
)

// A record's statuses. A document that was pushed is StatusSucceeded from the start.
const (
	StatusQueued    = "queued"
	StatusRunning   = "running"
	StatusSucceeded = "succeeded"
	StatusFailed    = "failed"
	StatusCancelled = "cancelled"
)

// RunKind identifies the origin of a run's answers.
type RunKind string

// A CandidatesRun is started by a schedule, and measures several models.
const (
	HarnessRun    RunKind = "run"
	IngestRun     RunKind = "ingest"
	PullRun       RunKind = "pull"
	RescoreRun    RunKind = "rescore"
	CandidatesRun RunKind = "candidates"
)

// Run has the fields of a Record whose scorecard the registry produces. It is zero for a pushed scorecard.
type Run struct {
	Kind RunKind `json:"kind,omitempty"`
	// Schedule is the id of the schedule that started the run.
	Schedule string   `json:"schedule,omitempty"`
	Progress Progress `json:"progress,omitzero"`
	// Error is why it failed, or what it is waiting for.
	Error string `json:"error,omitempty"`
	// Origin names the dataset, harness and judges, each as {"id", "version"}, and the pins and the verdict policy.
	Origin json.RawMessage `json:"origin,omitempty"`
	// Manifest holds the digests of the inputs of the run.
	Manifest json.RawMessage `json:"manifest,omitempty"`
	// RescoreOf is the id of the run whose answers a rescore judges.
	RescoreOf string `json:"rescoreOf,omitempty"`
	// Revisions lists the run and its rescores, oldest first. List responses omit it.
	Revisions []Revision `json:"ledger,omitempty"`
	// ModelOutcomes has the result of each model of a CandidatesRun.
	ModelOutcomes []ModelOutcome    `json:"measured,omitempty"`
	Pull          *PullOutcome      `json:"pull,omitempty"`
	Export        *ExportOutcome    `json:"export,omitempty"`
	Promotion     *PromotionOutcome `json:"promotion,omitempty"`

	SubmittedAt time.Time `json:"submittedAt,omitzero"`
	FinishedAt  time.Time `json:"finishedAt,omitzero"`
	// TrialsDeletedAt is set once the run's trials have been deleted.
	TrialsDeletedAt time.Time `json:"trialsDeletedAt,omitzero"`
}

// Progress counts a run's trials. A trial is done once it is on disk.
type Progress struct {
	Total int `json:"total"`
	Done  int `json:"done"`
	// Resumed counts the trials in Done that an earlier attempt completed.
	Resumed int `json:"resumed"`
	// Outdated counts the answers of an earlier attempt that are requested again, because their input, harness or program changed.
	Outdated   int     `json:"outdated,omitempty"`
	Passed     int     `json:"passed"`
	Failed     int     `json:"failed"`
	Unmeasured int     `json:"unmeasured"`
	CostUSD    float64 `json:"costUsd"`
	// UnconfirmedUSD is the estimated cost of interrupted calls. It counts against the cap.
	UnconfirmedUSD float64 `json:"unconfirmedUsd,omitempty"`
}

// RecordTrial counts a completed trial.
func (p *Progress) RecordTrial(verdict scorecard.Verdict) {
	p.Done++
	switch verdict {
	case scorecard.Pass:
		p.Passed++
	case scorecard.Fail:
		p.Failed++
	case scorecard.Unmeasured:
		p.Unmeasured++
	}
}

// Add adds the counts of another part of the run.
func (p *Progress) Add(part Progress) {
	p.Total += part.Total
	p.Done += part.Done
	p.Resumed += part.Resumed
	p.Outdated += part.Outdated
	p.Passed += part.Passed
	p.Failed += part.Failed
	p.Unmeasured += part.Unmeasured
	p.CostUSD += part.CostUSD
	p.UnconfirmedUSD += part.UnconfirmedUSD
}

// Revision is one scoring of a run's answers. Each revision is a separate, immutable scorecard.
type Revision struct {
	Revision    int    `json:"revision"`
	ScorecardID string `json:"scorecardId"`
	// ScoresDigest covers every score and verdict.
	ScoresDigest string    `json:"scoresDigest"`
	CreatedAt    time.Time `json:"createdAt"`
}

// ModelOutcome is one model of a CandidatesRun.
type ModelOutcome struct {
	Model    string   `json:"model"`
	Progress Progress `json:"progress"`
	// Error is why the model's scores were omitted.
	Error string `json:"error,omitempty"`
}

// PullOutcome is the result of pulling a source's traces.
type PullOutcome struct {
	Traces int `json:"traces"`
	// Skipped traces match no case, or are older than their case's newest 100.
	Skipped int `json:"skipped"`
	// Attached counts the scores written back, and SinkError is why some were not.
	Attached  int    `json:"attached"`
	SinkError string `json:"sinkError,omitempty"`
}

// ExportOutcome is the result of exporting trials to a sink.
type ExportOutcome struct {
	// Exported counts the trials that the sink stored, and SinkError is why it did not store the others.
	Exported  int    `json:"exported"`
	SinkError string `json:"sinkError,omitempty"`
}

// PromotionOutcome reports whether a schedule's label moved to the run's version.
type PromotionOutcome struct {
	Label      string `json:"label"`
	Promoted   bool   `json:"promoted"`
	DecisionID string `json:"decisionId,omitempty"`
	Error      string `json:"error,omitempty"`
}

// IsFinished reports whether the status is neither queued nor running.
func (r Record) IsFinished() bool { return r.Status != StatusQueued && r.Status != StatusRunning }
