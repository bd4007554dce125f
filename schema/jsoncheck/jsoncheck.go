// Package jsoncheck extracts the JSON from a model's answer and validates it against an untrusted JSON Schema.
package jsoncheck

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/maypok86/otter/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits on the size of a schema and the duration of one validation.
const (
	MaxSchemaBytes    = 256 << 10
	ValidationTimeout = time.Second
)

const (
	maxCacheBytes = 2 << 20
	schemaURL     = "evalloop:///schema"
)

// ErrTimeout means that validation exceeded ValidationTimeout, for example because references expand exponentially.
var ErrTimeout = errors.New("JSON Schema validation timed out")

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
	// mu serializes validations, because they share deadline.
	mu       sync.Mutex
	deadline time.Time
}

// schemaCache maps schema text to its compiled form. An application sends the same few schemas repeatedly.
var schemaCache = otter.Must(&otter.Options[string, *Schema]{
	MaximumWeight: maxCacheBytes,
	Weigher:       func(text string, _ *Schema) uint32 { return uint32(len(text) + 512) },
	Executor:      func(runMaintenance func()) { runMaintenance() },
})

// Compile compiles the schema in text. The default draft is 2020-12. It never loads a file or a URL, and its errors
// quote only a path from the schema.
func Compile(text string) (*Schema, error) {
	if len(text) > MaxSchemaBytes {
		return nil, fmt.Errorf("exceeds the size limit of %d KiB", MaxSchemaBytes>>10)
	}
	if cached, found := schemaCache.GetIfPresent(text); found {
		return cached, nil
	}

	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, errors.New("is not valid JSON")
	}
	if containsOversizedNumber(document) {
		return nil, errOversizedNumber
	}

	s := &Schema{}
	compiler := newCompiler(deadlineChecker{s})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, sanitizeCompileError(err)
	}
	if s.compiled, err = compiler.Compile(schemaURL); err != nil {
		return nil, sanitizeCompileError(err)
	}
	schemaCache.Set(strings.Clone(text), s) // text may be a substring of a large request body.
	return s, nil
}

func newCompiler(checker deadlineChecker) *jsonschema.Compiler {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // The default loader reads local files.
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseRegexpEngine(compilePattern)
	compiler.AssertFormat()
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{
		URL: "evalloop:///deadline",
		Compile: func(*jsonschema.CompilerContext, map[string]any) (jsonschema.SchemaExt, error) {
			return checker, nil
		},
	})
	return compiler
}

// sanitizeCompileError replaces err, which may quote the schema, with an error that quotes at most a path.
func sanitizeCompileError(err error) error {
	if _, isExternal := errors.AsType[*jsonschema.LoadURLError](err); isExternal {
		return errors.New("has an external reference; $ref must point within the schema, and $schema must name a standard draft")
	}
	if schemaErr, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](schemaErr.Err); ok {
			path := strings.Join(findRootCause(cause).InstanceLocation, "/")
			return fmt.Errorf("is not a valid JSON Schema at /%.200s", path)
		}
	}
	return errors.New("is not a valid JSON Schema; check that each $ref resolves")
}

func findRootCause(err *jsonschema.ValidationError) *jsonschema.ValidationError {
	for len(err.Causes) > 0 {
		err = err.Causes[0]
	}
	return err
}

// Validate returns the first violation of the schema by the JSON in text. The error may quote text.
func (s *Schema) Validate(text string) (err error) {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	if containsOversizedNumber(value) {
		return errOversizedNumber
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		if recovered := recover(); recovered == (deadlineChecker{s}) {
			err = ErrTimeout
		} else if recovered != nil {
			panic(recovered)
		}
	}()

	s.deadline = time.Now().Add(ValidationTimeout)
	if violation, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(value)); ok {
		return findRootCause(violation)
	}
	return nil
}

// deadlineChecker is a schema extension that runs for each subschema. The library accepts no context, so the checker
// cancels validation with a panic, which Schema.Validate recovers.
type deadlineChecker struct{ *Schema }

func (c deadlineChecker) Validate(*jsonschema.ValidatorContext, any) {
	if time.Now().After(c.deadline) {
		panic(c)
	}
}

// compilePattern compiles pattern with the linear-time regexp engine if possible. Other patterns, such as the
// lookaheads that Zod generates, use a backtracking engine with a timeout.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if compiled, err := regexp.Compile(pattern); err == nil {
		return compiled, nil
	}

	compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = ValidationTimeout
	return backtrackingRegexp{compiled}, nil
}

type backtrackingRegexp struct{ *regexp2.Regexp }

func (r backtrackingRegexp) MatchString(text string) bool {
	matched, _ := r.Regexp.MatchString(text) // A timeout counts as a mismatch.
	return matched
}
