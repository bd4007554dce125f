package openaichat

import (
	"strconv"

	"github.com/evalloop/evalloop/providers/format/internal/openaijson"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// responseState accumulates what a response has contained so far. A chat.completion and the chunks
// of a stream are both read into it, so that the same rules validate both.
type responseState struct {
	// hasContent means text, a refusal or a tool call.
	hasContent   bool
	hasReasoning bool
	// startedChoices and finishedChoices have one bit for each choice index.
	startedChoices, finishedChoices uint64
	// isFiltered and isTruncated are set from finish_reason.
	isFiltered, isTruncated bool
	usage                   api.Usage
}

// objectSummary describes one chat.completion or one chunk.
type objectSummary struct {
	isValid    bool
	hasChoices bool
	hasUsage   bool
	// hasErrorKey is true even for "error":null, on which openai-go fails a stream.
	hasErrorKey bool
	// errorJSON is the error that the object reports, or "".
	errorJSON string
}

func (o *objectSummary) recordError(value string) {
	if rawjson.IsNonEmpty(value) {
		o.errorJSON = value
	}
}

// readObject reads a chat.completion or a chunk in one pass.
func (s *responseState) readObject(text string) (summary objectSummary) {
	scanner := jsonscan.New(text)
	isObject := scanner.Peek() == '{'
	for key := range scanner.ReadMembers() {
		switch key {
		case "choices":
			for range scanner.ReadElements() {
				summary.hasChoices = true
				s.readChoice(&scanner, &summary)
			}
		case "usage":
			summary.hasUsage = scanner.Peek() == '{'
			openaijson.ReadUsage(&scanner, &s.usage)
		case "error":
			summary.hasErrorKey = true
			summary.recordError(scanner.ReadRaw())
		case "object":
			if scanner.ReadRaw() == `"error"` { // Older vLLM versions send the error as the top-level object.
				summary.recordError(text)
			}
		case "x_groq":
			s.readGroqExtension(&scanner, &summary)
		}
	}
	summary.isValid = isObject && scanner.IsValid()
	return summary
}

func (s *responseState) readChoice(scanner *jsonscan.Scanner, summary *objectSummary) {
	var index int
	var finishReason string
	for key := range scanner.ReadMembers() {
		switch key {
		case "index":
			index, _ = strconv.Atoi(scanner.ReadRaw())
		case "delta", "message":
			if !s.hasContent {
				s.readMessage(scanner)
			}
		case "finish_reason":
			finishReason = rawjson.ReadUnquoted(scanner)
		case "error":
			summary.recordError(scanner.ReadRaw())
		}
	}

	choiceBit := uint64(1) << (index & 63)
	s.startedChoices |= choiceBit
	switch finishReason {
	case "":
		return
	case "error":
		if summary.errorJSON == "" {
			summary.errorJSON = "{}"
		}
		return
	case "length":
		s.isTruncated = true
	case "content_filter":
		s.isFiltered = true
	}
	s.finishedChoices |= choiceBit
}

func (s *responseState) readMessage(scanner *jsonscan.Scanner) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "content", "refusal", "tool_calls", "function_call", "audio", "images":
			s.hasContent = rawjson.IsNonEmpty(scanner.ReadRaw()) || s.hasContent
		case "reasoning", "reasoning_content", "reasoning_details":
			s.hasReasoning = rawjson.IsNonEmpty(scanner.ReadRaw()) || s.hasReasoning
		}
	}
}

func (s *responseState) readGroqExtension(scanner *jsonscan.Scanner, summary *objectSummary) {
	for key := range scanner.ReadMembers() {
		switch key {
		case "usage":
			openaijson.ReadUsage(scanner, &s.usage)
		case "error":
			summary.recordError(scanner.ReadRaw())
		}
	}
}

func (s *responseState) hasOutput() bool { return s.hasContent || s.hasReasoning }

// isFinished reports whether every choice has a finish_reason.
func (s *responseState) isFinished() bool {
	return s.finishedChoices != 0 && s.finishedChoices == s.startedChoices
}

func (s *responseState) classifyInBandError(classifier adapter.ErrorClassifier, errorJSON string) *api.Failure {
	return openaijson.ClassifyInBandError(classifier, errorJSON, s.hasOutput(), s.usage)
}

// classifyEmptyResponse returns the failure for a response that ended normally without content.
// If the request caused that, the failure is KindBadRequest, which does not count against the model.
func (s *responseState) classifyEmptyResponse(request *api.Request) *api.Failure {
	failure := api.NewBadOutput("the model's response has no content")
	switch {
	case s.isFiltered:
		failure.Kind = api.KindBadRequest
		failure.Message = classify.ContentFilterMessage
	case s.isTruncated:
		failure.Message = "the model reached the output limit before producing content; raise max_tokens or lower the reasoning effort"
		if request.MaxTokens > 0 {
			failure.Kind = api.KindBadRequest
		}
	case s.hasReasoning:
		failure.Message = "the model's response has reasoning but no content"
	}
	failure.Usage = s.usage
	return failure
}
