// Package sources creates a trace.Source from its configuration.
//
// Each source type is one package that implements Source, and one line in constructors.
package sources

import (
	"maps"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/pipelines/trace/mlflow"
	"github.com/evalloop/evalloop/schema"
)

// Source is a trace.Source that can validate its own configuration.
type Source interface {
	trace.Source
	// ValidateConfig adds a problem for each invalid setting, at the path prefix + key.
	ValidateConfig(prefix string, problems *schema.Problems)
}

// constructors registers each source type under its "type" value. A constructor must not open a connection.
var constructors = map[string]func(trace.SourceConfig) Source{
	"mlflow": func(config trace.SourceConfig) Source { return mlflow.Source(config) },
}

// New returns the source for config, or nil if config.Type is not registered.
func New(config trace.SourceConfig) trace.Source {
	if newSource, found := constructors[config.Type]; found {
		return newSource(config)
	}
	return nil
}

// Validate adds a problem for each invalid setting of config, at the path prefix + key.
func Validate(config trace.SourceConfig, prefix string, problems *schema.Problems) {
	newSource, found := constructors[config.Type]
	if !found {
		validTypes := strings.Join(slices.Sorted(maps.Keys(constructors)), " or ")
		problems.Add(prefix+"type", "must be %s, not %q", validTypes, config.Type)
		return
	}
	newSource(config).ValidateConfig(prefix, problems)
}
