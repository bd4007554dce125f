package mlflow

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/trace"
)

const (
	inputsAttribute  = "mlflow.spanInputs"
	outputsAttribute = "mlflow.spanOutputs"
)

// knownAnswerPaths locate the answer in OpenAI chat completions, OpenAI Responses, Anthropic Messages, and the
// message lists of agent frameworks.
var knownAnswerPaths = []string{
	"choices.0.message.content",
	`output.@reverse.#(type=="message").content.0.text`,
	`content.#(type=="text").text`,
	`messages.@reverse.#(role=="assistant").content`,
	`messages.@reverse.#(type=="ai").content`,
}

// rootSpan holds the traced function's arguments and return value as JSON.
type rootSpan struct{ inputs, outputs, errorMessage string }

func parseRootSpan(spans gjson.Result) rootSpan {
	for _, span := range spans.Array() {
		if span.Get("parent_span_id").Str == "" {
			return rootSpan{
				inputs:       readAttribute(span, inputsAttribute),
				outputs:      readAttribute(span, outputsAttribute),
				errorMessage: span.Get("status.message").Str,
			}
		}
	}
	return rootSpan{errorMessage: "MLflow returned no root span"}
}

func readAttribute(span gjson.Result, key string) string {
	return convertAnyValue(span.Get(`attributes.#(key=="` + key + `").value`))
}

// convertAnyValue converts an OpenTelemetry AnyValue to plain JSON.
func convertAnyValue(value gjson.Result) string {
	var items []string
	if array := value.Get("array_value"); array.Exists() {
		for _, item := range array.Get("values").Array() {
			items = append(items, convertAnyValue(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	if object := value.Get("kvlist_value"); object.Exists() {
		for _, member := range object.Get("values").Array() {
			items = append(items, cmp.Or(member.Get("key").Raw, `""`)+":"+convertAnyValue(member.Get("value")))
		}
		return "{" + strings.Join(items, ",") + "}"
	}
	return cmp.Or(value.Get("*_value").Raw, "null")
}

// buildFinalEvent returns the answer as an assistant message, or an error event if the span has no answer.
func (s rootSpan) buildFinalEvent(answerPath string) trace.Event {
	answer := gjson.Parse(s.outputs)
	if answer.Type == gjson.Null {
		return trace.Event{Kind: trace.KindError, Text: s.errorMessage}
	}

	if answerPath == "" {
		answer = detectAnswer(answer)
	} else {
		answer = answer.Get(answerPath)
	}
	if answer.Type == gjson.Null {
		return trace.Event{Kind: trace.KindError, Text: fmt.Sprintf("root span outputs have no value at answerPath %q", answerPath)}
	}
	return trace.Event{Kind: trace.KindMessage, Role: trace.RoleAssistant, Text: document.FormatText(answer)}
}

// detectAnswer returns the first string at one of knownAnswerPaths, or outputs itself if there is none.
func detectAnswer(outputs gjson.Result) gjson.Result {
	if !outputs.IsObject() {
		return outputs
	}
	for _, path := range knownAnswerPaths {
		if answer := outputs.Get(path); answer.Type == gjson.String {
			return answer
		}
	}
	return outputs
}

// listInputTexts returns the texts that may equal a case's input: all arguments as one object, the last user message,
// and the first argument.
func (s rootSpan) listInputTexts() []string {
	var texts []string
	for _, path := range []string{"@this", `messages.@reverse.#(role=="user").content`, "*"} {
		if value := gjson.Get(s.inputs, path); value.Type != gjson.Null {
			texts = append(texts, document.FormatText(value))
		}
	}
	return texts
}
