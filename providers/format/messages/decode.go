package messages

import (
	"cmp"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

// finishReasonByStopReason has the stop reasons that do not map to "stop".
var finishReasonByStopReason = map[string]string{
	"max_tokens":                    "length",
	"model_context_window_exceeded": "length",
	"pause_turn":                    "length",
	"refusal":                       "content_filter",
}

// responseDecoder decodes a message, or the events that make up a message.
type responseDecoder struct {
	translate.Response
	stopReason          string
	uncachedInputTokens int

	// openBlockType is "thinking", "tool_use" or "".
	openBlockType string
	hasArguments  bool
	// thinkingText and signature are the contents of the open thinking block's JSON strings.
	thinkingText, signature []byte
	// signedBlocks holds the thinking blocks since the last tool call, each preceded by a comma.
	signedBlocks []byte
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
	isObject := scanner.Peek() == '{'
	switch d.readMessage(&scanner) {
	case "content_block_stop":
		d.closeBlock()
	case "message_stop":
		d.IsLastEvent = d.IsFinished()
	}
	if !isObject || !scanner.IsValid() {
		return false
	}
	if d.stopReason != "" && !d.IsFinished() {
		d.applyStopReason()
	}
	return true
}

// readMessage reads a message or an event, whose keys do not conflict, and returns its type.
func (d *responseDecoder) readMessage(scanner *jsonscan.Scanner) (objectType string) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "type":
			objectType = rawjson.ReadUnquoted(scanner)
		case "message":
			d.readMessage(scanner)
		case "id":
			translate.ReadStringOnce(scanner, &d.ID)
		case "model":
			translate.ReadStringOnce(scanner, &d.Model)
		case "content":
			for range scanner.ReadElements() {
				d.readBlock(scanner)
				d.closeBlock()
			}
		case "content_block", "delta":
			d.readBlock(scanner)
		case "stop_reason":
			d.stopReason = rawjson.ReadUnquoted(scanner)
		case "usage":
			d.readUsage(scanner)
		case "error":
			d.ReadError(scanner)
		}
	}
	return objectType
}

// readBlock reads a complete content block, the start of one, or a delta.
func (d *responseDecoder) readBlock(scanner *jsonscan.Scanner) {
	var blockType, input string
	var id, name, redactedData rawjson.String
	for key := range scanner.ReadMembers() {
		switch key {
		case "type":
			blockType = rawjson.ReadUnquoted(scanner)
		case "text":
			d.Text = append(d.Text, rawjson.TrimQuotes(rawjson.ReadQuoted(scanner))...)
		case "thinking":
			d.addThinking(rawjson.TrimQuotes(rawjson.ReadQuoted(scanner)))
		case "signature":
			d.signature = append(d.signature, rawjson.TrimQuotes(rawjson.ReadQuoted(scanner))...)
		case "partial_json":
			d.addArguments(rawjson.ReadQuoted(scanner))
		case "stop_reason":
			d.stopReason = rawjson.ReadUnquoted(scanner)
		case "id":
			id = rawjson.ReadQuoted(scanner)
		case "name":
			name = rawjson.ReadQuoted(scanner)
		case "input":
			input = scanner.ReadRaw()
		case "data":
			redactedData = rawjson.ReadQuoted(scanner)
		}
	}

	switch blockType {
	case "thinking":
		d.openBlockType = "thinking"
	case "redacted_thinking":
		d.signedBlocks = rawjson.AppendStrings(d.signedBlocks,
			`,{"type":"redacted_thinking","data":"`, rawjson.TrimQuotes(redactedData), `"}`)
	case "tool_use":
		d.openToolCall(id, name, translate.QuoteArguments(input))
	}
}

// hasTools reports whether the request declares tools. Thinking blocks are retained only then, because only a tool call
// carries them back to Anthropic.
func (d *responseDecoder) hasTools() bool { return len(d.Conversation.Tools) > 0 }

func (d *responseDecoder) addThinking(text string) {
	d.Reasoning = append(d.Reasoning, text...)
	if d.hasTools() {
		d.thinkingText = append(d.thinkingText, text...)
	}
}

func (d *responseDecoder) openToolCall(id, name, arguments rawjson.String) {
	d.openBlockType = "tool_use"
	d.hasArguments = true
	if d.IsStreamed && arguments == `"{}"` { // The arguments follow in deltas.
		arguments = `""`
		d.hasArguments = false
	}

	var extraContent string
	if len(d.signedBlocks) > 0 {
		extraContent = `{"anthropic":{"thinking":[` + string(d.signedBlocks[1:]) + "]}}"
		d.signedBlocks = d.signedBlocks[:0]
	}
	d.AddToolCall(id, name, arguments, extraContent)
}

func (d *responseDecoder) addArguments(fragment rawjson.String) {
	if d.openBlockType == "tool_use" && rawjson.TrimQuotes(fragment) != "" {
		d.AddArgumentsDelta(fragment)
		d.hasArguments = true
	}
}

func (d *responseDecoder) closeBlock() {
	switch {
	case d.openBlockType == "tool_use" && !d.hasArguments:
		d.addArguments(`"{}"`)
	case d.openBlockType == "thinking" && len(d.signature) > 0 && d.hasTools():
		d.signedBlocks = rawjson.AppendStrings(d.signedBlocks,
			`,{"type":"thinking","thinking":"`, string(d.thinkingText), `","signature":"`, string(d.signature), `"}`)
	}
	d.openBlockType = ""
	d.thinkingText = d.thinkingText[:0]
	d.signature = d.signature[:0]
}

// readUsage reads the token counts from scanner. It overwrites the previous counts, because Anthropic reports cumulative
// values.
func (d *responseDecoder) readUsage(scanner *jsonscan.Scanner) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "input_tokens":
			translate.ReadTokenCount(scanner, &d.uncachedInputTokens)
		case "cache_read_input_tokens":
			translate.ReadTokenCount(scanner, &d.Usage.CacheRead)
		case "cache_creation_input_tokens":
			translate.ReadTokenCount(scanner, &d.Usage.CacheWrite)
		case "output_tokens":
			translate.ReadTokenCount(scanner, &d.Usage.Completion)
		case "thinking_tokens":
			translate.ReadTokenCount(scanner, &d.Usage.Reasoning)
		case "output_tokens_details":
			d.readUsage(scanner)
		}
	}
	d.Usage.Prompt = d.uncachedInputTokens + d.Usage.CacheRead + d.Usage.CacheWrite
}

func (d *responseDecoder) applyStopReason() {
	switch {
	case d.stopReason != "schema_enforcement_failed":
		d.SetFinishReason(cmp.Or(finishReasonByStopReason[d.stopReason], "stop"))
	case d.ToolCallCount() > 0:
		d.RejectOutput(translate.InvalidToolCallError)
	default:
		d.RejectOutput(translate.InvalidJSONError)
	}
}
