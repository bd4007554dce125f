package runfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/pipelines/trace/sources"
	"github.com/evalloop/evalloop/schema"
)

// extractEnv removes "targets" and "sources" from members, and returns them as an Env. Its error is a schema.Problems.
func extractEnv(members map[string]any) (pipelines.Env, error) {
	var problems schema.Problems
	env := pipelines.Env{
		Host:    harness.Host{Targets: extractSection[harness.Target](members, "targets", &problems)},
		Sources: map[string]trace.Source{},
	}

	configs := extractSection[trace.SourceConfig](members, "sources", &problems)
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		sources.Validate(configs[name], "sources."+name+".", &problems)
		env.Sources[name] = sources.New(configs[name])
	}
	return env, problems.Err()
}

// extractSection removes members[key], and decodes it after expanding environment variables. Variables are expanded
// only in these sections, so that no secret can reach a prompt or a case.
func extractSection[T any](members map[string]any, key string, problems *schema.Problems) map[string]T {
	encoded := document.Encode(expandValue(members[key], key, problems))
	delete(members, key)

	var section map[string]T
	problems.AddDecodeError(key, schema.UnmarshalStrict(encoded, &section))
	return section
}

// expandValue expands the variables in each string of value, and converts numbers to strings.
func expandValue(value any, path string, problems *schema.Problems) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = expandValue(member, path+"."+key, problems)
		}
	case json.Number:
		return value.String()
	case string:
		return expandVariables(value, path, problems)
	}
	return value
}

// expandVariables replaces ${NAME} and ${NAME:-default} in text.
func expandVariables(text, path string, problems *schema.Problems) string {
	parts := strings.Split(text, "${")
	for i := 1; i < len(parts); i++ {
		reference, suffix, _ := strings.Cut(parts[i], "}")
		name, defaultValue, hasDefault := strings.Cut(reference, ":-")
		value, isSet := os.LookupEnv(name)
		if !isSet && !hasDefault {
			problems.Add(path, "the environment variable %s is not set", name)
		}
		parts[i] = cmp.Or(value, defaultValue) + suffix
	}
	return strings.Join(parts, "")
}
