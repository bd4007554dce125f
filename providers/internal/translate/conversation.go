// Package translate connects the intermediate form, OpenAI's chat format, to other wire formats.
// It parses a request into a Conversation for a format's encoder, and builds chat completions and
// chunks from what a format's decoder reads.
//
// Text and images are spliced as the JSON strings in which they arrived, and are never decoded.
// No error quotes the request.
package translate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// Conversation is a parsed chat request, merged with the overrides of its call.
type Conversation struct {
	Model  string
	Stream bool
	// MaxTokens is the output limit, or 0. ModelMaxTokens is the model's maximum, or 0 if unknown.
	MaxTokens, ModelMaxTokens int
	// SendTemperature sends sampling settings even to models that are assumed to reject them.
	SendTemperature bool

	System []Part
	Turns  []Turn

	Tools []Tool
	// ToolChoice is "", "auto", "none" or "required".
	ToolChoice string
	// SingleToolCall means that parallel_tool_calls is false.
	SingleToolCall bool
	// allowedTools, unless nil, restricts Tools by name.
	allowedTools []rawjson.String
	// originalToolNames maps each renamed tool's name to the caller's name for it.
	originalToolNames map[rawjson.String]rawjson.String

	RequiresJSON bool
	// Schema is the raw JSON Schema of the output, or "".
	Schema string

	// Effort is "" or one of effortLevels.
	Effort string
	// IsDefaultEffort means that Effort comes from the config, not from the request.
	IsDefaultEffort bool
	// NativeThinking is the raw value of Anthropic's "thinking" member, which takes precedence over Effort.
	NativeThinking string

	// These are raw JSON values, or "" if unset.
	Temperature, TopP, TopK, Seed     string
	FrequencyPenalty, PresencePenalty string
	CacheControl                      string

	StopSequences []rawjson.String
}

var effortLevels = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// ignoredKeys are members that affect billing, latency or another provider's routing, but not the response.
var ignoredKeys = []string{
	"stream", "store", "metadata", "service_tier", "prediction",
	"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
	"provider", "usage", "transforms", "session_id", "trace",
}

// defaultValues holds, for members that cannot be translated, the value that has no effect.
var defaultValues = map[string]string{
	"n": "1", "logprobs": "false", "top_logprobs": "0", "logit_bias": "{}", "modalities": `["text"]`,
	"verbosity": `"medium"`, "functions": "[]", "plugins": "[]",
}

// UnsupportedError reports a request member that affects the response and cannot be translated.
type UnsupportedError struct {
	// Key may be any text of the caller's.
	Key string
}

func (e UnsupportedError) Error() string { return e.Key + " is not supported by this provider" }

// parseConversation parses call.Request, which must be in the intermediate form.
func parseConversation(call api.Call, sendTemperature bool) (*Conversation, error) {
	c := &Conversation{
		Model:           call.Model,
		Stream:          call.Request.Stream,
		MaxTokens:       cmp.Or(call.MaxTokens, call.Request.MaxTokens),
		SendTemperature: sendTemperature,
		Effort:          call.ResolveEffort(),
	}
	c.IsDefaultEffort = c.Effort != ""
	if call.Temperature != nil {
		c.Temperature = strconv.FormatFloat(*call.Temperature, 'f', -1, 64)
	}
	if call.CatalogEntry != nil {
		c.ModelMaxTokens = call.CatalogEntry.MaxOutputTokens
	}
	if c.ModelMaxTokens > 0 {
		c.MaxTokens = min(c.MaxTokens, c.ModelMaxTokens)
	}

	for key, value := range call.Request.IterateMembers {
		if value == "null" {
			continue
		}
		if err := c.parseMember(key, value); err != nil {
			return nil, err
		}
	}
	return c, cmp.Or(c.validateToolChoice(), c.validateSchemaSize())
}

