package config_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/schema"
)

func compileConfigSchema() *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	document := must(jsonschema.UnmarshalJSON(bytes.NewReader(config.GenerateJSONSchema())))
	must(0, compiler.AddResource("config.json", document))
	return compiler.MustCompile("config.json")
}

func validateWithSchema(compiled *jsonschema.Schema, yamlText string) error {
	var document any
	must(0, yaml.Unmarshal([]byte(yamlText), &document))
	return compiled.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(document))))))
}

// forEachSubschema visits node and all its subschemas. template is a config with %s at the position of
// the value that the subschema describes.
func forEachSubschema(node gjson.Result, template string, visit func(node gjson.Result, template string)) {
	visit(node, template)
	for key, property := range node.Get("properties").Map() {
		forEachSubschema(property, fmt.Sprintf(template, "{"+key+": %s}"), visit)
	}
	for keyword, elementTemplate := range map[string]string{"additionalProperties": "{name: %s}", "items": "[%s]"} {
		if node.Get(keyword).IsObject() {
			forEachSubschema(node.Get(keyword), fmt.Sprintf(template, elementTemplate), visit)
		}
	}
}

// findTypeProblems parses yamlText and returns only the loader's problems with keys and types. It adds an unknown key to
// yamlText, because the loader validates values only if there are no such problems.
func findTypeProblems(yamlText string) schema.Problems {
	_, err := parseConfig("{<<: ["+yamlText+"], sentinelKey: 1}", nil)
	problems, _ := errors.AsType[schema.Problems](err)
	return problems[:len(problems)-1]
}

func TestGenerateJSONSchema_AcceptsSameKeysAndTypesAsLoader(t *testing.T) {
	if testing.Short() {
		t.Skip("parses about 3,000 generated configs")
	}
	compiled := compileConfigSchema()
	validKeysPattern := regexp.MustCompile(`valid keys are (.*)`)
	sampleValues := []string{
		"word", "3", "0", "2.5", "true", "yes", `"7"`, "1h30m", "1.5s", "5 days", "null", "[]", "{}", "[[]]", "{unknownKey: []}",
	}

	subschemaCount := 0
	forEachSubschema(gjson.ParseBytes(config.GenerateJSONSchema()), "%s", func(node gjson.Result, template string) {
		subschemaCount++
		for _, value := range sampleValues {
			text := fmt.Sprintf(template, value)
			loaderProblems := findTypeProblems(text)
			schemaErr := validateWithSchema(compiled, text)
			if (len(loaderProblems) > 0) != (schemaErr != nil) {
				t.Errorf("the loader and the schema disagree on %s\nloader: %v\nschema: %v", text, loaderProblems, schemaErr)
			}
		}

		for _, reference := range []string{`"${NAME}"`, `"${NAME:-5}"`} {
			text := fmt.Sprintf(template, reference)
			if err := validateWithSchema(compiled, text); err != nil {
				t.Errorf("the schema rejects the variable reference in %s: %v", text, err)
			}
		}

		if schemaKeys := slices.Sorted(maps.Keys(node.Get("properties").Map())); len(schemaKeys) > 0 {
			unknownKeyProblem := findTypeProblems(fmt.Sprintf(template, "{unknownKey: 1}"))[0]
			loaderKeys := validKeysPattern.FindStringSubmatch(unknownKeyProblem.Message)[1]
			if strings.Join(schemaKeys, ", ") != loaderKeys {
				t.Errorf("schema keys at %s = %q, expected the loader's keys %s", template, schemaKeys, loaderKeys)
			}
		}
	})
	if subschemaCount < 100 {
		t.Errorf("subschema count = %d, expected at least 100", subschemaCount)
	}
}

func TestGenerateJSONSchema_IncludesDefaults(t *testing.T) {
	const path = `properties.collector.properties.[window.default,publishEvery.default]`
	const expected = `[200,"1s"]`
	if actual := gjson.GetBytes(config.GenerateJSONSchema(), path).Raw; actual != expected {
		t.Errorf("defaults of collector.window and collector.publishEvery = %s, expected %s", actual, expected)
	}
}

// Each line of testdata/released_keys.txt is the template, JSON type and default of a released config key.
func TestGenerateJSONSchema_PreservesTypeAndDefaultOfEveryReleasedKey(t *testing.T) {
	currentKeys := map[string]bool{}
	forEachSubschema(gjson.ParseBytes(config.GenerateJSONSchema()), "%s", func(node gjson.Result, template string) {
		currentKeys[strings.TrimSpace(template+" "+node.Get("type.0").String()+" "+node.Get("default").Raw)] = true
	})
	for line := range strings.Lines(string(must(os.ReadFile("testdata/released_keys.txt")))) {
		if key := strings.TrimSpace(line); !currentKeys[key] {
			t.Errorf("released key %s is missing, or has a different type or default", key)
		}
	}
}
