package httpserver

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
)

func TestRoutes_CountsServerErrorsButNotClientErrors(t *testing.T) {
	var logOutput bytes.Buffer
	routes := NewRoutes(Options{
		Name:  "test",
		Log:   slog.New(slog.NewTextHandler(&logOutput, nil)),
		Ready: func() bool { return false },
	})
	for path, err := range map[string]error{
		"/internal": errors.New("internal error"),
		"/full":     NewError(http.StatusInsufficientStorage, "disk full"),
		"/invalid":  NewError(http.StatusBadRequest, "invalid request"),
	} {
		routes.Handle(http.MethodGet, path, access.Public, func(*gin.Context) error { return err })
	}
	routes.Handle(http.MethodGet, "/panic", access.Public, func(*gin.Context) error { panic("test panic") })
	server := must(routes.Start("127.0.0.1:0"))

	// On a reused connection, the client would retry the request that panics.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	var metrics string
	for _, path := range []string{"/internal", "/full", "/invalid", "/unknown", "/readyz", "/panic", "/metrics"} {
		if response, err := client.Get(server.URL + path); err == nil {
			metrics = string(must(io.ReadAll(response.Body)))
			response.Body.Close()
		}
	}
	must(0, server.Close())

	for _, expected := range []string{`{status="500"} 2`, `{status="503"} 0`, `{status="507"} 1`} {
		if !strings.Contains(metrics, "evalloop_http_failures_total"+expected+"\n") {
			t.Errorf("/metrics has no sample %s", expected)
		}
	}
	if strings.Contains(metrics, `status="40`) {
		t.Error("a 4xx response was counted as a failure")
	}
	_, stackTrace, found := strings.Cut(logOutput.String(), "request panicked: test panic")
	if !found || strings.Contains(stackTrace, "127.0.0.1") {
		t.Errorf("expected the panic in the log, without the caller's address:\n%s", &logOutput)
	}
}
