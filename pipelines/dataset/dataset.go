// Package dataset parses the cases that a run evaluates.
package dataset

import (
	"encoding/json"
	"fmt"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// The size limits of a dataset.
const (
	MaxBytes = 256 << 20
	MaxCases = 1_000_000
)

var errTooLarge = schema.Problems{{Message: fmt.Sprintf("dataset size exceeds the limit of %d MiB", MaxBytes>>20)}}

// Dataset is a list of cases. After Parse, its JSON is canonical.
type Dataset struct {
	Cases []Case `json:"cases"`
	// Judges are the default for a run that specifies none. Each is an inline judge or a reference to a stored judge.
	Judges []json.RawMessage `json:"judges,omitempty"`
}

// Parse parses a dataset from JSON. Its error is a schema.Problems.
func Parse(data []byte) (*Dataset, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}

	parsed := &Dataset{}
	err := document.Parse(data, func(r *schema.Reader, root schema.Field) {
		root.ForEachMember([]string{"cases"}, func(f schema.Field) {
			switch f.Key {
			case "cases":
				parsed.Cases = readCases(r, f)
			case "judges":
				f.ForEachElement(func(f schema.Field) { parsed.Judges = append(parsed.Judges, document.Canonicalize(f.Raw())) })
			case "description":
			default:
				document.ReportUnknownKey(r, "cases", "judges", "description")
			}
		})
	})
	return parsed, err
}

func readCases(r *schema.Reader, list schema.Field) []Case {
	var cases []Case
	indexByID := map[string]int{}
	caseCount := 0
	problemCount := len(r.Problems)
	list.ForEachElement(func(f schema.Field) {
		caseCount++
		if caseCount > MaxCases {
			return
		}

		c := readCase(r, f)
		if firstIndex, isDuplicate := indexByID[c.ID]; isDuplicate && c.ID != "" {
			r.AddProblem("duplicate id %q; first used by cases[%d]", c.ID, firstIndex)
		} else {
			indexByID[c.ID] = len(cases)
		}
		cases = append(cases, c)
	})

	if caseCount > MaxCases || caseCount == 0 && len(r.Problems) == problemCount {
		r.AddProblem("has %d cases; expected 1 to %d", caseCount, MaxCases)
	}
	return cases
}

func readCase(r *schema.Reader, object schema.Field) Case {
	var c Case
	object.ForEachMember([]string{"id", "input"}, func(f schema.Field) {
		switch {
		case f.Key == "id":
			c.ID = document.ReadID(f)
		case f.Key == "input" && f.IsNull():
			r.AddProblem("must not be null")
		case f.Key == "input":
			c.Input = document.Canonicalize(f.Raw())
		case f.IsNull():
		case f.Key == "expected":
			c.Expected = document.Canonicalize(f.Raw())
		case f.Key == "tags":
			f.ForEachElement(func(f schema.Field) { c.Tags = append(c.Tags, document.ReadID(f)) })
		default:
			document.ReportUnknownKey(r, "id", "input", "expected", "tags")
		}
	})
	return c
}
