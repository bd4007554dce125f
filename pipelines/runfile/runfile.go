// Package runfile loads a run file: a pipelines.Request in YAML, with the targets and trace sources that a server
// would take from its own configuration.
package runfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/table"
)

// File is a loaded run file.
type File struct {
	Request pipelines.Request
	// Env has the file's Targets and Sources, and its directory as CommandDir. The caller sets the other fields.
	Env pipelines.Env
}

// ReadFunc returns the content of the file at path. os.ReadFile is one; a caller can add a size limit.
type ReadFunc func(path string) ([]byte, error)

// externalMembers are the keys whose value may be the path of another file, with the converter for that file.
var externalMembers = []struct {
	key     string
	convert func([]byte) ([]byte, error)
}{
	{"dataset", dataset.ConvertToJSON},
	{"traces", convertTracesToJSON},
}

// Load reads the run file at path and the files that it refers to, whose paths are relative to its directory.
// Each of pins has the form NAME=VALUE and overrides one member of the harness.
func Load(path string, pins []string, readFile ReadFunc) (File, error) {
	data, err := readFile(path)
	if err != nil {
		return File{}, err
	}
	members, err := parseYAMLMapping(data)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}

	env, envErr := extractEnv(members)
	env.CommandDir = filepath.Dir(path)
	if err := inlineExternalFiles(members, path, readFile); err != nil {
		return File{}, err
	}

	request, requestErr := parseRequest(members)
	pinErr := applyPins(&request, pins)
	if err := errors.Join(envErr, requestErr, pinErr); err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return File{Request: request, Env: env}, nil
}

// inlineExternalFiles replaces each of externalMembers that is a path with the JSON of that file.
func inlineExternalFiles(members map[string]any, runFilePath string, readFile ReadFunc) error {
	for _, member := range externalMembers {
		path, isPath := members[member.key].(string)
		if !isPath {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(runFilePath), path)
		}

		data, err := readFile(path)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", runFilePath, member.key, err)
		}
		converted, err := member.convert(data)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		members[member.key] = json.RawMessage(converted)
	}
	return nil
}

// convertTracesToJSON converts JSON Lines, or a JSON array, to a JSON array.
func convertTracesToJSON(data []byte) ([]byte, error) {
	rows, err := table.Read(data)
	if err != nil {
		return nil, err
	}
	if rows.Separator != 0 {
		return nil, errors.New("traces must be JSON Lines or a JSON array, not CSV or TSV")
	}

	traces := make([]json.RawMessage, len(rows.Rows))
	for i, row := range rows.Rows {
		traces[i] = json.RawMessage(row.JSON)
	}
	return schema.Marshal(traces)
}

func parseRequest(members map[string]any) (pipelines.Request, error) {
	data, err := schema.Marshal(members)
	if err != nil {
		return pipelines.Request{}, err
	}
	return pipelines.ParseRequest(data)
}

// applyPins adds each NAME=VALUE in pins to request.Pins. It treats each pin's value as JSON if it is valid JSON, and
// otherwise as a string.
func applyPins(request *pipelines.Request, pins []string) error {
	for _, pin := range pins {
		name, value, found := strings.Cut(pin, "=")
		if !found {
			return fmt.Errorf("--pin %q: expected NAME=VALUE, as in model=openrouter/acme/large", pin)
		}
		if request.Pins == nil {
			request.Pins = schema.Extra{}
		}
		if schema.ValidateJSON(value) == nil {
			request.Pins[name] = []byte(value)
		} else {
			request.Pins[name] = gjson.AppendJSONString(nil, value)
		}
	}
	return nil
}
