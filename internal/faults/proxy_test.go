package faults

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// partitionProxy is a TCP proxy that simulates a network partition: it holds back data without closing connections.
type partitionProxy struct {
	address       string
	isPartitioned atomic.Bool
}

func startPartitionProxy(t *testing.T, upstreamAddress string) *partitionProxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	proxy := &partitionProxy{address: listener.Addr().String()}
	t.Cleanup(func() {
		proxy.isPartitioned.Store(false)
		listener.Close()
	})
	go proxy.acceptConnections(listener, upstreamAddress)
	return proxy
}

func (p *partitionProxy) acceptConnections(listener net.Listener, upstreamAddress string) {
	for {
		downstream, err := listener.Accept()
		if err != nil {
			return
		}
		upstream, err := net.Dial("tcp", upstreamAddress)
		if err != nil {
			downstream.Close()
			continue
		}
		go p.forwardData(downstream, upstream)
		go p.forwardData(upstream, downstream)
	}
}

func (p *partitionProxy) forwardData(source, destination net.Conn) {
	defer destination.Close()
	_, _ = io.Copy(partitionWriter{proxy: p, destination: destination}, source) // The test may kill either peer.
}

// partitionWriter blocks while its proxy is partitioned.
type partitionWriter struct {
	proxy       *partitionProxy
	destination io.Writer
}

func (w partitionWriter) Write(data []byte) (int, error) {
	for w.proxy.isPartitioned.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	return w.destination.Write(data)
}
