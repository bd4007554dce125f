package httpserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/periodic"
)

const (
	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 128 << 10
	idleTimeout    = 2 * time.Minute
	// reapInterval bounds how long a revoked token keeps working.
	reapInterval = time.Second
)

// Server is a listening service.
type Server struct {
	// URL has the assigned port if the configured port was 0.
	URL string

	close func() error
}

// Start serves the routes on address until Close is called.
func (r *Routes) Start(address string) (server *Server, err error) {
	for _, route := range r.Engine.Routes() {
		if !r.hasAccessRule[route.Method+" "+route.Path] {
			return nil, fmt.Errorf("%s %s has no access rule; add it with Routes.Handle", route.Method, route.Path)
		}
	}
	settings := r.options.Settings
	if settings.TokenFile != "" {
		r.keyring, err = access.OpenKeyring(settings.TokenFile, settings.InternalTokens)
		if err != nil {
			return nil, err
		}
	}
	server, err = r.startServer(address, r.Engine)
	if err != nil {
		return nil, fmt.Errorf("%s.listen: %w", r.options.Name, err)
	}

	r.options.Log.Info("the "+r.options.Name+" is listening", "url", server.URL, "tokens", r.keyring != nil)
	if !IsLoopback(address) && !settings.Certificates.HasServerCertificate() {
		r.options.Log.Warn("listening on a non-loopback address without TLS; set tls.cert unless a proxy terminates TLS",
			"service", r.options.Name, "listen", address)
	}
	return server, nil
}

// Start serves a plain handler on a loopback address until Close is called.
func Start(address string, handler http.Handler) (*Server, error) {
	return NewRoutes(Options{Log: slog.Default()}).startServer(address, handler)
}

// Close stops listening and waits for the requests in flight. End long polls first.
func (s *Server) Close() error {
	return s.close()
}

func (r *Routes) startServer(address string, handler http.Handler) (*Server, error) {
	if err := ValidateListenAddress(address, r.keyring != nil); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	settings := r.options.Settings
	tracker := newTrackingListener(listener, cmp.Or(settings.Limits, DefaultSettings.Limits), r.disconnects)
	listener = tracker
	scheme := "http://"
	if settings.Certificates.HasServerCertificate() {
		listener = tls.NewListener(tracker, settings.Certificates.NewServerConfig())
		scheme = "https://"
	}
	server := &http.Server{
		Handler:           handler,
		ConnContext:       withConnection,
		ErrorLog:          log.New(errorLogWriter{log: r.options.Log, failures: r.failures}, "", 0),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: min(headerTimeout, tracker.limits.StallTimeout),
		IdleTimeout:       idleTimeout,
		// ReadTimeout ends with the request body, so it does not limit a long poll or a stream.
		ReadTimeout: tracker.limits.StallTimeout,
	}

	var serveErr error
	var goroutines sync.WaitGroup
	reaperCtx, stopReaper := context.WithCancel(context.Background())
	goroutines.Go(func() { serveErr = server.Serve(listener) })
	goroutines.Go(func() { r.runReaper(reaperCtx, tracker) })
	closeServer := func() error {
		r.drainRequests(server, cmp.Or(settings.Shutdown.Timeout, DefaultSettings.Shutdown.Timeout))
		stopReaper()
		goroutines.Wait()
		if errors.Is(serveErr, http.ErrServerClosed) {
			return nil
		}
		return serveErr
	}
	return &Server{URL: scheme + ResolveDialAddress(listener.Addr().String()), close: sync.OnceValue(closeServer)}, nil
}

func (r *Routes) drainRequests(server *http.Server, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		r.options.Log.Warn("aborting requests that exceeded shutdown.timeout", "service", r.options.Name, "timeout", timeout)
		_ = server.Close() // Shutdown has closed the listener, so there is no error to report.
	}
}

func (r *Routes) runReaper(ctx context.Context, listener *trackingListener) {
	periodic.Run(ctx, periodic.Job{
		Schedule: periodic.Every(reapInterval),
		Run: func(context.Context) {
			r.reloadTokens()
			listener.reapConnections(r.keyring, time.Now())
		},
	})
}

// errorLogWriter forwards net/http's log lines without callers' addresses. It counts
// panics, and drops failed TLS handshakes, which any client can cause.
type errorLogWriter struct {
	log      *slog.Logger
	failures failureCounter
}

func (w errorLogWriter) Write(line []byte) (int, error) {
	message := strings.TrimSpace(string(line))
	if details, isPanic := strings.CutPrefix(message, "http: panic serving "); isPanic {
		_, cause, _ := strings.Cut(details, ": ")
		w.failures.recordFailure(http.StatusInternalServerError)
		w.log.Error("request panicked: " + cause)
	} else if !strings.HasPrefix(message, "http: TLS handshake error") {
		w.log.Error(message)
	}
	return len(line), nil
}
