package httpserver

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/internal/access"
)

// chunkBytes is how much a client must send or receive within Limits.StallTimeout.
const chunkBytes = 128 << 10

// connection carries one request at a time, because the server speaks only HTTP/1.
type connection struct {
	net.Conn
	listener *trackingListener
	// overLimit is set if the connection was accepted beyond Limits.Connections.
	overLimit bool
	// token belongs to the request in flight, and is nil between requests.
	token atomic.Pointer[access.Token]
	// writeSequence is incremented before and after each write, so it is odd during a write.
	writeSequence atomic.Uint64
	// writeBuffer, if set by bufferWrites, receives all writes. Without TLS, only the request's goroutine writes.
	writeBuffer *bytes.Buffer

	// writeSequence has been observedSequence since observedAt. Only measureWriteStall uses the two.
	observedSequence uint64
	observedAt       time.Time
}

func (c *connection) Write(data []byte) (written int, err error) {
	if c.writeBuffer != nil {
		return c.writeBuffer.Write(data)
	}
	for written < len(data) && err == nil {
		var n int
		c.writeSequence.Add(1)
		n, err = c.Conn.Write(data[written:min(len(data), written+chunkBytes)])
		c.writeSequence.Add(1)
		written += n
	}
	return written, err
}

// measureWriteStall returns how long the current write has been observed to block, or 0 if there is none.
func (c *connection) measureWriteStall(now time.Time) time.Duration {
	sequence := c.writeSequence.Load()
	if sequence != c.observedSequence {
		c.observedSequence = sequence
		c.observedAt = now
	}
	if sequence%2 == 0 {
		return 0
	}
	return now.Sub(c.observedAt)
}

// closeWithReason closes the connection, records reason in the disconnect metric, and cancels the context of the request
// in flight.
func (c *connection) closeWithReason(reason string) {
	c.recordDisconnect(reason)
	_ = c.Close() // It fails only if the connection is already closed.
}

func (c *connection) recordDisconnect(reason string) {
	c.listener.disconnects.WithLabelValues(reason).Inc()
}

func (c *connection) Close() error {
	c.listener.removeConnection(c)
	return c.Conn.Close()
}

// CloseWrite half-closes the connection, which lets net/http deliver an error response to a client that is still sending.
func (c *connection) CloseWrite() error {
	return c.Conn.(*net.TCPConn).CloseWrite()
}

// RemoteAddr returns a placeholder instead of the peer's address, which keeps callers' addresses out of net/http's log
// lines.
func (c *connection) RemoteAddr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero}
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	if tlsConn, isTLS := conn.(interface{ NetConn() net.Conn }); isTLS {
		conn = tlsConn.NetConn()
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

// getConnection returns the connection that is stored in ctx. It panics unless ctx belongs to a request that a Server
// accepted.
func getConnection(ctx context.Context) *connection {
	return ctx.Value(connectionKey{}).(*connection)
}
