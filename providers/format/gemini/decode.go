package gemini

import (
	"strings"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

// responseDecoder decodes a response or the events of a stream, each of which has the shape of a response.
type responseDecoder struct {
	translate.Response
	finishReason string
	// eventHasUsage means that the event being decoded has token counts.
	eventHasUsage bool
}

// NewResponse returns the converter for the response to conversation.
func NewResponse(conversation *translate.Conversation) *translate.Response {
	d := new(responseDecoder)
	d.Conversation = conversation
	d.Decoder = d
	return &d.Response
}

func (d *responseDecoder) Decode(text string) bool {
	scanner := jsonscan.New(text)
	switch scanner.Peek() {
	case '{':
		d.readResponse(&scanner)
	case '[': // This is an error in an array, or a stream that a proxy requested without alt=sse.
		for range scanner.ReadElements() {
			d.readResponse(&scanner)
		}
	default:
		return false
	}
	if !scanner.IsValid() {
		return false
	}

	if d.finishReason != "" && !d.IsFinished() {
		d.applyFinishReason()
	}
	d.IsLastEvent = d.IsFinished() && d.eventHasUsage
	d.eventHasUsage = false
	return true
}

func (d *responseDecoder) readResponse(scanner *jsonscan.Scanner) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "candidates":
			for range scanner.ReadElements() {
				d.readCandidate(scanner)
			}
		case "usageMetadata":
			d.readUsage(scanner)
		case "promptFeedback":
			d.readPromptFeedback(scanner)
		case "responseId":
			translate.ReadStringOnce(scanner, &d.ID)
		case "modelVersion":
			translate.ReadStringOnce(scanner, &d.Model)
		case "error":
			d.ReadError(scanner)
		}
	}
}

func (d *responseDecoder) readPromptFeedback(scanner *jsonscan.Scanner) {
	for key := range scanner.ReadMembers() {
		if key == "blockReason" && rawjson.ReadUnquoted(scanner) != "" {
			d.finishReason = "SAFETY"
		}
	}
}

func (d *responseDecoder) readCandidate(scanner *jsonscan.Scanner) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "content":
			d.readCandidate(scanner)
		case "parts":
			for range scanner.ReadElements() {
				d.readPart(scanner)
			}
		case "finishReason":
			d.finishReason = rawjson.ReadUnquoted(scanner)
		}
	}
}

func (d *responseDecoder) readPart(scanner *jsonscan.Scanner) {
	var text, signature rawjson.String
	var functionCall string
	var isThought, isMedia bool
	for key := range scanner.ReadMembers() {
		switch key {
		case "text":
			text = rawjson.ReadQuoted(scanner)
		case "thought":
			isThought = scanner.ReadRaw() == "true"
		case "thoughtSignature":
			signature = rawjson.ReadQuoted(scanner)
		case "functionCall":
			functionCall = scanner.ReadRaw()
		case "inlineData":
			isMedia = scanner.Peek() == '{'
		}
	}

	switch {
	case strings.HasPrefix(functionCall, "{"):
		d.addFunctionCall(functionCall, signature)
	case isThought:
		d.Reasoning = append(d.Reasoning, rawjson.TrimQuotes(text)...)
	case isMedia:
		d.ErrorJSON = translate.MediaOutputError
	default:
		d.Text = append(d.Text, rawjson.TrimQuotes(text)...)
	}
}

func (d *responseDecoder) addFunctionCall(functionCall string, signature rawjson.String) {
	// Gemini cannot disable parallel calls. It repeats a dropped call in a later turn if it still needs it.
	if d.Conversation.SingleToolCall && d.ToolCallCount() > 0 {
		return
	}

	var id, name rawjson.String
	var arguments string
	scanner := jsonscan.New(functionCall)
	for key := range scanner.ReadMembers() {
		switch key {
		case "id":
			id = rawjson.ReadQuoted(&scanner)
		case "name":
			name = rawjson.ReadQuoted(&scanner)
		case "args":
			arguments = scanner.ReadRaw()
		}
	}

	var extraContent string
	if signature != "" { // Google's own OpenAI-compatible endpoint uses this location.
		extraContent = `{"google":{"thought_signature":` + signature + "}}"
	}
	d.AddToolCall(id, name, translate.QuoteArguments(arguments), extraContent)
}

// readUsage reads the token counts from scanner. It overwrites the previous counts, because every event repeats them.
func (d *responseDecoder) readUsage(scanner *jsonscan.Scanner) {
	var usage translate.Usage
	for key := range scanner.ReadMembers() {
		switch key {
		case "promptTokenCount":
			translate.ReadTokenCount(scanner, &usage.Prompt)
		case "cachedContentTokenCount":
			translate.ReadTokenCount(scanner, &usage.CacheRead)
		case "candidatesTokenCount":
			translate.ReadTokenCount(scanner, &usage.Completion)
		case "thoughtsTokenCount":
			translate.ReadTokenCount(scanner, &usage.Reasoning)
		}
	}
	usage.Completion += usage.Reasoning
	if usage != (translate.Usage{}) {
		d.Usage = usage
		d.eventHasUsage = true
	}
}

func (d *responseDecoder) applyFinishReason() {
	switch d.finishReason {
	case "FINISH_REASON_UNSPECIFIED":
		d.finishReason = ""
	case "STOP":
		d.SetFinishReason("stop")
	case "MAX_TOKENS", "CONTINUATION":
		d.SetFinishReason("length")
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "MODEL_ARMOR", "ESCALATION",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		d.SetFinishReason("content_filter")
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		d.RejectOutput(translate.InvalidToolCallError)
	default:
		d.RejectOutput(translate.AbandonedError)
	}
}
