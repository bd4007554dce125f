package providers_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

func TestSharedTransport_DoesNotFollowRedirect(t *testing.T) {
	server, provider := startSimulatedProvider(t, compatibleType, simulator.Behaviour{})
	assertRedirectIsNotFollowed(t, server, provider, newCall(t, plainRequest))
}

func TestSend_ConnectionErrorIsNotBilled(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	plaintext := startSimulator(t)
	stopped := startSimulator(t)
	stopped.Close()

	for baseURL, expected := range map[string]string{
		stopped.URL:   "could not connect",
		untrusted.URL: "certificate",
		strings.Replace(plaintext.URL, "http", "https", 1): "TLS handshake",
	} {
		result := runAttempt(t.Context(), t, newProvider(t, compatibleType, baseURL, nil), newCall(t, plainRequest))
		if result.getKind() != providers.KindUnavailable || result.Failure.Billed || !strings.Contains(result.Failure.Message, expected) {
			t.Errorf("failure = %#v, expected an unbilled failure of kind unavailable with %q", result.Failure, expected)
		}
	}
}

func TestStream_EndsAtTerminatorWhileBodyStaysOpen(t *testing.T) {
	baseURL := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, textEvent+doneEvent)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	result := runAttempt(t.Context(), t, newProvider(t, compatibleType, baseURL, nil), newCall(t, streamRequest))
	if result.Failure != nil || result.joinBatches() != textEvent+doneEvent {
		t.Errorf("result = %+v, expected the text event and the terminator", result)
	}
}

func TestSend_ConcurrentCallsShareRequestAndReuseConnections(t *testing.T) {
	const workerCount, callsPerWorker = 16, 20
	const totalCalls = workerCount * callsPerWorker
	server, provider := startSimulatedProvider(t, compatibleType, simulator.Behaviour{Chunks: 2, ChunkInterval: time.Microsecond})
	var connectionCount atomic.Int64
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(string, string) { connectionCount.Add(1) }})
	call := newCall(t, streamRequest)

	var workers sync.WaitGroup
	for range workerCount {
		workers.Go(func() {
			for range callsPerWorker {
				result := runAttempt(ctx, t, provider, call)
				if result.Failure != nil || strings.Count(result.joinBatches(), "data: ") != 5 {
					t.Errorf("result = %+v, expected 5 events", result)
				}
			}
		})
	}
	workers.Wait()

	if server.CallCount("m") != totalCalls || connectionCount.Load() > totalCalls/4 {
		t.Errorf("%d calls used %d connections, expected %d calls and at most %d connections",
			server.CallCount("m"), connectionCount.Load(), totalCalls, totalCalls/4)
	}
}

// infiniteReader repeats text and never returns io.EOF.
type infiniteReader struct {
	text   string
	offset int
}

func (r *infiniteReader) Read(buffer []byte) (int, error) {
	n := copy(buffer, r.text[r.offset:])
	r.offset = (r.offset + n) % len(r.text)
	return n, nil
}

func TestSend_RejectsResponseOverSizeLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("reads over 300 MiB")
	}
	filler := strings.Repeat("x", 8000)
	for name, test := range map[string]struct{ request, prefix, repeated, expected string }{
		"plain body":         {plainRequest, `{"a":"`, filler, "32 MiB"},
		"line":               {streamRequest, textEvent + "data: ", filler, "16 MiB"},
		"event":              {streamRequest, textEvent, "data: " + filler + "\n", "16 MiB"},
		"before first token": {streamRequest, "", buildChunkEvent(`{"x":"`+filler+`"}`, "null"), "16 MiB"},
		"whole stream":       {streamRequest, textEvent, ":" + filler + "\n\n", "256 MiB"},
	} {
		provider := newReplayProvider(t, compatibleType, func() io.Reader {
			return io.MultiReader(strings.NewReader(test.prefix), &infiniteReader{text: test.repeated})
		})
		result := runAttempt(t.Context(), t, provider, newCall(t, test.request))
		if result.getKind() != providers.KindBadOutput || !strings.Contains(result.Failure.Message, test.expected) {
			t.Errorf("%s: failure = %v, expected kind bad_output with the limit %s", name, result.Failure, test.expected)
		}
	}
}
