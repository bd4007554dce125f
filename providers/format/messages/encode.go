// Package messages implements the wire format of Anthropic's Messages API: it encodes a
// conversation as a request, and decodes responses and streams to the intermediate form.
package messages

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

// defaultMaxTokens is for a model whose maximum is unknown. Every Claude model from version 4 accepts it.
const defaultMaxTokens = 32000

type requestEncoder struct {
	*translate.Conversation
	body rawjson.Builder
	// version is the result of parseClaudeVersion.
	version int
	// outputLimit is the max_tokens to send, which Anthropic requires.
	outputLimit int
}

// EncodeRequest returns the segments of the request body for conversation.
func EncodeRequest(conversation *translate.Conversation) ([]string, error) {
	e := requestEncoder{
		Conversation: conversation,
		body:         conversation.NewBuilder(),
		version:      parseClaudeVersion(conversation.Model),
		outputLimit:  cmp.Or(conversation.MaxTokens, conversation.ModelMaxTokens, defaultMaxTokens),
	}
	if err := e.validateSettings(); err != nil {
		return nil, err
	}

	e.body.Add(`"model":`, rawjson.Quote(e.Model), `,"max_tokens":`, strconv.Itoa(e.outputLimit))
	if e.Stream {
		e.body.Add(`,"stream":true`)
	}
	e.body.AddOptional(`"stop_sequences":`, rawjson.JoinArray(e.StopSequences))
	e.body.AddOptional(`"cache_control":`, e.CacheControl)

	thinking, effort := e.resolveThinking()
	isThinking := gjson.Get(thinking, "type").Str != "disabled" && (thinking != "" || e.version >= versionThinksByDefault)
	e.body.AddOptional(`"thinking":`, thinking)
	e.writeSamplingSettings(isThinking)

	if err := e.writeTools(); err != nil {
		return nil, err
	}
	outputFormat := e.encodeOutputFormat()
	e.writeSystemPrompt(e.RequiresJSON && outputFormat == "")
	e.writeOutputConfig(effort, outputFormat)
	e.writeMessages(isThinking)
	return append(e.body, "}"), nil
}

func (e *requestEncoder) validateSettings() error {
	switch {
	case e.FrequencyPenalty != "":
		return translate.UnsupportedError{Key: "frequency_penalty"}
	case e.PresencePenalty != "":
		return translate.UnsupportedError{Key: "presence_penalty"}
	case slices.ContainsFunc(e.StopSequences, rawjson.IsBlank):
		return errors.New("stop contains a sequence that is only white space, which this provider does not support")
	case e.IsReasoningEnabled() && !e.IsDefaultEffort && e.version < versionAdaptiveThinking && !e.canUseThinkingBudget():
		return errors.New("reasoning on this model requires max_tokens of at least 2048 and no forced tool call in tool_choice")
	}
	return nil
}

// writeSamplingSettings writes the sampling settings that the model accepts: none if isThinking is set or from version 4.7, a
// temperature of at most 1, and top_p only without a temperature.
func (e *requestEncoder) writeSamplingSettings(isThinking bool) {
	if !e.SendTemperature && (isThinking || e.version >= versionRejectsSampling) {
		return
	}
	e.body.AddOptional(`"top_k":`, e.TopK)
	switch {
	case e.Temperature == "":
		e.body.AddOptional(`"top_p":`, e.TopP)
	case gjson.Parse(e.Temperature).Num > 1:
		e.body.AddEntry(`"temperature":1`)
	default:
		e.body.AddEntry(`"temperature":`, e.Temperature)
	}
}

func (e *requestEncoder) writeTools() error {
	tools := e.ListDeclaredTools()
	if len(tools) == 0 {
		return nil
	}

	e.body.Add(`,"tools":[`)
	for i, tool := range tools {
		schema := cmp.Or(tool.Parameters, `{"type":"object","properties":{},"additionalProperties":false}`)
		e.body.AddEntry(`{"name":`, tool.Name)
		if tool.Strict {
			var isClosed bool
			schema, isClosed = convertSchema(schema)
			if !isClosed {
				return fmt.Errorf("tools[%d] is strict, so each schema object must have properties and no additionalProperties", i)
			}
			e.body.Add(`,"strict":true`)
		}
		e.body.AddOptional(`"description":`, tool.Description)
		e.body.AddOptional(`"cache_control":`, tool.CacheControl)
		e.body.Add(`,"input_schema":`, schema, "}")
	}
	e.body.Add("]")
	e.writeToolChoice()
	return nil
}

