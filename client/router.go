package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// maxRouterResponseBytes bounds the memory that one response of the router can take.
const maxRouterResponseBytes = 16 << 20

// ErrResponseTooLarge means that the body of the router's response exceeds 16 MiB.
var ErrResponseTooLarge = errors.New("the router's response exceeds the limit of 16 MiB")

// Router is a client of the router. It is safe for concurrent use.
type Router struct{ service }

// NewRouter returns a client of the router at baseURL, which may end in "/v1" as it does for OpenAI's SDKs.
func NewRouter(baseURL string, options ...Option) *Router {
	baseURL = strings.TrimSuffix(strings.TrimSuffix(baseURL, "/"), "/v1")
	return &Router{newService("router", baseURL, options)}
}

// RouterResponse is a complete HTTP response of the router.
type RouterResponse struct {
	Status int
	Header http.Header
	Body   []byte
}

// CreateChatCompletion sends a chat request in OpenAI's format. An error status is not an error,
// because its headers report the cost. With ErrResponseTooLarge, Status and Header are still set.
func (r *Router) CreateChatCompletion(ctx context.Context, body []byte) (RouterResponse, error) {
	response, err := r.doRequest(ctx, request{method: http.MethodPost, path: "/v1/chat/completions", body: body})
	if err != nil {
		return RouterResponse{}, err
	}
	result := RouterResponse{Status: response.StatusCode, Header: response.Header}
	result.Body, err = readRouterBody(response)
	return result, err
}

// GetHealth decodes the response of GET /health into a T. The report's types are in a higher layer, package routing.
func (r *Router) GetHealth[T any](ctx context.Context) (T, error) {
	return r.getReport[T](ctx, request{method: http.MethodGet, path: "/health"})
}

// GetOrder decodes the model order of a profile into a T, usually routing.Order.
func (r *Router) GetOrder[T any](ctx context.Context, profile string) (T, error) {
	return r.getReport[T](ctx, request{method: http.MethodGet, path: "/order", query: url.Values{"profile": {profile}}})
}

// CheckModels makes the router refresh its providers' catalogs. With tokens, it needs the admin role.
func (r *Router) CheckModels(ctx context.Context) error {
	_, err := r.fetchBody(ctx, request{method: http.MethodPost, path: "/models/check"})
	return err
}

// GetCandidates returns the router's model-candidates/1 document.
func (r *Router) GetCandidates(ctx context.Context) ([]byte, error) {
	return r.fetchBody(ctx, request{method: http.MethodGet, path: "/candidates"})
}

func (r *Router) getReport[T any](ctx context.Context, get request) (report T, err error) {
	body, err := r.fetchBody(ctx, get)
	if err != nil {
		return report, err
	}
	if err := json.Unmarshal(body, &report); err != nil {
		return report, fmt.Errorf("decoding the router's response to GET %s: %w", get.path, err)
	}
	return report, nil
}

func (r *Router) fetchBody(ctx context.Context, outgoing request) ([]byte, error) {
	response, err := r.sendRequest(ctx, outgoing)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, r.readError(response)
	}
	return readRouterBody(response)
}

func readRouterBody(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRouterResponseBytes+1))
	if len(body) > maxRouterResponseBytes {
		return nil, ErrResponseTooLarge
	}
	return body, err
}
