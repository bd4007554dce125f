package e2e

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/loop"
	"github.com/evalloop/evalloop/internal/simulator"
)

// secretMarker is the suffix of every sensitive value in this test, including the router's API key.
const secretMarker = "MARKER"

func TestPrivacy_NoSensitiveValueReachesErrorsEventsLogsOrDisk(t *testing.T) {
	sim := startSimulator(t)
	cfg := newSingleProcessConfig(t, sim, `
fallbacks: [{provider: sim, models: [m], privacy: no-training, allowWithCallerKey: true}]
free: {provider: sim, fast: [f]}
spend: {dailyUsd: 1000, perCaller: {dailyUsd: 500}}
rateLimit: {max: 1000, window: 1h}`)
	logFile := must(os.Create(filepath.Join(cfg.DataDir, "log")))
	defer logFile.Close()
	services := must(loop.Start(cfg, slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelDebug})), time.Now))

	// outputs maps the name of an output to its content.
	outputs, answerCount := sendSensitiveRequests(sim, services.RouterURL)
	waitForRows(t, services.CollectorURL, "select count(*) > 0 from attempts where status = 500", "[[true]]")
	for _, path := range []string{"/metrics", "/health", "/order", "/candidates"} {
		outputs[path] = sendGet(services.RouterURL + path).body
	}
	outputs["events"] = postJSON(services.CollectorURL+"/query", `{"sql": "select * from attempts"}`).body
	must(0, services.Close())
	must(0, filepath.WalkDir(cfg.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			outputs[path] = strings.ToValidUTF8(readFile(path), "")
		}
		return err
	}))

	if answerCount == 0 || len(outputs) < 60 || !strings.Contains(outputs["events"], "fallback") {
		t.Fatalf("insufficient coverage: %d answers and %d outputs; expected an answer, 60 outputs and a fallback event",
			answerCount, len(outputs))
	}
	for name, content := range outputs {
		if index := strings.Index(content, secretMarker); index >= 0 {
			t.Errorf("%s contains a sensitive value: %q", name, content[max(index-60, 0):index+len(secretMarker)])
		}
	}
}

// sendSensitiveRequests sends every combination of a provider behaviour, a request and a caller key. It returns the
// error responses by description, and the number of answers.
func sendSensitiveRequests(sim *simulator.Server, routerURL string) (errorResponses map[string]string, answerCount int) {
	const echoError = `{"error": {"message": "bad key-MARKER for prompt-MARKER", "code": "MARKER", "type": "MARKER", ` +
		`"param": "MARKER", "metadata": {"raw": "MARKER"}}}`
	behaviours := []simulator.Behaviour{
		{Text: "answer-MARKER"},
		{Text: "answer-MARKER", Fault: simulator.FaultDisconnect},
		{Text: "answer-MARKER", Fault: simulator.FaultInBandError, Body: echoError},
		{Status: 200, Body: "MARKER"},
		{Status: 400, Body: echoError},
		{Status: 401, Body: echoError},
		{Status: 429, Body: echoError},
		{Status: 500, Body: "MARKER"},
	}
	requestMembers := []string{
		`"model": "fast"`,
		`"model": "fast", "stream": true`,
		`"model": "fast", "response_format": {"type": "json_object"}`,
		`"model": "fast", "evalloop": {"private": true, "cacheKey": "MARKER"}`,
		`"model": "fast", "max_tokens": "MARKER"`,
		`"model": "fast", "evalloop": {"route": [{"provider": "sim", "model": "m", "apiKey": "route-key-MARKER"}], ` +
			`"spendCap": {"dailyUsd": 50}}`,
	}

	errorResponses = map[string]string{}
	for behaviourIndex, behaviour := range behaviours {
		sim.SetDefault(behaviour)
		for requestIndex, members := range requestMembers {
			body := `{"user": "caller-MARKER", "messages": [{"role": "user", "content": "prompt-MARKER"}], ` + members + "}"
			for _, callerKey := range []string{"", "own-MARKER"} {
				result := sendRequest(http.DefaultClient, "", "POST", routerURL+chatPath, body, "X-Provider-Key", callerKey)
				answerCount += strings.Count(result.body, "answer-MARKER")
				if _, errorText, isError := strings.Cut(result.body, `{"error"`); isError {
					name := fmt.Sprintf("the error response for behaviour %d and request %d", behaviourIndex, requestIndex)
					errorResponses[name] = errorText + fmt.Sprint(result.Header)
				}
			}
		}
	}
	return errorResponses, answerCount
}