func (e *requestEncoder) writeToolChoice() {
	switch {
	case e.ToolChoice == "none":
		e.body.Add(`,"tool_choice":{"type":"none"}`)
		return
	case e.GetForcedTool() != "":
		e.body.Add(`,"tool_choice":{"type":"tool","name":`, e.GetForcedTool())
	case e.ToolChoice == "required":
		e.body.Add(`,"tool_choice":{"type":"any"`)
	case e.SingleToolCall:
		e.body.Add(`,"tool_choice":{"type":"auto"`)
	default:
		return
	}
	if e.SingleToolCall {
		e.body.Add(`,"disable_parallel_tool_use":true`)
	}
	e.body.Add("}")
}

// encodeOutputFormat returns output_config.format, or "" if there is no schema that Anthropic can enforce.
func (e *requestEncoder) encodeOutputFormat() string {
	if e.Schema == "" {
		return ""
	}
	schema, isClosed := convertSchema(e.Schema)
	if !isClosed {
		return ""
	}
	return `{"type":"json_schema","schema":` + schema + "}"
}

// writeSystemPrompt writes the system prompt, with an instruction to reply in JSON if needsJSONInstruction is set.
func (e *requestEncoder) writeSystemPrompt(needsJSONInstruction bool) {
	system := e.System
	if needsJSONInstruction {
		instruction := "Reply with one JSON object and nothing else: no code fence and no comment."
		if e.Schema != "" {
			instruction += " It must match this JSON Schema: " + e.Schema
		}
		system = append(slices.Clip(system), translate.Part{Text: rawjson.Quote(instruction)})
	}
	if len(system) > 0 {
		e.body.Add(`,"system":[`)
		e.writeParts(system)
		e.body.Add("]")
	}
}

func (e *requestEncoder) writeOutputConfig(effort rawjson.String, outputFormat string) {
	if effort == "" && outputFormat == "" {
		return
	}
	e.body.Add(`,"output_config":{`)
	e.body.AddOptional(`"effort":`, effort)
	e.body.AddOptional(`"format":`, outputFormat)
	e.body.Add("}")
}

func (e *requestEncoder) writeMessages(isThinking bool) {
	e.body.Add(`,"messages":[`)
	for _, turn := range e.Turns {
		if turn.IsAssistant {
			e.body.AddEntry(`{"role":"assistant","content":[`)
		} else {
			e.body.AddEntry(`{"role":"user","content":[`)
		}
		if len(turn.ToolCalls) > 0 {
			e.writeToolCalls(turn, isThinking)
			e.body.Add(`]},{"role":"user","content":[`)
			e.writeToolResults(turn.ToolCalls)
		} else {
			e.writeParts(turn.Parts)
		}
		e.body.Add("]}")
	}
	e.body.Add("]")
}

// writeToolCalls writes the content blocks of turn in the order in which Claude produces blocks: thinking, text, tool
// calls.
func (e *requestEncoder) writeToolCalls(turn translate.Turn, isThinking bool) {
	for i, call := range turn.ToolCalls {
		if isThinking {
			for _, block := range extractThinkingBlocks(call) {
				e.body.AddEntry(block.Raw)
			}
		}
		if i == 0 {
			e.writeParts(turn.Parts)
		}
		e.body.AddEntry(`{"type":"tool_use","id":"`, call.ID, `","name":`, call.Name, `,"input":`, call.Arguments, "}")
	}
}

func (e *requestEncoder) writeToolResults(calls []translate.ToolCall) {
	for _, call := range calls {
		e.body.AddEntry(`{"type":"tool_result","tool_use_id":"`, call.ID, `"`)
		if len(call.Result) > 0 {
			e.body.Add(`,"content":[`)
			e.writeParts(call.Result)
			e.body.Add("]")
		}
		e.body.Add("}")
	}
}

func (e *requestEncoder) writeParts(parts []translate.Part) {
	for _, part := range parts {
		mediaPrefix := `{"type":"image","source":`
		if part.MediaType == translate.PDFMediaType {
			mediaPrefix = `{"type":"document","source":`
		}
		switch {
		case !part.IsMedia():
			e.body.AddEntry(`{"type":"text","text":`, part.Text)
		case part.URL != "":
			e.body.AddEntry(mediaPrefix, `{"type":"url","url":`, part.URL, "}")
		default:
			e.body.AddEntry(mediaPrefix, `{"type":"base64","media_type":`, rawjson.Quote(part.MediaType), `,"data":"`, part.Data, `"}`)
		}
		e.body.AddOptional(`"cache_control":`, part.CacheControl)
		e.body.Add("}")
	}
}
