// Package embeddings implements OpenAI's embeddings format.
package embeddings

import (
	"github.com/evalloop/evalloop/providers/format/internal/openaijson"
	"github.com/evalloop/evalloop/providers/internal/api"
)

// Format implements api.Format.
type Format struct{}

// Name implements api.Format.
func (Format) Name() string { return api.EmbeddingsFormatName }

// Path implements api.Format.
func (Format) Path() string { return "/v1/embeddings" }

// Operation implements api.Format.
func (Format) Operation() api.Operation { return api.OperationEmbed }

// EncodeError implements api.Format.
func (Format) EncodeError(apiError api.APIError) []byte { return openaijson.EncodeError(apiError) }

// ParseRequest implements api.Format.
func (f Format) ParseRequest(body []byte) (*api.Request, error) {
	return openaijson.ParseRequest(f, body, "input", readInputs)
}

// readInputs reads the input member: a string, an array of tokens, or an array of either.
func readInputs(p *openaijson.Parser) {
	if p.Scanner.Peek() != '[' {
		readInput(p)
		return
	}

	tokenCount := 0
	for range p.Scanner.ReadElements() {
		if isDigit(p.Scanner.Peek()) {
			tokenCount++
		} else {
			readInput(p)
		}
	}
	switch {
	case (tokenCount > 0) == (p.Request.InputCount > 0): // The array is empty, or mixes tokens and inputs.
		reportInvalidInput(p)
	case tokenCount > 0:
		p.Request.InputCount = 1
		p.Request.PromptBytes += tokenCount * api.BytesPerToken
	}
}

// readInput reads one string or one array of tokens.
func readInput(p *openaijson.Parser) {
	size := 0
	if p.Scanner.Peek() == '"' {
		size = p.Scanner.ReadSize() - len(`""`)
	} else {
		for range p.Scanner.ReadElements() {
			size += api.BytesPerToken
			if !isDigit(p.Scanner.Peek()) {
				reportInvalidInput(p)
			}
		}
	}
	if size <= 0 {
		reportInvalidInput(p)
	}
	p.Request.InputCount++
	p.Request.PromptBytes += size
}

// reportInvalidInput adds one problem, however many inputs are invalid.
func reportInvalidInput(p *openaijson.Parser) {
	if last := len(p.Problems) - 1; last < 0 || p.Problems[last].Path != "input" {
		p.Problems.Add("input", "must be a non-empty string, a non-empty array of tokens, or an array of either")
	}
}

func isDigit(char byte) bool { return char >= '0' && char <= '9' }
