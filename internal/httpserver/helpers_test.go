package httpserver

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const maxEchoBytes = 16 << 20

type echoServer struct {
	*Server
	t *testing.T
	// listeners receives the server's listener when a request to /echo arrives.
	listeners chan *trackingListener
	// streamEnded is closed when a write of /endless fails.
	streamEnded chan struct{}
}

func startEchoServer(t *testing.T, settings Settings) *echoServer {
	s := &echoServer{t: t, listeners: make(chan *trackingListener, 1), streamEnded: make(chan struct{})}
	routes := NewRoutes(Options{Name: "echo", Log: testkit.NewLogger(t), Settings: settings})
	routes.Handle(http.MethodPost, "/echo", access.Authenticated, s.handleEcho)
	routes.Handle(http.MethodGet, "/endless", access.Authenticated, s.handleEndlessStream)
	s.Server = must(routes.Start("127.0.0.1:0"))
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		must(0, s.Close())
	})
	return s
}

// handleEcho reads the body, sleeps for the duration in the wait parameter, and sends the body back.
func (s *echoServer) handleEcho(c *gin.Context) error {
	select {
	case s.listeners <- getConnection(c.Request.Context()).listener:
	default:
	}
	body, err := ReadBody(c, maxEchoBytes)
	if err != nil {
		return err
	}
	select {
	case <-time.After(must(time.ParseDuration(c.DefaultQuery("wait", "0s")))):
		c.Data(http.StatusOK, "text/plain", body)
	case <-c.Request.Context().Done():
	}
	return c.Request.Context().Err()
}

func (s *echoServer) handleEndlessStream(c *gin.Context) (err error) {
	defer close(s.streamEnded)
	chunk := make([]byte, 1<<16)
	for err == nil {
		_, err = c.Writer.Write(chunk)
	}
	return nil
}

// startRequest sends the headers and sentBytes of the body, and leaves the connection open.
func (s *echoServer) startRequest(methodAndPath string, contentLength, sentBytes int) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))
	s.t.Cleanup(func() { conn.Close() })
	const format = "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
	must(fmt.Fprintf(conn, format, methodAndPath, contentLength, make([]byte, sentBytes)))
	return conn
}

func (s *echoServer) postBody(path string, body io.Reader) (status int, responseBody []byte) {
	response := must(http.Post(s.URL+path, "text/plain", body))
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

func readStatus(conn net.Conn) int {
	response := must(http.ReadResponse(bufio.NewReader(conn), nil))
	defer response.Body.Close()
	return response.StatusCode
}
