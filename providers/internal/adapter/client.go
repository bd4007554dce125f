package adapter

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

const maxErrorBodyBytes = 256 << 10

// Header values that all requests share, which saves their allocation.
var (
	userAgent       = []string{"evalloop"}
	jsonContentType = []string{"application/json"}
)

// Client makes the HTTP requests of codecs and catalog readers. It is safe for concurrent use.
type Client struct {
	Endpoint      Endpoint
	Authenticator Authenticator
	Framer        Framer
	Classifier    ErrorClassifier
	Transport     http.RoundTripper
	// Header is added to every request. Its keys must be in canonical form.
	Header http.Header
}

// Post sends body to the URL for call. The response has a 2xx status, and the caller must close its body.
func (c *Client) Post(ctx context.Context, call api.Call, body transport.Body) (*http.Response, *api.Failure) {
	return c.PostWithErrorHook(ctx, call, body, nil)
}

// PostWithErrorHook sends body like Post, and passes an error response to onError before classifying it.
func (c *Client) PostWithErrorHook(
	ctx context.Context, call api.Call, body transport.Body, onError func(*classify.ErrorResponse),
) (*http.Response, *api.Failure) {
	request := http.Request{
		Method:        http.MethodPost,
		URL:           c.Endpoint.GetCallURL(call),
		Header:        http.Header{"Content-Type": jsonContentType},
		Body:          body.NewReader(),
		ContentLength: int64(body.Len()),
		// GetBody lets net/http retry an unsent request when an idle connection turns out to be closed.
		GetBody: func() (io.ReadCloser, error) { return body.NewReader(), nil },
	}
	return c.sendRequest(request.WithContext(ctx), call.Key, onError)
}

// Get returns the body of a 2xx response from target.
func (c *Client) Get(ctx context.Context, target *url.URL, key string) ([]byte, *api.Failure) {
	request := http.Request{Method: http.MethodGet, URL: target, Header: http.Header{}}
	response, failure := c.sendRequest(request.WithContext(ctx), key, nil)
	if failure != nil {
		return nil, failure
	}
	defer response.Body.Close()
	return transport.ReadBody(ctx, response.Body, response.ContentLength, api.MaxReplyBytes)
}

func (c *Client) sendRequest(
	request *http.Request, key string, onError func(*classify.ErrorResponse),
) (*http.Response, *api.Failure) {
	request.Header["User-Agent"] = userAgent
	for name, values := range c.Header {
		request.Header[name] = values
	}
	if failure := c.Authenticator.Authenticate(request, key); failure != nil {
		return nil, failure
	}

	response, failure := transport.SendRequest(c.Transport, request)
	if failure != nil || response.StatusCode/100 == 2 {
		return response, failure
	}
	defer response.Body.Close()

	// A read error is ignored, because the status alone is enough to classify the failure.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes))
	errorResponse := classify.ParseErrorResponse(response.StatusCode, response.Header, rawjson.ViewAsString(body))
	if onError != nil {
		onError(errorResponse)
	}
	return nil, c.Classifier.Classify(errorResponse)
}
