package runs

import (
	"encoding/json"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
)

const redactedError = "redacted: this token's role may not read run errors"

// redactState returns state with its pins and errors redacted, for callers who may not read prompts or answers. A pin
// can contain a prompt, and an error message can quote an answer.
func redactState(state client.Run) client.Run {
	state.Origin = redactOrigin(state.Origin)
	state.Pull = nil
	state.Export = nil
	state.Error = redactError(state.Error)
	state.ModelOutcomes = slices.Clone(state.ModelOutcomes)
	for i := range state.ModelOutcomes {
		state.ModelOutcomes[i].Error = redactError(state.ModelOutcomes[i].Error)
	}
	return state
}

func redactError(message string) string {
	if message == "" {
		return ""
	}
	return redactedError
}

// redactOrigin applies pipelines.Origin.RedactPins to an encoded origin. It returns nil if there is none.
func redactOrigin(encoded json.RawMessage) json.RawMessage {
	var origin pipelines.Origin
	if json.Unmarshal(encoded, &origin) != nil {
		return nil
	}
	redacted, _ := schema.Marshal(origin.RedactPins()) // It was decoded from JSON, so marshaling cannot fail.
	return redacted
}
