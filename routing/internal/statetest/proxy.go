// Package statetest provides fault injection for tests of components that use a state.Store.
package statetest

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/routing/state"
)

type proxyMode int

const (
	modeForwarding proxyMode = iota
	modeFrozen
	modeDisconnected
)

// Proxy is a TCP proxy in front of a NATS server that can inject network faults.
type Proxy struct {
	t             testing.TB
	serverAddress string
	listener      net.Listener
	goroutines    sync.WaitGroup

	// mu guards mode and connections.
	mu          sync.Mutex
	modeChanged *sync.Cond
	mode        proxyMode
	connections []net.Conn
}

// NewProxy forwards connections to the NATS server at serverURL until the test ends.
func NewProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{t: t, serverAddress: strings.TrimPrefix(serverURL, "nats://"), listener: listener}
	p.modeChanged = sync.NewCond(&p.mu)
	p.goroutines.Go(p.acceptConnections)
	t.Cleanup(func() {
		listener.Close()
		p.Disconnect()
		p.goroutines.Wait()
	})
	return p
}

// OpenStore opens the store of routerName over a new connection through the proxy.
func (p *Proxy) OpenStore(routerName string) state.Store {
	p.t.Helper()
	conn, err := nats.Connect(p.listener.Addr().String(),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(10*time.Millisecond),
		nats.ReconnectJitter(0, 0),
	)
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(conn.Close)

	store, err := state.NewNATS(conn, routerName)
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(store.Close)
	return store
}

// Freeze keeps the connections open but stops forwarding, which simulates a suspended server process.
func (p *Proxy) Freeze() {
	p.setMode(modeFrozen)
}

// Disconnect closes all current connections, and each new one until Restore.
func (p *Proxy) Disconnect() {
	p.setMode(modeDisconnected)
}

// Restore resumes forwarding after Freeze or Disconnect.
func (p *Proxy) Restore() {
	p.setMode(modeForwarding)
}

func (p *Proxy) setMode(mode proxyMode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mode = mode
	if mode == modeDisconnected {
		for _, conn := range p.connections {
			conn.Close()
		}
		p.connections = nil
	}
	p.modeChanged.Broadcast()
}

func (p *Proxy) acceptConnections() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.forwardConnection(client)
	}
}

func (p *Proxy) forwardConnection(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mode == modeDisconnected {
		client.Close()
		return
	}
	server, err := net.Dial("tcp", p.serverAddress)
	if err != nil {
		client.Close()
		return
	}
	p.connections = append(p.connections, client, server)
	p.goroutines.Go(func() { p.copyBytes(server, client) })
	p.goroutines.Go(func() { p.copyBytes(client, server) })
}

func (p *Proxy) copyBytes(destination, source net.Conn) {
	defer destination.Close()
	// The copy ends when either connection is closed, so its error is expected.
	_, _ = io.Copy(freezableWriter{proxy: p, destination: destination}, source)
}

// freezableWriter blocks writes while the proxy is frozen.
type freezableWriter struct {
	proxy       *Proxy
	destination io.Writer
}

func (w freezableWriter) Write(data []byte) (int, error) {
	w.proxy.mu.Lock()
	for w.proxy.mode == modeFrozen {
		w.proxy.modeChanged.Wait()
	}
	w.proxy.mu.Unlock()
	return w.destination.Write(data)
}
