package config

import (
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// envReferencePattern matches ${NAME} and ${NAME:-default}.
var envReferencePattern = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-([^}]*))?\}`)

// expandEnvReferences replaces the references in scalar with their values, and returns false if that
// added a problem. It runs after parsing, so that a variable's value is never interpreted as YAML syntax.
func (c *typeChecker) expandEnvReferences(scalar *yaml.Node, target reflect.Type, path string) bool {
	if c.expandedNodes[scalar] || !envReferencePattern.MatchString(scalar.Value) {
		return true
	}
	c.expandedNodes[scalar] = true
	problemCountBefore := len(c.problems)
	scalar.Value = envReferencePattern.ReplaceAllStringFunc(scalar.Value, func(reference string) string {
		return c.resolveEnvReference(reference, target, path)
	})
	if target.Kind() != reflect.String {
		// Clear the string tag, so that a quoted "${LIMIT}" decodes as the number that it expands to.
		scalar.Tag = ""
		scalar.Style = 0
		if resolveScalar(scalar) == nil {
			scalar.Tag = nullTag
		}
	}
	return len(c.problems) == problemCountBefore
}

func (c *typeChecker) resolveEnvReference(reference string, target reflect.Type, path string) string {
	match := envReferencePattern.FindStringSubmatch(reference)
	name := match[1]
	hasDefault := match[2] != ""
	value, isSet := c.lookupEnv(name)
	switch {
	case hasDefault && value == "":
		return match[3]
	case !isSet:
		c.problems.Add(path, "the environment variable %s is not set; set it, or use ${%s:-default}", name, name)
	case strings.TrimSpace(value) == "" && target.Kind() != reflect.String:
		// An empty value would decode as null, and silently disable a limit or a privacy setting.
		c.problems.Add(path, "the environment variable %s is empty; set it, or use ${%s:-default}", name, name)
	}
	return value
}
