package input

import (
	"fmt"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/pipelines/runfile"
	"github.com/evalloop/evalloop/schema"
)

// ReadAsJSON reads the file at path, and converts it to JSON with convert. Every error is an input error.
func ReadAsJSON(path string, convert func([]byte) ([]byte, error)) ([]byte, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, cli.NewInputError(err)
	}
	converted, err := convert(data)
	if err != nil {
		return nil, cli.NewInputError(fmt.Errorf("%s: %w", path, err))
	}
	return converted, nil
}

// ReadSpec decodes the YAML or JSON file at path into a T, and rejects unknown keys.
func ReadSpec[T any](path string) (T, error) {
	var spec T
	data, err := ReadAsJSON(path, runfile.ConvertYAMLToJSON)
	if err != nil {
		return spec, err
	}
	if err := schema.UnmarshalStrict(data, &spec); err != nil {
		return spec, cli.NewInputError(fmt.Errorf("%s: %w", path, err))
	}
	return spec, nil
}

// LoadRunFile loads the run file at path and applies pins. Each file has the size limit of ReadFile.
func LoadRunFile(path string, pins []string) (runfile.File, error) {
	return runfile.Load(path, pins, ReadFile)
}
