package bus_test

import (
	"bytes"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startServer(t *testing.T, listen string) *bus.Server {
	t.Helper()
	server, err := bus.StartServer(bus.ServerOptions{Listen: listen, StoreDir: t.TempDir(), Log: testkit.NewLogger(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func TestStartServer_ServesJetStreamInProcessWithoutListener(t *testing.T) {
	server := startServer(t, "")
	conn, err := server.Connect("test", testkit.NewLogger(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err == nil {
		_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "s"})
	}
	if err != nil || server.URL != "" {
		t.Errorf("URL = %q and error = %v, expected no URL and no error", server.URL, err)
	}
}

func TestStartServer_RejectsBusyOrNonLoopbackAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for listen, expected := range map[string]string{listener.Addr().String(): "address already in use", ":0": "not a loopback address"} {
		_, err := bus.StartServer(bus.ServerOptions{Listen: listen, StoreDir: t.TempDir(), Log: testkit.NewLogger(t)})
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Listen %q: error = %v, expected it to contain %q", listen, err, expected)
		}
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) containsText(text string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Contains(b.text.String(), text)
}

func TestConnect_RetriesUntilServerStartsWithoutLoggingPassword(t *testing.T) {
	first := startServer(t, "127.0.0.1:0")
	address := strings.TrimPrefix(first.URL, "nats://")
	first.Close()

	var logged syncBuffer
	log := slog.New(slog.NewTextHandler(&logged, nil))
	conn, err := bus.Connect("nats://user:SECRET@"+address, "test", log)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	testkit.WaitUntil(t, "the outage is logged", func() bool { return logged.containsText("NATS is unreachable") })
	startServer(t, address)
	testkit.WaitUntil(t, "the client connects", func() bool { return conn.IsConnected() && logged.containsText("connected to NATS") })
	if logged.containsText("SECRET") {
		t.Error("the password was logged")
	}
	if _, err := bus.Connect("nats://user:SECRET%zz@"+address, "test", log); err == nil || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("error for a malformed URL = %v, expected an error without the password", err)
	}
}
