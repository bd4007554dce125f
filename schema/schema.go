// Package schema contains what Evalloop's documents share: their JSON Schemas, dates, text and JSON decoding, and a
// Reader that reports every validation problem with its path.
package schema

import (
	_ "embed"

	"github.com/tidwall/gjson"
)

// The values of a document's "schema" field.
const (
	Scorecard  = "model-scorecard/1"
	Candidates = "model-candidates/1"
)

// ScorecardJSONSchema is the JSON Schema of model-scorecard/1, for editors and other tools.
//
//go:embed model-scorecard-1.json
var ScorecardJSONSchema string

// CandidatesJSONSchema is the JSON Schema of model-candidates/1, for editors and other tools.
//
//go:embed model-candidates-1.json
var CandidatesJSONSchema string

// DetectDocumentType returns the "schema" field of the JSON in text, or "" if it has none. It validates nothing.
func DetectDocumentType(text string) string { return gjson.Get(text, "schema").Str }
