package faults

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

// httpClient has its own connection pool, which another test's cleanup cannot close.
var httpClient = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

// httpResult is a complete response. After a transport error, status is 0 and body is the error message.
type httpResult struct {
	status int
	header http.Header
	body   string
}

func readResponse(response *http.Response, err error) httpResult {
	if err != nil {
		return httpResult{body: err.Error()}
	}
	defer response.Body.Close()

	body, err := io.ReadAll(response.Body)
	if err != nil {
		return httpResult{body: err.Error()}
	}
	return httpResult{status: response.StatusCode, header: response.Header, body: string(body)}
}

func sendGet(url string) httpResult { return readResponse(httpClient.Get(url)) }

func postJSON(url, body string) httpResult {
	return readResponse(httpClient.Post(url, "application/json", strings.NewReader(body)))
}

// sendChat sends a chat request with the given additional JSON members.
func sendChat(router *fleet.Process, members string) httpResult {
	body := `{"max_tokens": 1000, "messages": [{"role": "user", "content": "Hello"}], ` + members + `}`
	return postJSON(router.URL+"/v1/chat/completions", body)
}

func newRegistryClient(registry *fleet.Process) *client.Registry {
	return client.NewRegistry(registry.URL, client.WithHTTPClient(httpClient))
}

// metricsText is the response of /metrics, in the Prometheus text format.
type metricsText string

func scrapeMetrics(process *fleet.Process) metricsText {
	return metricsText(sendGet(process.URL + "/metrics").body)
}

func (m metricsText) parseValue(t testing.TB, series string) float64 {
	t.Helper()
	_, rest, _ := strings.Cut(string(m), "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatalf("series %s is missing from /metrics: %.300s", series, m)
	}
	return value
}