func (c *Conversation) parseMember(key, value string) error {
	switch key {
	case "messages":
		return c.parseMessages(value)
	case "tools":
		return c.parseTools(value)
	case "tool_choice":
		return c.parseToolChoice(gjson.Parse(value))
	case "parallel_tool_calls":
		c.SingleToolCall = value == "false"
	case "response_format":
		return c.parseResponseFormat(gjson.Parse(value))
	case "reasoning_effort":
		return c.setEffort(rawjson.Unquote(value))
	case "reasoning":
		return c.parseReasoning(value)
	case "stop":
		return c.parseStopSequences(gjson.Parse(value))
	case "thinking":
		c.NativeThinking = value
	case "temperature":
		c.Temperature = value
	case "top_p":
		c.TopP = omitDefault(value, 1)
	case "top_k":
		c.TopK = omitDefault(value, 0)
	case "frequency_penalty":
		c.FrequencyPenalty = omitDefault(value, 0)
	case "presence_penalty":
		c.PresencePenalty = omitDefault(value, 0)
	case "seed":
		c.Seed = value
	case "cache_control":
		c.CacheControl = value
	default:
		if !slices.Contains(ignoredKeys, key) && gjson.Get(value, "@ugly").Raw != defaultValues[key] {
			return UnsupportedError{key}
		}
	}
	return nil
}

// omitDefault returns "" if value is the number defaultValue, and value otherwise.
func omitDefault(value string, defaultValue float64) string {
	if number, err := strconv.ParseFloat(value, 64); err == nil && number == defaultValue {
		return ""
	}
	return value
}

func (c *Conversation) parseStopSequences(stop gjson.Result) error {
	for _, sequence := range stop.Array() { // Array treats a string as an array of one.
		if sequence.Type != gjson.String {
			return errors.New("stop must be a string or an array of strings")
		}
		if sequence.Str != "" {
			c.StopSequences = append(c.StopSequences, sequence.Raw)
		}
	}
	return nil
}

func (c *Conversation) parseResponseFormat(format gjson.Result) error {
	switch format.Get("type").Str {
	case "text":
	case "json_object":
		c.RequiresJSON = true
	case "json_schema":
		c.RequiresJSON = true
		if schema := format.Get("json_schema.schema"); schema.IsObject() {
			c.Schema = schema.Raw
		}
	default:
		return errors.New("response_format.type must be text, json_object or json_schema")
	}
	return nil
}

func (c *Conversation) setEffort(effort string) error {
	if !slices.Contains(effortLevels, effort) {
		return fmt.Errorf("reasoning_effort or reasoning.effort must be one of %s", strings.Join(effortLevels, ", "))
	}
	c.Effort = effort
	return nil
}

// parseReasoning parses OpenRouter's "reasoning" object.
func (c *Conversation) parseReasoning(reasoning string) error {
	if reasoning[0] != '{' {
		return errors.New("reasoning must be an object")
	}
	for key, value := range rawjson.IterateMembers(reasoning) {
		if key != "effort" && key != "enabled" && value != "null" && value != "false" {
			return UnsupportedError{"reasoning." + key}
		}
	}

	effort := gjson.Get(reasoning, "effort").Str
	switch enabled := gjson.Get(reasoning, "enabled").Type; {
	case enabled == gjson.False:
		c.Effort = "none"
	case effort != "":
		return c.setEffort(effort)
	case enabled == gjson.True:
		c.Effort = "medium"
	}
	return nil
}

// IsReasoningEnabled reports whether Effort asks for reasoning.
func (c *Conversation) IsReasoningEnabled() bool { return c.Effort != "" && c.Effort != "none" }

// GetThinkingBudget returns Effort in tokens, for models that accept a budget instead of a level.
func (c *Conversation) GetThinkingBudget() int {
	switch c.Effort {
	case "minimal", "low":
		return 1024
	case "medium":
		return 8192
	}
	return 24576
}

// dropSignatures removes the signed reasoning from the history, and reports whether there was any.
func (c *Conversation) dropSignatures() bool {
	dropped := false
	for _, turn := range c.Turns {
		for i := range turn.ToolCalls {
			dropped = dropped || turn.ToolCalls[i].ExtraContent != ""
			turn.ToolCalls[i].ExtraContent = ""
		}
	}
	return dropped
}

// NewBuilder returns an open JSON object with enough capacity to encode the conversation.
func (c *Conversation) NewBuilder() rawjson.Builder {
	capacity := 32 + 6*len(c.System) + 12*len(c.Tools)
	for _, turn := range c.Turns {
		capacity += 6 + 6*len(turn.Parts) + 26*len(turn.ToolCalls)
	}
	return append(make(rawjson.Builder, 0, capacity), "{")
}
