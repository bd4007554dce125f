package httpserver

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestRoutes_RouteWithoutAccessRuleIsRejected(t *testing.T) {
	routes := NewRoutes(Options{Log: testkit.NewLogger(t)})
	routes.Engine.GET("/unprotected", func(*gin.Context) {})
	if _, err := routes.Start("127.0.0.1:0"); !strings.Contains(fmt.Sprint(err), "GET /unprotected has no access rule") {
		t.Errorf("Start returned %v, expected an error that names the route", err)
	}
	defer func() {
		if recover() == nil {
			t.Error("Handle accepted the zero Rule")
		}
	}()
	routes.Handle(http.MethodGet, "/zero", access.Rule{}, nil)
}

func TestRoutes_CommonRoutesMatchOpenAPIDocument(t *testing.T) {
	routes := NewRoutes(Options{Name: "test", Log: testkit.NewLogger(t), Sessions: true, Ready: func() bool { return false }})
	server := must(routes.Start("127.0.0.1:0"))
	defer server.Close()
	document := must(routes.GenerateOpenAPI())
	testkit.CheckOpenAPI(t, document, routes.Engine)

	validator := testkit.NewResponseValidator(t, document)
	client := http.Client{Transport: validator.WrapTransport(&http.Transport{DisableKeepAlives: true})}
	for _, route := range routes.Engine.Routes() {
		request := must(http.NewRequestWithContext(t.Context(), route.Method, server.URL+route.Path, nil))
		must(client.Do(request)).Body.Close()
	}
}

func TestReadBody_ReturnsCompleteBodyAtEverySize(t *testing.T) {
	server := startEchoServer(t, Settings{})
	data := make([]byte, maxEchoBytes+1)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	for _, size := range []int{0, 1, maxEchoBytes / 512, chunkBytes, chunkBytes + 1, maxEchoBytes / bufferGrowthFactor, 3<<20 + 7, maxEchoBytes} {
		// MultiReader hides the length, which makes the client use chunked encoding.
		for _, body := range []io.Reader{bytes.NewReader(data[:size]), io.MultiReader(bytes.NewReader(data[:size]))} {
			status, echo := server.postBody("/echo", body)
			if status != http.StatusOK || !bytes.Equal(echo, data[:size]) {
				t.Errorf("%d bytes in a %T: status %d, %d bytes echoed", size, body, status, len(echo))
			}
		}
	}

	chunkedStatus, _ := server.postBody("/echo", io.MultiReader(bytes.NewReader(data)))
	declaredStatus := readStatus(server.startRequest("POST /echo", maxEchoBytes+1, 0))
	if chunkedStatus != http.StatusRequestEntityTooLarge || declaredStatus != http.StatusRequestEntityTooLarge {
		t.Errorf("oversized bodies: statuses %d and %d, expected 413", chunkedStatus, declaredStatus)
	}

	truncated := server.startRequest("POST /echo", 1<<20, 1000)
	must(0, truncated.(*net.TCPConn).CloseWrite())
	if status := readStatus(truncated); status != http.StatusBadRequest {
		t.Errorf("truncated body: status %d, expected 400", status)
	}
}

func TestReadBody_AllocatesAsBytesArriveWithinUploadLimit(t *testing.T) {
	limits := DefaultSettings.Limits
	limits.UploadMiB = 3
	server := startEchoServer(t, Settings{Limits: limits})
	server.startRequest("POST /echo", maxEchoBytes, 0)
	uploadBytes := &(<-server.listeners).uploadBytes
	testkit.WaitUntil(t, "the unsent body has a buffer", func() bool { return uploadBytes.Load() > 0 })
	if allocated := uploadBytes.Load(); allocated > initialBufferBytes {
		t.Errorf("an unsent body allocated %d bytes, expected at most %d", allocated, initialBufferBytes)
	}

	partialUpload := server.startRequest("POST /echo", 2<<20, 1<<20)
	testkit.WaitUntil(t, "the partial body has a buffer", func() bool { return uploadBytes.Load() > 2<<20 })
	if status := readStatus(server.startRequest("POST /echo", 2<<20, 2<<20/bufferGrowthFactor)); status != http.StatusServiceUnavailable {
		t.Errorf("upload over the limit: status %d, expected 503", status)
	}
	partialUpload.Close()
	testkit.WaitUntil(t, "the buffers are released", func() bool { return uploadBytes.Load() <= initialBufferBytes })
}

