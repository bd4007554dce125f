package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/yamlhint"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
	mergeKey = "<<"
	// maxVisitedNodes bounds the exponential expansion of nested aliases.
	maxVisitedNodes = 1_000_000
)

// typeChecker traverses a YAML tree together with the Go type that it will be decoded into. It expands
// ${NAME} references in place, and reports every unknown key and type mismatch. The YAML library's own
// errors are unsuitable, because they name Go types and quote values, which may be API keys.
type typeChecker struct {
	lookupEnv   func(string) (string, bool)
	problems    schema.Problems
	linesByPath map[string]int
	// expandedNodes prevents a second expansion of a node that an alias refers to.
	expandedNodes map[*yaml.Node]bool
	// activeMerges is the stack of "<<" values that are being checked.
	activeMerges []*yaml.Node
	visitedCount int
}

func newTypeChecker(lookupEnv func(string) (string, bool)) *typeChecker {
	return &typeChecker{lookupEnv: lookupEnv, linesByPath: map[string]int{}, expandedNodes: map[*yaml.Node]bool{}}
}

func (c *typeChecker) checkNode(node *yaml.Node, target reflect.Type, path string) {
	c.visitedCount++
	if c.visitedCount > maxVisitedNodes {
		c.problems = schema.Problems{{Message: fmt.Sprintf("YAML aliases expand to more than %d values", maxVisitedNodes)}}
		return
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if target.Kind() == reflect.Pointer {
		target = target.Elem()
	}
	if hint := findValueTypo(node, target); hint != "" && !c.expandedNodes[node] {
		c.problems.Add(path, "%s", hint)
		return
	}

	switch kind := target.Kind(); {
	case node.Tag == nullTag:
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		c.checkMapping(node, target, path)
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		c.checkSequence(node, target, path)
	case node.Kind == yaml.ScalarNode:
		c.checkScalar(node, target, path)
	default:
		c.problems.Add(path, "must be %s", describeType(target))
	}
}

func (c *typeChecker) checkScalar(scalar *yaml.Node, target reflect.Type, path string) {
	if isExpanded := c.expandEnvReferences(scalar, target, path); !isExpanded || canDecodeScalar(scalar, target) {
		return
	}
	unquoted := &yaml.Node{Kind: yaml.ScalarNode, Value: scalar.Value}
	if scalar.Value != "" && canDecodeScalar(unquoted, target) {
		c.problems.Add(path, "must be %s, without quotes", describeType(target))
		return
	}
	c.problems.Add(path, "must be %s", describeType(target))
}

// canDecodeScalar reports whether scalar can be decoded into target. It rejects the conversions that the YAML library
// allows but a config does not: "<<" to an unset value, a float to an int, and a number without a unit to a duration.
func canDecodeScalar(scalar *yaml.Node, target reflect.Type) bool {
	if scalar.Value == mergeKey && target != reflect.TypeFor[string]() {
		return false
	}
	switch resolveScalar(scalar).(type) {
	case float64:
		if target.Kind() == reflect.Int || target == reflect.TypeFor[time.Duration]() {
			return false
		}
	case int:
		if target == reflect.TypeFor[time.Duration]() {
			return false
		}
	}
	return scalar.Decode(reflect.New(target).Interface()) == nil
}

// resolveScalar returns the value of scalar with the type that YAML infers for it.
func resolveScalar(scalar *yaml.Node) any {
	var value any
	if scalar.Decode(&value) != nil {
		return scalar.Value
	}
	return value
}

func (c *typeChecker) checkSequence(sequence *yaml.Node, target reflect.Type, path string) {
	for i, element := range sequence.Content {
		elementPath := fmt.Sprintf("%s[%d]", path, i)
		c.linesByPath[elementPath] = element.Line
		c.checkNode(element, target.Elem(), elementPath)
	}
}

func (c *typeChecker) checkMapping(mapping *yaml.Node, target reflect.Type, path string) {
	linesByKey := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Tag == mergeTag {
			c.checkMergeValue(value, target, path)
			continue
		}

		keyPath := joinPath(path, key.Value)
		c.linesByPath[keyPath] = key.Line
		if earlierLine, isDuplicate := linesByKey[key.Value]; isDuplicate {
			c.problems.Add(keyPath, "duplicate key; first defined on line %d", earlierLine)
		}
		linesByKey[key.Value] = key.Line

		if target.Kind() == reflect.Map {
			c.checkNode(value, target.Elem(), keyPath)
		} else {
			c.checkStructField(key.Value, value, target, keyPath)
		}
	}
}

func (c *typeChecker) checkStructField(key string, value *yaml.Node, structType reflect.Type, keyPath string) {
	fields := collectFieldsByKey(reflect.Zero(structType))
	if field, isKnown := fields[key]; isKnown {
		c.checkNode(value, field.Type(), keyPath)
	} else if message := removedKeys[keyPath]; message != "" {
		c.problems.Add(keyPath, "%s", message)
	} else if hint := yamlhint.SyntaxRules.FindHint(key); hint != "" {
		c.problems.Add(keyPath, "%s", hint)
	} else {
		c.problems.Add(keyPath, "unknown key; valid keys are %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
}

// checkMergeValue checks the value of a "<<" key, which is a mapping or a sequence of mappings.
func (c *typeChecker) checkMergeValue(value *yaml.Node, target reflect.Type, path string) {
	// The Go types are finite, so only a merge can recurse without end.
	if slices.Contains(c.activeMerges, value) {
		c.problems.Add(joinPath(path, mergeKey), "recursive merge: a mapping must not merge itself")
		return
	}
	c.activeMerges = append(c.activeMerges, value)
	defer func() { c.activeMerges = c.activeMerges[:len(c.activeMerges)-1] }()

	mappings := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		mappings = value.Content
	}
	for _, mapping := range mappings {
		c.checkNode(mapping, target, path)
	}
}

// addLineNumbers prefixes each problem's path with the line of that path or of its closest ancestor.
func (c *typeChecker) addLineNumbers(problems schema.Problems) schema.Problems {
	for i, problem := range problems {
		for path := problem.Path; path != ""; path = getParentPath(path) {
			if line := c.linesByPath[path]; line > 0 {
				problems[i].Path = fmt.Sprintf("line %d: %s", line, problem.Path)
				break
			}
		}
	}
	return problems
}

func joinPath(parent, key string) string {
	return strings.TrimPrefix(parent+"."+key, ".")
}

// getParentPath removes the last key or index from path.
func getParentPath(path string) string {
	return path[:max(strings.LastIndexAny(path, ".["), 0)]
}

// describeType returns the description of target in error messages, without Go type names.
func describeType(target reflect.Type) string {
	if target == reflect.TypeFor[time.Duration]() {
		return "a duration with a unit, such as 5s, 10m or 168h"
	}
	switch target.Kind() {
	case reflect.Struct, reflect.Map:
		return "a mapping of keys to values"
	case reflect.Slice:
		return "a list, such as [a, b]"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "an integer"
	case reflect.Float64:
		return "a number"
	default:
		return "a string"
	}
}
