// Package web sends a run's HTTP requests.
package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

var sharedClient = newClient(nil)

// GetClient returns a client that verifies servers with tlsConfig, or the shared client if tlsConfig is nil. The
// client keeps an idle connection for each concurrent trial. It follows no redirect, so that credentials reach only the
// URL that the operator configured.
func GetClient(tlsConfig *tls.Config) *http.Client {
	if tlsConfig == nil {
		return sharedClient
	}
	return newClient(tlsConfig)
}

func newClient(tlsConfig *tls.Config) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = tlsConfig
	transport.MaxIdleConns = 1024
	transport.MaxIdleConnsPerHost = 256
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Request is an HTTP request with a buffered body.
type Request struct {
	Method string
	URL    string
	Header map[string]string
	// Body is sent as application/json unless Header sets Content-Type. It is nil for a request without a body.
	Body []byte
	// MaxResponseBytes limits the response body.
	MaxResponseBytes int64
}

// Response is a fully read HTTP response of any status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Send sends request. If the body cannot be read or is too large, the Response still has its Status and Header.
// The error omits the URL, which may contain a secret.
func Send(ctx context.Context, request Request) (Response, error) {
	response, err := roundTrip(ctx, request)
	if urlErr, found := errors.AsType[*url.Error](err); found {
		err = urlErr.Err
	}
	return response, err
}

func roundTrip(ctx context.Context, request Request) (Response, error) {
	httpRequest, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body))
	if err != nil {
		return Response{}, err
	}
	if request.Body != nil {
		httpRequest.Header.Set("Content-Type", "application/json")
	}
	for name, value := range request.Header {
		httpRequest.Header.Set(name, value)
	}

	httpResponse, err := sharedClient.Do(httpRequest)
	if err != nil {
		return Response{}, err
	}
	defer httpResponse.Body.Close()

	body, err := io.ReadAll(io.LimitReader(httpResponse.Body, request.MaxResponseBytes+1))
	if int64(len(body)) > request.MaxResponseBytes {
		err = fmt.Errorf("response body exceeds the limit of %d MiB", request.MaxResponseBytes>>20)
	}
	return Response{Status: httpResponse.StatusCode, Header: httpResponse.Header, Body: body}, err
}

// ParseHost returns the host and port of an http or https URL, or "" if rawURL is not such a URL.
func ParseHost(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return ""
	}
	return parsed.Host
}
