package api

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

const apiDescription = "Immutable versions of scorecards and candidates, with gates, labels, runs and schedules.\n\n" +
	"Errors have one body format. The statuses are 400 for invalid input, 403 for a disallowed Host or Origin or a missing " +
	"permission, 404 for a ref that does not resolve, 409 for a conflict, 410 for a downsampled version or deleted trials, " +
	"413 for a document that is too large, 429 for too many unfinished runs, 503 if the database is unavailable, " +
	"and 507 if its disk is full."

var schemaOverrides = []openapi.Type{
	openapi.DefineEnum(diff.Pass, diff.Inconclusive, diff.Regressed, diff.NotComparable),
	openapi.DefineEnum(client.MoveFirst, client.MovePassed, client.MoveOverride, client.MoveRollback),
	openapi.DefineEnum(client.HarnessRun, client.IngestRun, client.PullRun, client.RescoreRun, client.CandidatesRun),
	openapi.DefineEnum(client.CheckMatch, client.CheckDrifted, client.CheckMissing, client.CheckUnverifiable),
	openapi.DefineEnum(scorecard.Pass, scorecard.Fail, scorecard.Unmeasured),
	openapi.DefineSchema[schema.Date](`{"type": "string", "description": "A date, or an RFC 3339 timestamp."}`),
	openapi.DefineSchema[reference](`{
		"type": "object",
		"description": "The id and version (by default \"latest\") of a stored definition, or the definition itself.",
		"properties": {"id": {"type": "string"}, "version": {"type": "string"}}
	}`),
	openapi.DefineSchema[modelEntry](`{"oneOf": [
		{"type": "string"},
		{
			"type": "object",
			"required": ["id"],
			"properties": {"id": {"type": "string"}, "provider": {"type": "string"}, "alias": {"type": "string"}}
		}
	]}`),
}

// The types below only document bodies that have their own parser or encoder.

// reference is a dataset or a harness in a run request.
type reference struct{}

// modelEntry is an element of a list in POST /order.
type modelEntry struct{}

// runSettings holds the members that runRequest and pullRequest share.
type runSettings struct {
	Dataset     reference `json:"dataset"`
	Judges      []any     `json:"judges,omitempty"`
	Concurrency int       `json:"concurrency,omitempty"`
	MaxUSD      float64   `json:"maxUsd,omitempty"`
	Model       string    `json:"model,omitempty"`
	Task        string    `json:"task,omitempty"`
	Language    string    `json:"language,omitempty"`
	Sink        string    `json:"sink,omitempty"`
}

// runRequest is the input of pipelines.ParseRequest.
type runRequest struct {
	runSettings
	Harness reference      `json:"harness,omitzero"`
	Pins    map[string]any `json:"pins,omitempty"`
	Trials  int            `json:"trials,omitempty"`
	Traces  []runTrace     `json:"traces,omitempty"`
	Source  string         `json:"source,omitempty" jsonschema_description:"Without a source, the scorecard is a draft."`
}

type runTrace struct {
	CaseID string           `json:"caseId"`
	Events []map[string]any `json:"events"`
}

// pullRequest is the input of pipelines.ParsePull.
type pullRequest struct {
	runSettings
	Source    string `json:"source" jsonschema_description:"A trace source in the registry's config."`
	Since     string `json:"since,omitempty"`
	PublishAs string `json:"publishAs,omitempty" jsonschema_description:"The source of the scorecard."`
}

// rescoreRequest is runs.RescoreRequest.
type rescoreRequest struct {
	Judges  []any     `json:"judges,omitempty"`
	Dataset reference `json:"dataset,omitzero"`
	MaxUSD  float64   `json:"maxUsd,omitempty"`
}

// orderRequest is the input of parseOrderRequest.
type orderRequest struct {
	Lists      map[string][]modelEntry `json:"lists"`
	Query      scorecard.Query         `json:"query" jsonschema_description:"task and metric are required."`
	Scorecards []string                `json:"scorecards,omitempty" jsonschema_description:"Refs. By default, each source's newest."`
}

// feed is the output of encodeFeed.
type feed struct {
	Scorecards []feedEntry `json:"scorecards"`
	Missing    []string    `json:"missing" jsonschema_description:"The refs that do not resolve."`
}

type feedEntry struct {
	feedEntryHeader
	Scorecard scorecard.Scorecard `json:"scorecard"`
}
