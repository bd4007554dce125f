// Package gemini implements the wire format of Gemini's generateContent: it encodes a conversation
// as a request, and decodes responses and streams to the intermediate form.
package gemini

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

// placeholderSignature is "skip_thought_signature_validator" in base64. Gemini accepts it for a tool
// call that another model made, or whose signature the client dropped.
const placeholderSignature = `"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="`

type requestEncoder struct {
	*translate.Conversation
	body rawjson.Builder
	// version is the result of parseVersion.
	version float64
}

// EncodeRequest returns the segments of the request body for conversation.
func EncodeRequest(conversation *translate.Conversation) ([]string, error) {
	if conversation.NativeThinking != "" {
		return nil, translate.UnsupportedError{Key: "thinking"}
	}
	e := requestEncoder{Conversation: conversation, body: conversation.NewBuilder(), version: parseVersion(conversation.Model)}
	if err := e.writeGenerationConfig(); err != nil {
		return nil, err
	}

	if len(e.System) > 0 {
		e.body.Add(`,"systemInstruction":{"parts":[`)
		e.writeParts(e.System)
		e.body.Add("]}")
	}
	e.writeTools()

	e.body.Add(`,"contents":[`)
	for _, turn := range e.Turns {
		e.writeTurn(turn)
	}
	return append(e.body, "]}"), nil
}

func (e *requestEncoder) writeGenerationConfig() error {
	e.body.Add(`"generationConfig":{`)
	if e.MaxTokens > 0 {
		e.body.AddEntry(`"maxOutputTokens":`, strconv.Itoa(e.MaxTokens))
	}
	e.body.AddOptional(`"temperature":`, e.Temperature)
	e.body.AddOptional(`"topP":`, e.TopP)
	e.body.AddOptional(`"topK":`, e.TopK)
	e.body.AddOptional(`"frequencyPenalty":`, e.FrequencyPenalty)
	e.body.AddOptional(`"presencePenalty":`, e.PresencePenalty)
	e.body.AddOptional(`"stopSequences":`, rawjson.JoinArray(e.StopSequences))
	e.body.AddOptional(`"thinkingConfig":`, e.encodeThinkingConfig())
	if e.Seed != "" {
		seed, err := strconv.ParseInt(e.Seed, 10, 64)
		if err != nil {
			return errors.New("seed must be an integer")
		}
		e.body.AddEntry(`"seed":`, strconv.Itoa(int(int32(seed)))) // Gemini's seed has 32 bits.
	}
	if e.RequiresJSON {
		e.body.AddEntry(`"responseMimeType":"application/json"`)
	}
	if e.Schema != "" {
		e.body.AddEntry(`"responseJsonSchema":`, translate.RewriteSchema(e.Schema, replaceConstWithEnum))
	}
	e.body.Add("}")
	return nil
}

// replaceConstWithEnum rewrites a string "const", which Gemini does not enforce, as an "enum".
func replaceConstWithEnum(keywords []translate.Keyword) []translate.Keyword {
	index := slices.IndexFunc(keywords, func(keyword translate.Keyword) bool {
		return keyword.Key == "const" && keyword.Value[0] == '"'
	})
	if index >= 0 && translate.FindKeyword(keywords, "enum") == "" {
		keywords[index] = translate.Keyword{Key: "enum", Value: "[" + keywords[index].Value + "]"}
	}
	return keywords
}

func (e *requestEncoder) writeTools() {
	tools := e.ListDeclaredTools()
	if len(tools) == 0 {
		return
	}

	e.body.Add(`,"tools":[{"functionDeclarations":[`)
	for _, tool := range tools {
		e.body.AddEntry(`{"name":`, tool.Name)
		e.body.AddOptional(`"description":`, tool.Description)
		e.body.AddOptional(`"parametersJsonSchema":`, tool.Parameters)
		e.body.Add("}")
	}
	e.body.Add("]}]")

	const modePrefix = `,"toolConfig":{"functionCallingConfig":{"mode":`
	switch {
	case e.ToolChoice == "none":
		e.body.Add(modePrefix, `"NONE"}}`)
	case e.GetForcedTool() != "":
		e.body.Add(modePrefix, `"ANY","allowedFunctionNames":[`, e.GetForcedTool(), "]}}")
	case e.ToolChoice == "required":
		e.body.Add(modePrefix, `"ANY"}}`)
	case slices.ContainsFunc(tools, func(tool translate.Tool) bool { return tool.Strict }):
		e.body.Add(modePrefix, `"VALIDATED"}}`)
	}
}

func (e *requestEncoder) writeTurn(turn translate.Turn) {
	if turn.IsAssistant {
		e.body.AddEntry(`{"role":"model","parts":[`)
	} else {
		e.body.AddEntry(`{"role":"user","parts":[`)
	}
	e.writeParts(turn.Parts)
	for i, call := range turn.ToolCalls {
		e.body.AddEntry(`{"functionCall":{"id":"`, call.ID, `","name":`, call.Name, `,"args":`, call.Arguments, "}")
		if signature := gjson.Get(call.ExtraContent, "google.thought_signature"); signature.Str != "" {
			e.body.AddEntry(`"thoughtSignature":`, signature.Raw)
		} else if i == 0 && e.version >= 3 {
			e.body.AddEntry(`"thoughtSignature":`, placeholderSignature)
		}
		e.body.Add("}")
	}
	e.body.Add("]}")

	if len(turn.ToolCalls) > 0 {
		e.writeToolResults(turn.ToolCalls)
	}
}

// writeToolResults writes all results in one turn. Each result stays a string, as in OpenAI's API.
// Images in the results follow in a separate turn.
func (e *requestEncoder) writeToolResults(calls []translate.ToolCall) {
	var mediaParts []translate.Part
	e.body.AddEntry(`{"role":"user","parts":[`)
	for _, call := range calls {
		e.body.AddEntry(`{"functionResponse":{"id":"`, call.ID, `","name":`, call.Name, `,"response":{"output":"`)
		separator := ""
		for _, part := range call.Result {
			if part.IsMedia() {
				mediaParts = append(mediaParts, part)
				continue
			}
			e.body.Add(separator, rawjson.TrimQuotes(part.Text))
			separator = `\n`
		}
		e.body.Add(`"}}}`)
	}
	e.body.Add("]}")

	if mediaParts != nil {
		e.writeTurn(translate.Turn{Parts: mediaParts})
	}
}

func (e *requestEncoder) writeParts(parts []translate.Part) {
	for _, part := range parts {
		switch {
		case !part.IsMedia():
			e.body.AddEntry(`{"text":`, part.Text, "}")
		case part.URL == "":
			e.body.AddEntry(`{"inlineData":{"mimeType":`, rawjson.Quote(part.MediaType), `,"data":"`, part.Data, `"}}`)
		default:
			mediaType := cmp.Or(part.MediaType, inferImageType(part.URL))
			e.body.AddEntry(`{"fileData":{"mimeType":`, rawjson.Quote(mediaType), `,"fileUri":`, part.URL, "}}")
		}
	}
}

// inferImageType returns the media type that the file extension of imageURL implies. Gemini requires a media type, and the
// router never fetches the URL.
func inferImageType(imageURL rawjson.String) string {
	withoutQuery, _, _ := strings.Cut(rawjson.Unquote(imageURL), "?")
	switch extension := strings.ToLower(path.Ext(withoutQuery)); extension {
	case ".png", ".webp", ".gif", ".bmp", ".heic", ".heif":
		return "image/" + extension[1:]
	}
	return "image/jpeg"
}
