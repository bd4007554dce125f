package sources_test

import (
	"testing"

	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/pipelines/trace/sources"
	"github.com/evalloop/evalloop/schema"
)

func TestNew_MLflowSourceIsAlsoSink(t *testing.T) {
	source := sources.New(trace.SourceConfig{Type: "mlflow"})
	if _, isSink := source.(trace.Sink); !isSink {
		t.Errorf("New() = %T, expected a trace.Sink", source)
	}
}

func TestValidate_ReportsUnknownTypeOrInvalidSettings(t *testing.T) {
	for typeName, expected := range map[string]string{
		"other":  `prod.type: must be mlflow, not "other"`,
		"mlflow": "prod.url: must start with http:// or https://",
	} {
		var problems schema.Problems
		sources.Validate(trace.SourceConfig{Type: typeName, Experiment: "1"}, "prod.", &problems)
		if actual := problems.Error(); actual != expected {
			t.Errorf("problems for type %q = %s, expected %s", typeName, actual, expected)
		}
	}
}
