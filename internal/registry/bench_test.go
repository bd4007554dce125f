package registry

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/registry/api/apitest"
	"github.com/evalloop/evalloop/scorecard"
)

// rawClient is a minimal HTTP client. The cost of net/http's client would hide the server's share of the time.
type rawClient struct {
	connection net.Conn
	reader     *bufio.Reader
}

func dialClients(b *testing.B, serverURL string, clientCount int) []rawClient {
	clients := make([]rawClient, clientCount)
	for i := range clients {
		connection, err := net.Dial("tcp", strings.TrimPrefix(serverURL, "http://"))
		requireNoError(b, err)
		b.Cleanup(func() { connection.Close() })
		clients[i] = rawClient{connection, bufio.NewReaderSize(connection, 32<<10)}
	}
	return clients
}

func (c rawClient) writeRequest(b *testing.B, path, etag string) {
	_, err := io.WriteString(c.connection, "GET "+path+" HTTP/1.1\r\nHost: localhost\r\nIf-None-Match: "+etag+"\r\n\r\n")
	if err != nil {
		b.Error(err)
	}
}

func (c rawClient) readResponse(b *testing.B, expectedStatus int) (etag string) {
	response, err := http.ReadResponse(c.reader, nil)
	if err == nil {
		err = response.Body.Close() // Close reads the rest of the body.
	}
	if err != nil || response.StatusCode != expectedStatus {
		b.Errorf("response %v, error %v; expected status %d", response, err, expectedStatus)
		return ""
	}
	return response.Header.Get("ETag")
}

// measureRequestRate sends a burst of requests on each of clients concurrently, and returns requests per second.
func measureRequestRate(b *testing.B, clients []rawClient, path, etag string, expectedStatus int) float64 {
	const requestsPerClient = 100
	start := time.Now()
	var group sync.WaitGroup
	for _, c := range clients {
		group.Go(func() {
			for range requestsPerClient {
				c.writeRequest(b, path, etag)
				c.readResponse(b, expectedStatus)
			}
		})
	}
	group.Wait()
	return float64(len(clients)*requestsPerClient) / time.Since(start).Seconds()
}

// buildSizedScorecard returns a scorecard of scoreCount scores, which all have the given value.
func buildSizedScorecard(source string, scoreCount, value int) string {
	scores := make([]string, scoreCount)
	for i := range scores {
		score := buildScore(fmt.Sprint("organisation/model-name-", i), "translate", float64(value))
		scores[i] = addMembers(score, `"language":"yo","slice":"en->yo"`)
	}
	return buildScorecard(source, scores...)
}

func computeMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// BenchmarkAgainstBareGin alternates bursts between the registry and a gin handler that sends the same bytes, and
// reports the median ratio of their request rates.
func BenchmarkAgainstBareGin(b *testing.B) {
	f := newFixture(b)
	f.pushScorecard(buildSizedScorecard("evaluator", 146, 1))
	f.pushScorecard(buildSizedScorecard(scorecard.LiveSource, 40, 1))
	const feedPath = "/feed?refs=evaluator%2Clodestone-live&wait=0s"
	for _, test := range []struct{ name, path, etag string }{
		{"unchanged poll", feedPath, f.getPath(feedPath).etag},
		{"146-score document", "/scorecards/evaluator", ""},
		{"changed feed", feedPath, ""},
	} {
		b.Run(test.name, func(b *testing.B) {
			expected := f.sendRequest("GET "+test.path, "", "If-None-Match", test.etag)
			route, _, _ := strings.Cut(test.path, "?")
			handler := apitest.NewStaticHandler(route, expected.status, expected.etag, []byte(expected.body))
			baseline, err := httpserver.Start("127.0.0.1:0", handler)
			requireNoError(b, err)
			b.Cleanup(func() { requireNoError(b, baseline.Close()) })

			const connectionCount = 16
			registryClients := dialClients(b, f.URL, connectionCount)
			baselineClients := dialClients(b, baseline.URL, connectionCount)
			var rates, ratios []float64
			for b.Loop() {
				registryRate := measureRequestRate(b, registryClients, test.path, test.etag, expected.status)
				baselineRate := measureRequestRate(b, baselineClients, test.path, test.etag, expected.status)
				rates = append(rates, registryRate)
				ratios = append(ratios, registryRate/baselineRate)
			}
			b.ReportMetric(computeMedian(rates), "requests/s")
			b.ReportMetric(computeMedian(ratios), "of-bare-gin")
		})
	}
}

// BenchmarkPostToWakeUp measures the time from pushing 146 scores until the last long poll has read them.
func BenchmarkPostToWakeUp(b *testing.B) {
	for _, pollCount := range []int{1, 1000} {
		b.Run(fmt.Sprint(pollCount, " polls"), func(b *testing.B) {
			f := newFixture(b)
			const path = "/feed?refs=evaluator&wait=5m"
			clients := dialClients(b, f.URL, pollCount)
			etag := f.getPath(path).etag
			var latenciesMs []float64
			for b.Loop() {
				for _, c := range clients {
					c.writeRequest(b, path, etag)
				}
				f.waitForPolls(pollCount)
				document := buildSizedScorecard("evaluator", 146, len(latenciesMs))

				start := time.Now()
				f.pushScorecard(document)
				for _, c := range clients {
					etag = c.readResponse(b, http.StatusOK)
				}
				latenciesMs = append(latenciesMs, time.Since(start).Seconds()*1000)
			}
			b.ReportMetric(computeMedian(latenciesMs), "median-ms")
			b.ReportMetric(slices.Max(latenciesMs), "worst-ms")
		})
	}
}

func BenchmarkLargeScorecard(b *testing.B) {
	const trialFormat = `,{"model":"organisation/model","task":"t","id":"case-%d","trial":%d,"verdict":"pass",` +
		`"scores":{"accuracy":1},"digest":"sha256:%064x"}`
	for _, caseCount := range []int{10_000, 100_000} {
		var cases strings.Builder
		for i := range caseCount * 5 {
			fmt.Fprintf(&cases, trialFormat, i/5, i%5+1, i/5)
		}
		b.Run(fmt.Sprint(caseCount, " cases of 5 trials"), func(b *testing.B) {
			f := newFixture(b)
			version := 0
			pushNextVersion := func() {
				version++
				f.pushScorecard(addMembers(newScorecard("s", version), `"cases":[`+cases.String()[1:]+`]`))
			}
			pushNextVersion()
			for name, sendRequest := range map[string]func(){
				"push": pushNextVersion,
				"read": func() { f.getPath("/scorecards/s?cases=true") },
				"diff": func() { f.getPath("/scorecards/diff?baseline=s@1&candidate=s") },
			} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						sendRequest()
					}
				})
			}
		})
	}
}
