package config

import (
	"encoding/json"
	"reflect"
	"time"

	"go.yaml.in/yaml/v4"
)

// The strings that the loader accepts for a duration and for a boolean.
const (
	durationPattern = `^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`
	booleanPattern  = `^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$`
)

type jsonSchema struct {
	Draft   string   `json:"$schema,omitempty"`
	Title   string   `json:"title,omitempty"`
	Types   []string `json:"type,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	// PatternErrorMessage is an extension keyword. YAML editors show it instead of the pattern.
	PatternErrorMessage  string                `json:"patternErrorMessage,omitempty"`
	Default              any                   `json:"default,omitempty"`
	Properties           map[string]jsonSchema `json:"properties,omitempty"`
	AdditionalProperties any                   `json:"additionalProperties,omitempty"`
	Items                *jsonSchema           `json:"items,omitempty"`
}

// GenerateJSONSchema returns a JSON Schema of the config file's keys, types and defaults, for editors.
func GenerateJSONSchema() []byte {
	root := buildSchema(reflect.ValueOf(Default()))
	root.Draft = "http://json-schema.org/draft-07/schema#"
	root.Title = "Evalloop's config"
	encoded, _ := json.MarshalIndent(root, "", "  ") // Every value in root is representable in JSON.
	return append(encoded, '\n')
}

// buildSchema returns the schema of defaultValue's type, with defaultValue as its default.
func buildSchema(defaultValue reflect.Value) jsonSchema {
	target := defaultValue.Type()
	_, hasCustomUnmarshaler := reflect.New(target).Interface().(yaml.Unmarshaler)

	var result jsonSchema
	switch kind := target.Kind(); {
	case hasCustomUnmarshaler, kind == reflect.Interface, target == reflect.TypeFor[yaml.Node]():
		return jsonSchema{}
	case kind == reflect.Pointer:
		return buildElementSchema(target)
	case kind == reflect.Struct:
		return buildStructSchema(defaultValue)
	case target == reflect.TypeFor[time.Duration]():
		return buildDurationSchema(time.Duration(defaultValue.Int()))
	case kind == reflect.Map:
		result = newSchemaWithEnvReference("object", target)
		result.AdditionalProperties = buildElementSchema(target)
	case kind == reflect.Slice:
		result = newSchemaWithEnvReference("array", target)
		result.Items = new(buildElementSchema(target))
	case kind == reflect.Bool:
		result = newSchemaWithEnvReference("boolean", target)
		result.Pattern += "|" + booleanPattern
	case defaultValue.CanInt(), defaultValue.CanUint():
		result = newSchemaWithEnvReference("integer", target)
	case defaultValue.CanFloat():
		result = newSchemaWithEnvReference("number", target)
	default:
		// The loader decodes any scalar into a string, such as a model ID of 4.5.
		result.Types = []string{"string", "number", "boolean", "null"}
	}
	if !defaultValue.IsZero() {
		result.Default = defaultValue.Interface()
	}
	return result
}

func buildElementSchema(container reflect.Type) jsonSchema {
	return buildSchema(reflect.Zero(container.Elem()))
}

func buildStructSchema(defaultValue reflect.Value) jsonSchema {
	result := newSchemaWithEnvReference("object", defaultValue.Type())
	result.AdditionalProperties = false
	result.Properties = map[string]jsonSchema{}
	for key, field := range collectFieldsByKey(defaultValue) {
		result.Properties[key] = buildSchema(field)
	}
	return result
}

func buildDurationSchema(defaultValue time.Duration) jsonSchema {
	result := jsonSchema{
		Types:               []string{"string", "null"},
		Pattern:             envReferencePattern.String() + "|" + durationPattern,
		PatternErrorMessage: formatPatternError(reflect.TypeFor[time.Duration]()),
	}
	if defaultValue != 0 {
		result.Default = defaultValue.String()
	}
	return result
}

// newSchemaWithEnvReference returns a schema that accepts jsonType, null or ${NAME}. The pattern keyword constrains only
// strings, so the schema needs no anyOf, for which editors report less specific errors.
func newSchemaWithEnvReference(jsonType string, target reflect.Type) jsonSchema {
	return jsonSchema{
		Types:               []string{jsonType, "string", "null"},
		Pattern:             envReferencePattern.String(),
		PatternErrorMessage: formatPatternError(target),
	}
}

func formatPatternError(target reflect.Type) string {
	return "Must be " + describeType(target) + ", or ${NAME}."
}