func TestServer_StallTimeoutClosesSlowClientsButNotSlowHandlers(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for timeouts")
	}
	limits := DefaultSettings.Limits
	limits.StallTimeout = time.Second
	server := startEchoServer(t, Settings{Limits: limits})
	stalledUploads := []net.Conn{server.startRequest("POST /echo", 100, 1), server.startRequest("POST /echo", 1<<20, 200_000)}
	unreadBody := server.startRequest("GET /healthz", 100, 1)
	server.startRequest("GET /endless", 0, 0)
	var slowHandlers []net.Conn
	for _, size := range []int{0, 100, 1 << 20} {
		slowHandlers = append(slowHandlers, server.startRequest("POST /echo?wait=2s", size, size))
	}

	for _, conn := range slowHandlers {
		if status := readStatus(conn); status != http.StatusOK {
			t.Errorf("slow handler: status %d, expected 200", status)
		}
	}
	for _, conn := range stalledUploads {
		if status := readStatus(conn); status != http.StatusRequestTimeout {
			t.Errorf("stalled upload: status %d, expected 408", status)
		}
	}
	must(io.ReadAll(unreadBody))
	<-server.streamEnded
}

func TestServer_Returns503OverConnectionLimitExceptForProbes(t *testing.T) {
	limits := DefaultSettings.Limits
	limits.Connections = 2
	server := startEchoServer(t, Settings{Limits: limits})
	first := server.startRequest("POST /echo", 0, 0)
	actual := []int{
		readStatus(first),
		readStatus(server.startRequest("POST /echo", 0, 0)),
		readStatus(server.startRequest("POST /echo", 9, 0)),
		readStatus(server.startRequest("GET /healthz", 0, 0)),
	}
	if expected := []int{200, 200, 503, 200}; !slices.Equal(actual, expected) {
		t.Errorf("statuses = %v, expected %v", actual, expected)
	}
	first.Close()
	testkit.WaitUntil(t, "a new connection is admitted", func() bool {
		return readStatus(server.startRequest("POST /echo", 0, 0)) == http.StatusOK
	})
}

func TestServer_CloseAbortsRequestsAfterShutdownTimeout(t *testing.T) {
	server := startEchoServer(t, Settings{Shutdown: Shutdown{Timeout: 50 * time.Millisecond}})
	conn := server.startRequest("POST /echo?wait=1h", 0, 0)
	<-server.listeners
	must(0, server.Close())
	if response, _ := io.ReadAll(conn); len(response) > 0 {
		t.Errorf("received %q, expected no response", response)
	}
}

func BenchmarkAuthorizeRequest(b *testing.B) {
	path := filepath.Join(b.TempDir(), "tokens.json")
	secret := must(access.CreateToken(b.Context(), path, access.Token{Name: "shop", Tenant: access.DefaultTenant, Role: access.Application}))
	otherTokens := make([]access.Token, 10_000)
	for i := range otherTokens {
		access.GenerateSecret(&otherTokens[i])
	}
	routes := NewRoutes(Options{Settings: Settings{TokenFile: path}})
	routes.keyring = must(access.OpenKeyring(path, otherTokens))
	conn := new(connection)
	c := &gin.Context{Request: httptest.NewRequestWithContext(withConnection(b.Context(), conn), http.MethodPost, "/", nil)}
	c.Request.Header.Set("Authorization", "Bearer "+secret)
	b.ReportAllocs()
	for b.Loop() {
		must(0, routes.authorizeRequest(c, conn, &access.CallModels))
	}
}
