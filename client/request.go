package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
	// acceptedErrorStatus is an error status whose body is decoded like a successful response.
	acceptedErrorStatus int
}

// doRequest returns a response of any status. The caller closes its body.
func (s service) doRequest(ctx context.Context, r request) (*http.Response, error) {
	address := strings.TrimSuffix(s.baseURL, "/") + r.path
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		// Unwrapping leaves out the URL, which may contain a password.
		return nil, fmt.Errorf("invalid URL for the %s: %w", s.name, cmp.Or(errors.Unwrap(err), err))
	}
	maps.Copy(outgoing.Header, s.header)
	maps.Copy(outgoing.Header, r.header)
	if r.body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	response, err := s.http.Do(outgoing)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the %s at %s: %w", s.name, outgoing.URL.Host, errors.Unwrap(err))
	}
	// readError needs the request, which a custom RoundTripper may not set.
	response.Request = cmp.Or(response.Request, outgoing)
	return response, nil
}

// sendRequest returns a response whose status is under 400 or is r.acceptedErrorStatus. The caller closes its body.
func (s service) sendRequest(ctx context.Context, r request) (*http.Response, error) {
	response, err := s.doRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest || response.StatusCode == r.acceptedErrorStatus {
		return response, nil
	}
	defer response.Body.Close()
	return nil, s.readError(response)
}

// readError decodes an error response, which may come from a proxy or another program and so have any body.
func (s service) readError(response *http.Response) *Error {
	const maxErrorBytes = 1 << 20
	var body struct{ Error Error }
	err := json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&body)
	if err != nil || body.Error.Message == "" {
		body.Error.Message = fmt.Sprintf("unexpected response from %s: %s; check that it is the %s", response.Request.URL.Host, response.Status, s.name)
	}
	body.Error.Status = response.StatusCode
	return &body.Error
}

// callJSON sends a request and decodes its JSON response.
func callJSON[T any](ctx context.Context, s service, r request) (result T, err error) {
	response, err := s.sendRequest(ctx, r)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil {
		return result, fmt.Errorf("decoding the %s's response: %w", s.name, err)
	}
	return result, nil
}

func buildScorecardPath(ref, action string) string {
	return buildItemPath("scorecards", ref) + "/" + action
}

func buildItemPath(collection, id string) string {
	return "/" + collection + "/" + url.PathEscape(id)
}

// List is one page of a list.
type List[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the following page, and is empty on the last.
	Next string `json:"next,omitempty"`
}

func getPage[T any](ctx context.Context, s service, path, cursor string) (List[T], error) {
	query := encodeNonEmptyParameters(map[string]string{"cursor": cursor})
	return callJSON[List[T]](ctx, s, request{method: http.MethodGet, path: path, query: query})
}

func callWithBody[T any](ctx context.Context, s service, method, path string, body any) (result T, err error) {
	encoded, err := schema.Marshal(body)
	if err != nil {
		return result, err
	}
	return callJSON[T](ctx, s, request{method: method, path: path, body: encoded})
}

func (s service) deleteItem(ctx context.Context, path string) error {
	response, err := s.sendRequest(ctx, request{method: http.MethodDelete, path: path})
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func encodeNonEmptyParameters(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}
