package adapter

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

// Codec converts between one caller-facing format and a provider's wire format.
type Codec interface {
	// RoundTrip encodes call.Request, posts it through client, and validates and decodes the response.
	// It may post more than once, for batches or after an unbilled rejection.
	RoundTrip(ctx context.Context, client *Client, call api.Call) (api.Reply, *api.Failure)
}

// Endpoint builds a provider's URLs.
type Endpoint interface {
	// GetCallURL returns the URL to which call is posted. The caller must not modify it.
	GetCallURL(call api.Call) *url.URL
	// GetCatalogURL returns the URL of the model catalog. The caller must not modify it.
	GetCatalogURL() *url.URL
}

// Authenticator adds credentials to requests.
type Authenticator interface {
	// Authenticate adds the credentials for key to request. It is called when the URL, headers and body of request are final,
	// so it can sign them. key is api.Call.Key, and may be empty.
	Authenticate(request *http.Request, key string) *api.Failure
}

// Framer splits the body of a streamed response into events.
type Framer interface {
	// OpenStream returns the events of body. It takes ownership of body, which events.Close closes. If the server ignored the
	// request to stream, document is not nil, and the caller reads the body from it instead of from events.
	OpenStream(body io.ReadCloser) (events EventSource, document io.Reader)
}

// ErrorClassifier maps a provider's error response to a failure.
type ErrorClassifier interface {
	// Classify returns the failure for response, which is never nil.
	Classify(response *classify.ErrorResponse) *api.Failure
}

// CatalogReader reads a provider's model catalog.
type CatalogReader interface {
	// ReadCatalog returns the catalog's models, with the contract of api.ModelLister.ListModels.
	ReadCatalog(ctx context.Context, client *Client, key string, requestedIDs []string) ([]api.Model, *api.Failure)
}

// Event is a stream event that has data.
type Event struct {
	// Data is valid until the next event is read.
	Data    []byte
	IsError bool
	// Unterminated means that the stream ended inside the event, so Data may be partial.
	Unterminated bool
}

// ErrWouldBlock is returned by EventSource.Next if block is false and no complete event is buffered.
var ErrWouldBlock = errors.New("no complete event is buffered")

// EventSource yields the events of one streamed response. It is not safe for concurrent use.
type EventSource interface {
	// Next returns the next event. It reads from the network only if block is true.
	Next(block bool) (Event, error)
	// Drain reads the rest of the body after a complete response, so that the connection can be reused.
	Drain()
	Close()
}
