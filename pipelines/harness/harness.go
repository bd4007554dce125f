// Package harness defines the systems that a run can test, and gets their answers.
//
// Each harness type is one file that implements Harness, and one line in registry.go.
package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// Harness is the system under test. Its methods must be safe for concurrent use.
//
// A harness's digest is a hash of its JSON. Every option that affects answers needs an exported, tagged field. Changing
// the tags or the field order of a released type invalidates stored answers; a new field must be omitempty.
type Harness interface {
	// Properties returns the harness's constant properties.
	Properties() Properties
	// ValidateHost reports what the harness needs and host does not provide. Its error is a schema.Problems.
	ValidateHost(host Host) error
	// ValidateCase reports why the harness cannot answer c. It is called for each case before the run starts.
	ValidateCase(c *dataset.Case) error
	// ComputeFingerprint returns a digest of what the harness executes on host, such as a program's files, or "" if
	// that cannot change. A journaled answer is reused only if the fingerprint is unchanged.
	ComputeFingerprint(host Host) (string, error)
	// GenerateAnswer runs one trial. After an error the trial is unmeasured.
	GenerateAnswer(ctx context.Context, input Input) (Answer, error)
}

// Properties describe a harness to the run.
type Properties struct {
	// Name is the default model name in the harness's scores.
	Name string
	// Model is the PROVIDER/MODEL that the harness calls through the router, or "" if it calls none.
	Model string
	// LocalOnly is true if the harness runs programs. A server neither stores nor runs such a harness.
	LocalOnly bool
}

// Host is what the operator allows a harness to access. The zero value allows only models.
type Host struct {
	Targets map[string]Target
	// CommandDir is the working directory for commands. A server leaves it empty, which disables commands.
	CommandDir string
}

// Input is one trial for a Harness to answer.
type Input struct {
	Case *dataset.Case
	// TrialNumber starts at 1.
	TrialNumber int
	Host        Host
	// Client calls models within the run's budget, and records their cost in the trial.
	Client *chat.Client
}

// Definition is a parsed harness document.
type Definition struct {
	Harness
	Type string
	// Digest is a hash of Type and of the harness's options, including pins.
	Digest string
}

// Parse parses a harness document, in which each of pins replaces the member with the same key.
// Its error is a schema.Problems.
func Parse(data []byte, pins schema.Extra) (*Definition, error) {
	typeName, parsed, err := document.ParseTyped(applyPins(data, pins), parsers)
	if err != nil {
		return nil, err
	}

	header := struct {
		Type string `json:"type"`
	}{typeName}
	digest := document.ComputeDigest(document.ConcatObjects(header, parsed))
	return &Definition{Harness: parsed, Type: typeName, Digest: digest}, nil
}

// applyPins returns the JSON object in data with its members overridden by pins. It returns data unchanged if it is not
// a JSON object, so that the parser reports the problem.
func applyPins(data []byte, pins schema.Extra) []byte {
	var members schema.Extra
	if len(pins) == 0 || json.Unmarshal(data, &members) != nil || members == nil {
		return data
	}
	maps.Copy(members, pins)
	return document.Encode(members)
}

// GenerateAnswer calls the harness, enforces MaxAnswerBytes, replaces invalid UTF-8 in Text and sets Duration.
func (d *Definition) GenerateAnswer(ctx context.Context, input Input) (Answer, error) {
	start := time.Now()
	answer, err := d.Harness.GenerateAnswer(ctx, input)
	if err != nil {
		return Answer{}, err
	}
	if len(answer.Text) > MaxAnswerBytes {
		return Answer{}, ErrAnswerTooLong
	}

	answer.Text = strings.ToValidUTF8(answer.Text, "\uFFFD")
	answer.Duration = time.Since(start)
	return answer, nil
}

// generateWithTimeout calls generate with a deadline, and replaces its error if the deadline expired.
func generateWithTimeout(ctx context.Context, timeout time.Duration, generate func(context.Context) (string, error)) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	text, err := generate(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("harness timed out after %s", timeout)
	}
	return Answer{Text: text}, err
}
