package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	maxStoreBytes  = 4 << 30
	maxMemoryBytes = 256 << 20
)

// ServerOptions configures an embedded server.
type ServerOptions struct {
	// Listen is the TCP address. A non-loopback address requires a password, and port 0 selects a free port.
	// If Listen is empty, the server is reachable only through Server.Connect.
	Listen string
	// StoreDir holds JetStream's files. It is required.
	StoreDir string
	Security Security
	Log      *slog.Logger
}

// Server is an embedded NATS server with JetStream.
type Server struct {
	// URL has the actual port. It is empty for a server without a socket.
	URL string

	natsOptions *server.Options
	log         *slog.Logger
	lock        *flock.Flock
	// current is replaced after a failed write.
	current        atomic.Pointer[instance]
	stopSupervisor context.CancelFunc
	supervisor     sync.WaitGroup
}

// StartServer starts a server that acknowledges a message only once it is on disk.
// After a write error it shuts down, and restarts automatically once it can write again.
func StartServer(options ServerOptions) (*Server, error) {
	natsOptions, err := options.buildNATSOptions()
	if err != nil {
		return nil, err
	}
	lock, err := lockStore(options.StoreDir)
	if err != nil {
		return nil, err
	}
	s := &Server{natsOptions: natsOptions, log: cmp.Or(options.Log, slog.Default()), lock: lock}

	first, err := startInstance(natsOptions, s.log)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting NATS: %w", err), lock.Close())
	}
	s.current.Store(first)
	if address, isListening := first.Addr().(*net.TCPAddr); isListening {
		s.URL = BuildURL(address.String(), options.Security.Certificates)
		// A restarted instance must listen on the same port.
		natsOptions.Port = address.Port
	}

	ctx, stopSupervisor := context.WithCancel(context.Background())
	s.stopSupervisor = stopSupervisor
	s.supervisor.Go(func() { s.superviseInstance(ctx) })
	return s, nil
}

// lockStore creates dir and acquires an exclusive file lock in it. NATS allows two servers to share a directory, which corrupts
// the store.
func lockStore(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("the NATS store %s is in use by another collector, standalone router or `evalloop up`; "+
			"use a separate dataDir for each process", dir)
	}
	return lock, err
}

func (o ServerOptions) buildNATSOptions() (*server.Options, error) {
	if o.StoreDir == "" {
		return nil, errors.New("the embedded NATS server requires a StoreDir")
	}
	natsOptions := &server.Options{
		DontListen:         o.Listen == "",
		NoSigs:             true,
		JetStream:          true,
		StoreDir:           o.StoreDir,
		SyncAlways:         true,
		JetStreamMaxStore:  maxStoreBytes,
		JetStreamMaxMemory: maxMemoryBytes,
	}
	if natsOptions.DontListen {
		return natsOptions, nil
	}
	if err := o.Security.ValidateListenAddress(o.Listen); err != nil {
		return nil, fmt.Errorf("nats.listen: %w", err)
	}
	address, err := net.ResolveTCPAddr("tcp", o.Listen)
	if err != nil {
		return nil, fmt.Errorf("nats.listen: %w", err)
	}
	if address.IP != nil {
		natsOptions.Host = address.IP.String()
	}
	// NATS interprets port 0 as 4222.
	natsOptions.Port = cmp.Or(address.Port, server.RANDOM_PORT)
	natsOptions.Username, natsOptions.Password = o.Security.User, o.Security.Password
	natsOptions.TLSConfig = o.Security.Certificates.NewServerConfig()
	return natsOptions, nil
}

// Connect returns an in-process connection.
func (s *Server) Connect(name string, log *slog.Logger) (*nats.Conn, error) {
	return dialServer("nats://in-process", name, log, nats.InProcessServer(s), nats.UserInfo(s.natsOptions.Username, s.natsOptions.Password))
}

// InProcessConn implements nats.InProcessConnProvider, and connects to the current instance.
func (s *Server) InProcessConn() (net.Conn, error) { return s.current.Load().InProcessConn() }

// Close stops the server and waits until its files are closed.
func (s *Server) Close() {
	s.stopSupervisor()
	s.supervisor.Wait()
	s.current.Load().close()
	_ = s.lock.Close() // The lock is also released when the process exits.
}
