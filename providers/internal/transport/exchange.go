package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/evalloop/evalloop/providers/internal/api"
)

// SendRequest returns a response of any status, or the failure that prevented one.
func SendRequest(roundTripper http.RoundTripper, request *http.Request) (*http.Response, *api.Failure) {
	ctx := request.Context()
	if ctx.Err() != nil {
		return nil, newAbortedFailure()
	}
	response, err := roundTripper.RoundTrip(request)
	if err != nil {
		return nil, classifySendError(ctx, err)
	}
	return response, nil
}

// ReadBody reads all of body, and fails if it exceeds maxBytes. contentLength is negative if unknown.
func ReadBody(ctx context.Context, body io.Reader, contentLength, maxBytes int64) ([]byte, *api.Failure) {
	if contentLength > maxBytes {
		return nil, ClassifyReadError(ctx, &http.MaxBytesError{Limit: maxBytes})
	}
	buffer := bytes.NewBuffer(make([]byte, 0, max(contentLength, bytes.MinRead)+bytes.MinRead))
	if _, err := buffer.ReadFrom(http.MaxBytesReader(nil, io.NopCloser(body), maxBytes)); err != nil {
		return nil, ClassifyReadError(ctx, err)
	}
	return buffer.Bytes(), nil
}

func newAbortedFailure() *api.Failure {
	return &api.Failure{Kind: api.KindAborted, Message: "the request was cancelled before the response was complete"}
}

// classifySendError classifies the error of a request that got no response. The failure is Billed
// unless the error shows that the request was never sent.
func classifySendError(ctx context.Context, err error) *api.Failure {
	var (
		dnsError          *net.DNSError
		opError           *net.OpError
		certificateError  *tls.CertificateVerificationError
		recordHeaderError tls.RecordHeaderError
	)
	failure := &api.Failure{Kind: api.KindUnavailable}
	switch {
	case ctx.Err() != nil:
		failure = newAbortedFailure()
		failure.Billed = true
	case errors.As(err, &dnsError):
		failure.Message = "DNS lookup failed for the host in the provider's baseUrl; check baseUrl and the DNS configuration"
	case errors.As(err, &opError) && (opError.Op == "dial" || opError.Op == "proxyconnect"):
		failure.Message = "could not connect to the provider (TCP dial failed); check the host and port in baseUrl, and any HTTP proxy"
	case errors.As(err, &certificateError):
		failure.Message = "TLS certificate verification failed for the host in the provider's baseUrl"
	case errors.As(err, &recordHeaderError) || errors.Is(err, http.ErrSchemeMismatch):
		failure.Message = "the provider did not complete a TLS handshake; check whether its baseUrl should start with http://"
	case errors.Is(err, context.DeadlineExceeded):
		failure.Kind = api.KindTimeout
		failure.Message = "the HTTP client timed out before the provider responded"
		failure.Billed = true
	default:
		failure.Message = "the connection was closed before the provider responded"
		failure.Billed = true
	}
	return failure
}

// ClassifyReadError classifies an error that occurred while reading the body of a 200 response.
func ClassifyReadError(ctx context.Context, err error) *api.Failure {
	failure := &api.Failure{Kind: api.KindUnavailable, Message: "the provider's response body was truncated by a read error or EOF"}
	if ctx.Err() != nil {
		failure = newAbortedFailure()
	} else if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return api.NewBadOutput(fmt.Sprintf("the provider's response exceeded the size limit of %d MiB", tooLarge.Limit>>20))
	}
	failure.Status = http.StatusOK
	failure.Billed = true
	return failure
}
