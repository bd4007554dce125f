// Package simulator is a simulated provider on loopback, for the demo, the benchmarks and the tests.
// It serves OpenAI's, Anthropic's and Gemini's formats at one base URL. It runs no model.
package simulator

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Server is a running simulator. It is safe for concurrent use.
type Server struct {
	// URL is the base URL, which ends in /v1.
	URL string

	httpServer *http.Server
	// active counts the listener and the open connections.
	active      sync.WaitGroup
	isRecording atomic.Bool

	catalogRequestCount atomic.Int64
	catalogOverride     atomic.Pointer[fixedResponse]

	mu               sync.RWMutex // It guards the fields below.
	models           map[string]*model
	defaultBehaviour *Behaviour
	requests         []Request
}

// model is the state of an id that has been configured or called.
type model struct {
	callCount, cancelCount atomic.Int64
	// script is nil while the model does not exist.
	script atomic.Pointer[script]
	// isListed is set by SetModel, and guarded by Server.mu.
	isListed bool
}

// Request is a recorded chat or embeddings request.
type Request struct {
	Model string
	// URL is the path and query.
	URL    string
	Header http.Header
	Body   []byte
}

// Start listens on a free port of 127.0.0.1.
func Start() (*Server, error) { return StartOnPort(0) }

// StartOnPort listens on the given port of 127.0.0.1.
func StartOnPort(port int) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, fmt.Errorf("starting the simulated provider: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String() + "/v1", models: map[string]*model{}}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.newChatHandler(openAIFormat, parseBodyParams))
	mux.HandleFunc("POST /v1/messages", s.newChatHandler(anthropicFormat, parseBodyParams))
	mux.HandleFunc("POST /v1/models/{modelAndMethod}", s.newChatHandler(geminiFormat, parseURLParams))
	// Some clients hard-code Google's API version.
	mux.HandleFunc("POST /v1beta/models/{modelAndMethod}", s.newChatHandler(geminiFormat, parseURLParams))
	mux.HandleFunc("POST /v1/embeddings", s.handleEmbeddings)
	mux.HandleFunc("GET /v1/models", s.handleListModels)
	// The Anthropic adapter looks up each id that the catalog omits.
	mux.HandleFunc("GET /v1/models/{alias}", http.NotFound)

	s.httpServer = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ConnState: s.trackConnection}
	s.active.Go(func() { _ = s.httpServer.Serve(listener) }) // Serve returns when Close is called.
	return s, nil
}

func (s *Server) trackConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.active.Add(1)
	case http.StateClosed:
		s.active.Done()
	}
}

// Close closes every connection, including hanging ones, and waits for their handlers.
func (s *Server) Close() {
	s.httpServer.Close()
	s.active.Wait()
}

// SetModel adds a model, or changes its behaviour from its next call.
func (s *Server) SetModel(id string, behaviour Behaviour) {
	m := s.getOrCreateModel(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	m.isListed = true
	m.script.Store(newScript(id, behaviour))
}

// RemoveModel removes a model from the catalog. Calls to it then get a 404.
func (s *Server) RemoveModel(id string) {
	m := s.getOrCreateModel(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	m.isListed = false
	m.script.Store(nil)
}

// SetDefault sets the behaviour of every model that SetModel has not added. Without it, they get a 404.
func (s *Server) SetDefault(behaviour Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.defaultBehaviour = &behaviour
	for id, m := range s.models {
		if !m.isListed {
			m.script.Store(newScript(id, behaviour))
		}
	}
}

// CallCount returns the number of requests for a model, whether or not the model exists.
func (s *Server) CallCount(id string) int { return int(s.getOrCreateModel(id).callCount.Load()) }

// CancelCount returns the number of calls to a model that the client cancelled during a delay.
func (s *Server) CancelCount(id string) int { return int(s.getOrCreateModel(id).cancelCount.Load()) }

// StartRecording records every later request, for Requests.
func (s *Server) StartRecording() { s.isRecording.Store(true) }

// Requests returns the recorded requests, oldest first.
func (s *Server) Requests() []Request {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.requests)
}

func (s *Server) recordRequest(request Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
}

func (s *Server) getOrCreateModel(id string) *model {
	s.mu.RLock()
	m := s.models[id]
	s.mu.RUnlock()
	if m != nil {
		return m
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	m = s.models[id]
	if m == nil {
		m = new(model)
		if s.defaultBehaviour != nil {
			m.script.Store(newScript(id, *s.defaultBehaviour))
		}
		s.models[id] = m
	}
	return m
}
