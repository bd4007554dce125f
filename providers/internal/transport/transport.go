// Package transport sends HTTP requests to providers, enforces size limits, and classifies network errors.
package transport

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// sharedTransport has no response timeout: the request's context provides it.
var sharedTransport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         dialPooledCopyConn,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	// Pings detect a dead HTTP/2 connection, which would otherwise hang every call that shares it.
	HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second},
	MaxIdleConnsPerHost:    8192,
	IdleConnTimeout:        50 * time.Second, // Load balancers commonly close idle connections after 60 s.
	MaxResponseHeaderBytes: 256 << 10,
	WriteBufferSize:        maxJoinedBodyBytes,
	DisableCompression:     true, // An upstream compressor would buffer a stream's chunks.
}

// New returns a round tripper that uses client, or the shared transport if client is nil.
// It follows no redirect, so that an API key reaches only its own provider.
func New(client *http.Client) http.RoundTripper {
	if client == nil {
		return sharedTransport
	}
	clone := *client
	clone.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return clientTransport{&clone}
}

// CloseIdleConnections closes the idle connections of the shared transport.
func CloseIdleConnections() { sharedTransport.CloseIdleConnections() }

// clientTransport sends through an http.Client, so that the client's timeout applies.
type clientTransport struct{ client *http.Client }

func (t clientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.client.Do(request)
}

func dialPooledCopyConn(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return pooledCopyConn{conn}, nil
}

// pooledCopyConn writes a large body through a pooled 128 KiB buffer. A plain TCP connection
// allocates a 32 KiB buffer for every body, and writes at most that much per system call.
type pooledCopyConn struct{ net.Conn }

type copyBuffer [128 << 10]byte

var copyBufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

func (c pooledCopyConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := copyBufferPool.Get().(*copyBuffer)
	defer copyBufferPool.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}
