// Package candidates reads and writes model-candidates/1, the list of models that a router can call, and finds the
// models that have no score.
package candidates

import (
	"strings"
	"time"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Candidates is a model-candidates/1 document.
type Candidates struct {
	Source      string       `json:"source"`
	GeneratedAt schema.Date  `json:"generatedAt"`
	Models      []Model      `json:"models"`
	Extra       schema.Extra `json:"-"`
}

// Model is one model at one provider.
type Model struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
	// Roles names the lists that contain the model, such as "free:fast", "paid" or "fallback".
	Roles []string `json:"roles"`
	// Alias is the model's id in scorecards, if that differs from ID.
	Alias string       `json:"alias,omitempty"`
	Extra schema.Extra `json:"-"`
}

// Key identifies a model within a document and across documents.
type Key struct {
	Provider, ID string
}

// Key returns the model's case-insensitive key.
func (m Model) Key() Key {
	return Key{strings.ToLower(m.Provider), strings.ToLower(m.ID)}
}

// FindMissing returns the models for which scorecard.IsMeasured is false. An empty field of query matches any value,
// so the zero Query accepts any evaluator's score.
func (c *Candidates) FindMissing(indexes []*scorecard.Index, query scorecard.Query, now time.Time) []Model {
	missing := []Model{}
	for _, model := range c.Models {
		entry := scorecard.Model{ID: model.ID, Provider: model.Provider, Alias: model.Alias}
		if !scorecard.IsMeasured(indexes, query, entry, now) {
			missing = append(missing, model)
		}
	}
	return missing
}

// MarshalJSON encodes the document in canonical form, including unknown fields.
func (c Candidates) MarshalJSON() ([]byte, error) {
	type fields Candidates
	c.Models = schema.EnsureNonNil(c.Models)
	return schema.MarshalWithExtra(struct {
		Schema string `json:"schema"`
		fields
	}{schema.Candidates, fields(c)}, c.Extra)
}

// MarshalJSON encodes the model, including unknown fields.
func (m Model) MarshalJSON() ([]byte, error) {
	type fields Model
	m.Roles = schema.EnsureNonNil(m.Roles)
	return schema.MarshalWithExtra(fields(m), m.Extra)
}
