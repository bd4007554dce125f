package runfile

import (
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/yamldoc"
)

var errNotMapping = errors.New("the top-level YAML value must be a mapping")

// ConvertYAMLToJSON converts a YAML mapping to a JSON object by the rules for run files: scalars stay as written.
func ConvertYAMLToJSON(data []byte) ([]byte, error) {
	members, err := parseYAMLMapping(data)
	if err != nil {
		return nil, err
	}
	return schema.Marshal(members)
}

func parseYAMLMapping(data []byte) (map[string]any, error) {
	parsed, err := yamldoc.Parse(data, yamldoc.Options{})
	if err != nil {
		return nil, err
	}
	if parsed.Root == nil {
		return nil, errNotMapping
	}
	if err := parsed.ValidateKeysAndAliases(); err != nil {
		return nil, err
	}

	members, isMapping := convertNode(parsed.Root).(map[string]any)
	if !isMapping {
		return nil, errNotMapping
	}
	return members, nil
}

// convertNode converts node to a value that encodes as JSON. Its document must have passed ValidateKeysAndAliases.
func convertNode(node *yaml.Node) any {
	switch node.Kind {
	case yaml.AliasNode:
		return convertNode(node.Alias)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = convertNode(item)
		}
		return items
	case yaml.MappingNode:
		nodes := map[string]yaml.Node{}
		_ = node.Decode(&nodes) // Decode applies merge keys. The validation has already reported its errors.
		members := make(map[string]any, len(nodes))
		for key, member := range nodes {
			members[key] = convertNode(&member)
		}
		return members
	}
	return convertScalar(node)
}

// convertScalar returns the JSON value of a scalar node, preserving its source text where YAML would convert 007 to 7,
// 1.10 to 1.1 and a date to a timestamp. A boolean or number that is not valid JSON becomes a string.
func convertScalar(node *yaml.Node) any {
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil
	case tag == "!!bool" && gjson.Valid(node.Value):
		return node.Value == "true"
	case (tag == "!!int" || tag == "!!float") && gjson.Valid(node.Value):
		return json.Number(node.Value)
	}
	return node.Value
}
