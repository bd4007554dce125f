package routing_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
)

// newJSONFixture returns a fixture whose four models return prose, JSON of the wrong type, fenced JSON and bare JSON.
func newJSONFixture(t *testing.T) (*fixture, *simulator.Server) {
	return newCatalogFixture(t, "fallbacks: [{provider: a, models: [prose, wrong, fenced, bare]}]\n", map[string]simulator.Behaviour{
		"prose":  {Text: "A cook, I think."},
		"wrong":  {Text: `{"title": 7}`},
		"fenced": {Text: "```json\n{\"title\": \"cook\"}\n```"},
		"bare":   {Text: `{"title": "chef"}`},
	})
}

func formatSchemaMember(jsonSchema string) string {
	return `"response_format": {"type": "json_schema", "json_schema": {"name": "job", "schema": ` + jsonSchema + `}}`
}

func TestOutputValidation_SchemaMismatchFailsOver(t *testing.T) {
	runInBothModes(t, func(t *testing.T, stream bool) {
		f, _ := newJSONFixture(t)
		jobSchema := formatSchemaMember(`{"type": "object", "properties": {"title": {"type": "string"}}}`)
		body := string(f.expectAnswerFrom("fenced", newRequest(t, "fast", stream, jobSchema)).Body)
		if !strings.Contains(body, `"content":"{\"title\": \"cook\"}"`) || strings.HasPrefix(body, "data: ") != stream {
			t.Errorf("body = %s, expected the JSON without its fence and stream=%t", body, stream)
		}
		f.expectEvents("prose failed", "wrong failed", "fenced ok")

		f.expectAnswerFrom("wrong", newRequest(t, "fast", stream, `"response_format": {"type": "json_object"}`))
		f.expectAnswerFrom("prose", newRequest(t, "fast", stream, jobSchema, `"evalloop": {"uncheckedJson": true}`))

		err := f.expectError(providers.KindBadOutput, newRequest(t, "fast", stream, formatSchemaMember(`{"type": "array"}`)))
		if strings.Contains(err.Message, "cook") {
			t.Errorf("error message %q contains model output", err.Message)
		}
	})
}

func TestOutputValidation_InvalidSchemaIsRejectedBeforeAnyAttempt(t *testing.T) {
	f, _ := newJSONFixture(t)
	const invalidSchemaMessage = "json_schema.schema: is not a valid JSON Schema at /type"
	_, err := f.sendRequest(newRequest(t, "fast", false, formatSchemaMember(`{"type": "strnig"}`)))
	if _, isProblems := errors.AsType[schema.Problems](err); !isProblems || !strings.Contains(err.Error(), invalidSchemaMessage) {
		t.Errorf("error = %v, expected schema.Problems containing %q", err, invalidSchemaMessage)
	}

	const misplacedSchemaMessage = "response_format.json_schema: must be an object"
	_, err = f.sendRequest(newRequest(t, "fast", false, `"response_format": {"type": "json_schema", "schema": {"type": "array"}}`))
	if err == nil || !strings.Contains(err.Error(), misplacedSchemaMessage) {
		t.Errorf("error = %v, expected it to contain %q", err, misplacedSchemaMessage)
	}
	f.expectEvents()
}

func TestOutputValidation_ToolCallIsNotValidated(t *testing.T) {
	f, sim := newJSONFixture(t)
	sim.SetModel("prose", simulator.Behaviour{ToolCalls: []simulator.ToolCall{{Name: "look", Arguments: "{}"}}})
	f.expectAnswerFrom("prose", newRequest(t, "fast", false, formatSchemaMember(`{"type": "array"}`)))
}

func TestOutputValidation_UnsatisfiableSchemaIsNotCountedAsModelFailure(t *testing.T) {
	f, _ := newJSONFixture(t)
	for range 4 {
		f.expectError(providers.KindBadOutput, newRequest(t, "fast", false, formatSchemaMember(`{"type": "array"}`)))
		f.expectEvents("prose failed uncounted", "wrong failed uncounted", "fenced failed uncounted", "bare failed uncounted")
	}
	f.expectAnswerFrom("prose", newRequest(t, "fast", false))
}

func TestJSON_ValidatorAppliesToNewAndCachedAnswers(t *testing.T) {
	type job struct{ Title string }
	f, _ := newJSONFixture(t)
	prompt := routing.Prompt{Text: "Who?", CallOptions: routing.CallOptions{CacheKey: "k"}}
	actual, answer, err := routing.JSON[job](t.Context(), f.Router, prompt, nil)
	if err != nil || actual.Title != "cook" || answer.Attempts != 3 {
		t.Errorf("value = %+v, answer = %+v, error = %v; expected title cook after 3 attempts", actual, answer, err)
	}

	rejectCook := func(value job) error {
		if value.Title == "cook" {
			return errors.ErrUnsupported
		}
		return nil
	}
	for _, isCached := range []bool{false, true} {
		actual, answer, err := routing.JSON(t.Context(), f.Router, prompt, rejectCook)
		if err != nil || actual.Title != "chef" || answer.Cached != isCached {
			t.Errorf("value = %+v, answer = %+v, error = %v; expected title chef and Cached=%t", actual, answer, err, isCached)
		}
	}
}

func TestComplete_ImageSelectsVisionTier(t *testing.T) {
	f, sim := newSimulatorFixture(t, threePhases)
	answer, err := f.Complete(t.Context(), routing.Prompt{System: "Be brief.", Text: "What is it?", Images: [][]byte{[]byte("GIF89a")}})
	if err != nil || answer.Model != "vision-1" || !strings.Contains(answer.Text(), "vision-1") {
		t.Fatalf("answer = %+v, error = %v; expected text from vision-1", answer, err)
	}
	const expectedURL = "data:image/gif;base64,R0lGODlh"
	if actual := getLastRequestField(sim, "messages.1.content.1.image_url.url").Str; actual != expectedURL {
		t.Errorf("image URL = %s, expected %s", actual, expectedURL)
	}
}

func TestAnswerText_ConcatenatesTextParts(t *testing.T) {
	const body = `{"choices": [{"message": {"content": [
		{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
		{"type": "text", "text": "{"}, {"type": "text", "text": "}"}]}}]}`
	f := newFakeFixture(t, "fallbacks: [{provider: a, models: [m]}]", func(context.Context, providers.Call) (providers.Reply, error) {
		return providers.Reply{Body: []byte(body)}, nil
	})
	for _, formatType := range []string{"text", "json_object"} {
		answer := f.expectAnswerFrom("m", newRequest(t, "fast", false, `"response_format": {"type": "`+formatType+`"}`))
		if answer.Text() != "{}" {
			t.Errorf("response_format %s: text = %q, expected {}", formatType, answer.Text())
		}
	}
}
