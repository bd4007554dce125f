package openaijson

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/schema"
)

// maxChoiceCount is OpenAI's limit on n.
const maxChoiceCount = 128

// settingKeys are the optional members that the router interprets.
var settingKeys = []string{
	"stream", "stream_options", "temperature", "max_tokens", "max_completion_tokens",
	"user", "safety_identifier", "evalloop", "models", "n", "response_format",
	"provider", "plugins", "preset", "web_search_options",
}

// readSetting reads the non-null value of one of settingKeys, and reports whether the member is forwarded.
func (p *Parser) readSetting(key string) (forward bool) {
	request := &p.Request
	switch key {
	case "stream":
		request.Stream = p.readBool(key)
		if request.Stream && request.IsEmbedding() {
			p.Problems.Add(key, "must be false or omitted, because embeddings do not support streaming")
		}
		return true
	case "n":
		request.ChoiceCount = p.readPositiveInt(key, maxChoiceCount)
		return true
	case "response_format":
		responseFormat := p.readObject(key)
		request.JSONOutput = parseJSONOutput(gjson.Parse(responseFormat))
		request.PromptBytes += len(responseFormat)
		return true
	case "provider": // It must be an object so that a private call can add a member to it.
		p.readObject(key)
		return true
	case "plugins":
		for range p.readNullableArray(key) {
			p.readPlugin()
		}
		return true
	case "preset", "web_search_options": // A preset may contain plugins and other models.
		request.PaidExtras = true
		p.Scanner.ReadRaw()
		return true
	case "temperature":
		if value, err := strconv.ParseFloat(p.Scanner.ReadRaw(), 64); err != nil || value < 0 {
			p.Problems.Add(key, "must be a non-negative number")
		}
		request.Raw.HasTemperature = true
		return true
	case "stream_options":
		p.readStreamOptions()
	case "max_tokens", "max_completion_tokens":
		tokens := p.readPositiveInt(key, math.MaxInt32)
		request.Raw.OutputLimits = append(request.Raw.OutputLimits, api.OutputLimit{Key: key, Tokens: tokens})
		request.MaxTokens = max(request.MaxTokens, tokens)
	case "user", "safety_identifier":
		p.readUser(key)
	case "evalloop":
		request.Options = strings.Clone(p.readObject(key))
	case "models":
		// OpenRouter would fall back to these models, bypassing the router's lists, scores and spend limits.
		for i := range p.readNullableArray(key) {
			if i == 0 {
				p.Problems.Add(key, "is not supported, because the router selects the models; use a profile or evalloop.route")
			}
		}
	}
	return false
}

// readUser reads the caller's identifier from the member key. "user" takes precedence over "safety_identifier".
func (p *Parser) readUser(key string) {
	user, isString := p.Scanner.ReadString()
	switch {
	case !isString:
		p.Problems.Add(key, "must be a string")
	case user != "" && (key == "user" || p.Request.User == ""):
		p.Request.User = strings.Clone(user)
	}
}

func (p *Parser) readStreamOptions() {
	p.requireObject("stream_options")
	var otherOptions []byte
	for key := range p.Scanner.ReadMembers() {
		if key == "include_usage" {
			p.Request.Raw.IncludeUsage = p.readBool("stream_options.include_usage")
			continue
		}
		otherOptions = rawjson.AppendQuoted(otherOptions, key)
		otherOptions = rawjson.AppendStrings(otherOptions, ":", p.Scanner.ReadRaw(), ",")
	}
	p.Request.Raw.StreamOptions = string(otherOptions)
}

func parseJSONOutput(responseFormat gjson.Result) api.JSONOutput {
	formatType := responseFormat.Get("type").Str
	if formatType != "json_object" && formatType != "json_schema" {
		return api.JSONOutput{}
	}

	output := api.JSONOutput{Required: true, SchemaPath: "response_format.json_schema.schema"}
	definition := responseFormat.Get("json_schema")
	if formatType == "json_schema" && !definition.IsObject() {
		output.Err = schema.Problems{{
			Path:    "response_format.json_schema",
			Message: `must be an object, as in {"name": "answer", "schema": {...}}`,
		}}
	} else if jsonSchema := definition.Get("schema"); jsonSchema.Type != gjson.Null {
		output.Schema = jsonSchema.Raw
	}
	return output
}

// readTool reads one element of tools. It treats any tool that the caller does not run itself as a hosted tool, which
// costs extra.
func (p *Parser) readTool() {
	start := p.Scanner.Offset()
	for key := range p.Scanner.ReadMembers() {
		if key != "type" {
			continue
		}
		if toolType := rawjson.ReadUnquoted(&p.Scanner); toolType != "function" && toolType != "custom" {
			p.Request.PaidExtras = true
		}
	}
	p.Request.HasTools = true
	p.Request.PromptBytes += p.Scanner.Offset() - start
}

// readPlugin reads one OpenRouter plugin, and treats it as paid unless it is known to be free. OpenRouter parses files
// with a paid engine unless the request selects a free one.
func (p *Parser) readPlugin() {
	plugin := gjson.Parse(p.Scanner.ReadRaw())
	id := plugin.Get("id").Str
	engine := plugin.Get("pdf.engine").Str
	switch {
	case plugin.Get("enabled").Type == gjson.False:
	case id == "response-healing" || id == "context-compression":
	case id == "file-parser" && (engine == "cloudflare-ai" || engine == "pdf-text" || engine == "native"):
		p.hasFreeFileParser = true
	default:
		p.Request.PaidExtras = true
	}
}

func (p *Parser) readPositiveInt(path string, maxValue int) int {
	value, err := strconv.ParseFloat(p.Scanner.ReadRaw(), 64)
	if err != nil || value < 1 || value > float64(maxValue) || value != math.Trunc(value) {
		p.Problems.Add(path, "must be an integer from 1 to %d", maxValue)
	}
	return int(value)
}

func (p *Parser) readBool(path string) bool {
	value := p.Scanner.ReadRaw()
	if value != "true" && value != "false" && value != "null" {
		p.Problems.Add(path, "must be true or false")
	}
	return value == "true"
}

func (p *Parser) readObject(path string) string {
	p.requireObject(path)
	return p.Scanner.ReadRaw()
}

func (p *Parser) requireObject(path string) {
	if p.Scanner.Peek() != '{' {
		p.Problems.Add(path, "must be an object")
	}
}
