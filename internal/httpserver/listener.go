package httpserver

import (
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/evalloop/evalloop/internal/access"
)

// maxOverLimitConnections are accepted beyond Limits.Connections, so that their clients get a 503 with the reason.
const maxOverLimitConnections = 256

// trackingListener limits the number of connections, and closes those that stall or whose token is revoked.
// One periodic scan checks all connections, so that a request needs no timer or context of its own.
type trackingListener struct {
	net.Listener
	limits      Limits
	disconnects *prometheus.CounterVec
	// uploadBytes is the buffer memory of the large request bodies that are still arriving.
	uploadBytes atomic.Int64

	// mu guards connections and admittedCount.
	mu          sync.Mutex
	connections map[*connection]struct{}
	// admittedCount is the number of connections that are not overLimit.
	admittedCount int
}

func newTrackingListener(listener net.Listener, limits Limits, disconnects *prometheus.CounterVec) *trackingListener {
	return &trackingListener{Listener: listener, limits: limits, disconnects: disconnects, connections: map[*connection]struct{}{}}
}

func (l *trackingListener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		conn := &connection{Conn: accepted, listener: l}
		overLimitCount := l.addConnection(conn)
		if !conn.overLimit || overLimitCount <= maxOverLimitConnections {
			return conn, nil
		}
		conn.closeWithReason(reasonTooManyConnections)
	}
}

// addConnection tracks conn and sets conn.overLimit.
func (l *trackingListener) addConnection(conn *connection) (overLimitCount int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	conn.overLimit = l.admittedCount >= l.limits.Connections
	if !conn.overLimit {
		l.admittedCount++
	}
	l.connections[conn] = struct{}{}
	return len(l.connections) - l.admittedCount
}

// removeConnection stops tracking conn. It is idempotent, since both net/http and reapConnections may close conn.
func (l *trackingListener) removeConnection(conn *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, isTracked := l.connections[conn]; isTracked && !conn.overLimit {
		l.admittedCount--
	}
	delete(l.connections, conn)
}

// reapConnections closes stalled connections and those with a revoked token. keyring is nil if tokens are disabled.
func (l *trackingListener) reapConnections(keyring *access.Keyring, now time.Time) {
	l.mu.Lock()
	connections := slices.Collect(maps.Keys(l.connections))
	l.mu.Unlock()

	for _, conn := range connections {
		if stall := conn.measureWriteStall(now); stall > 0 && stall >= l.limits.StallTimeout {
			conn.closeWithReason(reasonSlowReader)
		}
		if token := conn.token.Load(); keyring != nil && token != nil && !keyring.IsCurrent(token) {
			conn.closeWithReason(reasonTokenRevoked)
		}
	}
}
