package translate

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// Tool is a function declaration.
type Tool struct {
	Name, Description rawjson.String
	// Parameters is a raw JSON Schema, or "" for a tool without arguments.
	Parameters string
	Strict     bool
	// CacheControl is a raw object, or "".
	CacheControl string
}

// ToolCall is a tool call in the history.
type ToolCall struct {
	// ID is decoded. In a Conversation it needs no escaping.
	ID   string
	Name rawjson.String
	// Arguments is a raw object.
	Arguments string
	// ExtraContent is the raw extra_content, which carries signed reasoning to the client and back.
	ExtraContent string
	Result       []Part
}

func (c *Conversation) parseTools(tools string) error {
	scanner := jsonscan.New(tools)
	for i := range scanner.ReadElements() {
		var tool Tool
		for key := range scanner.ReadMembers() {
			switch {
			case key == "function":
				tool.readFunction(&scanner)
			case key == "cache_control" && scanner.Peek() == '{':
				tool.CacheControl = scanner.ReadRaw()
			}
		}
		if rawjson.IsBlank(tool.Name) {
			return fmt.Errorf("tools[%d] must be a function with a name; this provider supports no other tool type", i)
		}
		tool.Name = c.sanitizeToolName(tool.Name)
		c.Tools = append(c.Tools, tool)
	}
	return nil
}

func (t *Tool) readFunction(scanner *jsonscan.Scanner) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "name":
			t.Name = rawjson.ReadQuoted(scanner)
		case "description":
			t.Description = rawjson.ReadQuoted(scanner)
		case "strict":
			t.Strict = scanner.ReadRaw() == "true"
		case "parameters":
			// Anthropic and Gemini require "type", which is optional at OpenAI.
			switch schema := scanner.ReadRaw(); {
			case schema[0] != '{' || strings.TrimSpace(schema[1:]) == "}":
			case gjson.Get(schema, "type").Exists():
				t.Parameters = schema
			default:
				t.Parameters = `{"type":"object",` + schema[1:]
			}
		}
	}
}

func (c *Conversation) parseToolChoice(choice gjson.Result) error {
	var functions []gjson.Result
	switch choice.Get("type").Str {
	case "function":
		c.ToolChoice = "required"
		functions = []gjson.Result{choice}
	case "allowed_tools":
		c.ToolChoice = choice.Get("allowed_tools.mode").Str
		functions = choice.Get("allowed_tools.tools").Array()
	default:
		c.ToolChoice = choice.Str
	}

	isValid := slices.Contains([]string{"auto", "none", "required"}, c.ToolChoice) && choice.IsObject() == (len(functions) > 0)
	for _, function := range functions {
		name := function.Get("function.name").Str
		isValid = isValid && name != ""
		c.allowedTools = append(c.allowedTools, c.sanitizeToolName(rawjson.Quote(name)))
	}
	if !isValid {
		return errors.New("tool_choice must be auto, none, required, or an object that names functions")
	}
	return nil
}

func (c *Conversation) validateToolChoice() error {
	if len(c.Tools) == 0 && c.ToolChoice == "required" {
		return errors.New("tool_choice requires a tool, but tools is empty")
	}
	if c.allowedTools == nil {
		return nil
	}

	isDeclared := map[rawjson.String]bool{}
	for _, tool := range c.Tools {
		isDeclared[tool.Name] = true
	}
	if slices.ContainsFunc(c.allowedTools, func(name rawjson.String) bool { return !isDeclared[name] }) {
		return errors.New("tool_choice names a function that is not declared in tools")
	}
	return nil
}

// ListDeclaredTools returns the tools to send. A forced tool does not filter them, because the tool
// choice can name it, and unchanged declarations keep the provider's prompt cache valid.
func (c *Conversation) ListDeclaredTools() []Tool {
	if c.allowedTools == nil || c.GetForcedTool() != "" {
		return c.Tools
	}
	isAllowed := map[rawjson.String]bool{}
	for _, name := range c.allowedTools {
		isAllowed[name] = true
	}
	return slices.DeleteFunc(slices.Clone(c.Tools), func(tool Tool) bool { return !isAllowed[tool.Name] })
}

// GetForcedTool returns the name of the one tool that the model must call, or "".
func (c *Conversation) GetForcedTool() rawjson.String {
	if c.ToolChoice == "required" && len(c.allowedTools) == 1 {
		return c.allowedTools[0]
	}
	return ""
}

func (c *Conversation) readToolCalls(scanner *jsonscan.Scanner) (calls []ToolCall, err error) {
	for i := range scanner.ReadElements() {
		var call ToolCall
		for key := range scanner.ReadMembers() {
			switch key {
			case "id":
				call.ID = rawjson.ReadUnquoted(scanner)
			case "extra_content":
				call.ExtraContent = scanner.ReadRaw()
			case "function":
				call.readFunction(scanner)
			}
		}
		if rawjson.IsBlank(call.Name) || !rawjson.IsObject(call.Arguments) {
			return nil, fmt.Errorf("tool_calls[%d] must be a function with a name, and arguments that are a JSON object", i)
		}
		call.Name = c.sanitizeToolName(call.Name)
		calls = append(calls, call)
	}
	return calls, nil
}

func (c *ToolCall) readFunction(scanner *jsonscan.Scanner) {
	for key := range scanner.ReadMembers() {
		switch {
		case key == "name":
			c.Name = rawjson.ReadQuoted(scanner)
		case key == "arguments" && scanner.Peek() == '"':
			c.Arguments = strings.TrimSpace(rawjson.ReadUnquoted(scanner))
		case key == "arguments":
			c.Arguments = scanner.ReadRaw()
		}
	}
	if c.Arguments == "" || c.Arguments == "null" {
		c.Arguments = "{}"
	}
}

// maxIdentifierBytes limits tool names and tool call ids.
const maxIdentifierBytes = 64

func isValidIdentifier(text string) bool {
	return text != "" && len(text) <= maxIdentifierBytes && !strings.ContainsFunc(text, rawjson.IsNonIdentifierRune)
}

// isValidToolName reports whether name is an identifier that starts with a letter or an underscore.
func isValidToolName(name string) bool {
	return isValidIdentifier(name) && name[0] != '-' && (name[0] < '0' || name[0] > '9')
}

// sanitizeToolName returns a name that Anthropic and Gemini both accept. The result depends only on
// name, so it is the same in every turn and on every router.
func (c *Conversation) sanitizeToolName(name rawjson.String) rawjson.String {
	if isValidToolName(rawjson.TrimQuotes(name)) {
		return name
	}
	decoded := rawjson.Unquote(name)
	if isValidToolName(decoded) { // The name was valid, but written with escapes.
		return `"` + decoded + `"`
	}

	stem := strings.Join(strings.FieldsFunc(decoded, rawjson.IsNonIdentifierRune), "_")
	sanitized := fmt.Sprintf(`"_%.*s_%08x"`, maxIdentifierBytes-10, stem, crc32.ChecksumIEEE([]byte(decoded)))
	if c.originalToolNames == nil {
		c.originalToolNames = map[rawjson.String]rawjson.String{}
	}
	c.originalToolNames[sanitized] = name
	return sanitized
}

func (c *Conversation) restoreToolName(name rawjson.String) rawjson.String {
	return cmp.Or(c.originalToolNames[name], name)
}
