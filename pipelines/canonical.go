package pipelines

import (
	"fmt"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/judge"
	"github.com/evalloop/evalloop/schema"
)

// Canonicalize validates a definition for storage on a server, and returns its canonical JSON, in which equal content
// has equal bytes. Its error is a schema.Problems.
func Canonicalize(kind Kind, data []byte) ([]byte, error) {
	var problems schema.Problems
	switch kind {
	case KindDataset:
		addProblems(&problems, "", validateStoredDataset(data))
	case KindHarness:
		addProblems(&problems, "", validateStoredHarness(data))
	default:
		_, err := judge.Parse(data)
		addProblems(&problems, "", err)
	}
	if len(problems) > 0 {
		return nil, problems
	}

	text, err := schema.DecodeText(data)
	return document.Canonicalize([]byte(text)), err
}

func validateStoredDataset(data []byte) error {
	parsed, err := dataset.Parse(data)
	if err != nil {
		return err
	}
	var problems schema.Problems
	for i, ref := range parseDatasetJudges(parsed, "", &problems) {
		if ref.Inline != nil {
			_, err := judge.Parse(ref.Inline)
			addProblems(&problems, fmt.Sprintf("judges[%d]", i), err)
		}
	}
	return problems.Err()
}

// validateStoredHarness returns an error if the harness in data is invalid or LocalOnly. It accepts an unknown target,
// which may be configured later.
func validateStoredHarness(data []byte) error {
	definition, err := harness.Parse(data, nil)
	if err != nil || !definition.Properties().LocalOnly {
		return err
	}
	return definition.ValidateHost(harness.Host{})
}
