package api

import (
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/schema"
)

// maxRequestBytes limits a body that is not a document, a dataset or a run request.
const maxRequestBytes = 1 << 20

// readJSON decodes a body of at most maxBytes into destination, and rejects unknown members.
func (r *request) readJSON(maxBytes int64, destination any) error {
	body, err := httpserver.ReadBody(r.gin, maxBytes)
	if err != nil {
		return err
	}
	return r.decodeBody(body, destination)
}

// readOptionalJSON decodes the request body into destination like readJSON, but accepts an empty body.
func (r *request) readOptionalJSON(destination any) error {
	body, err := httpserver.ReadBody(r.gin, maxRequestBytes)
	if err != nil || len(body) == 0 {
		return err
	}
	return r.decodeBody(body, destination)
}

// decodeBody decodes body into destination. It returns nil if body is valid, and otherwise all of r.problems.
func (r *request) decodeBody(body []byte, destination any) error {
	text, err := schema.DecodeText(body)
	if err == nil {
		err = schema.ValidateJSON(text)
	}
	if err != nil {
		r.problems.Add("", "%v", err)
		return r.problems
	}
	if !decodeField(&r.problems, "", []byte(text), destination) {
		return r.problems
	}
	return nil
}

// decodeField strictly decodes the JSON value at path. On failure it appends to problems and returns false.
func decodeField(problems *schema.Problems, path string, value []byte, destination any) bool {
	err := schema.UnmarshalStrict(value, destination)
	problems.AddDecodeError(path, err)
	return err == nil
}

// processLargeBody checks the problems so far, reads a body of at most maxBytes, and calls process under limiter.
// It reads before it waits for a slot, so that a slow client cannot block others.
func (r *request) processLargeBody(
	limiter *documents.ParseLimiter, maxBytes int64, process func(body []byte) error,
) error {
	if err := r.problems.Err(); err != nil {
		return err
	}
	body, err := httpserver.ReadBody(r.gin, maxBytes)
	if err != nil {
		return err
	}
	return limiter.RunForBytes(r.Context(), len(body), func() error { return process(body) })
}
