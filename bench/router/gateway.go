package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
)

const chatPath = "/v1/chat/completions"

var httpClient = http.Client{Timeout: 30 * time.Second}

// gateway is one proxy under test.
type gateway struct {
	name string
	url  string
	// isCompetitor is false for nginx and for Evalloop.
	isCompetitor bool
	// getExtraHeaders, if set, returns the additional headers of a request for model.
	getExtraHeaders func(model string) map[string]string
	// startProcess is nil for a gateway that the benchmark does not manage.
	startProcess func(isReady func() bool) (*subprocess.Process, error)
	process      *subprocess.Process
	// pid is 0 if it is unknown.
	pid int
}

// restartProcess restarts the gateway, and returns the time from process start to the first valid response. It returns 0 for a
// gateway that the benchmark does not manage.
func (g *gateway) restartProcess(ctx context.Context) (startupTime time.Duration, err error) {
	if g.startProcess == nil {
		return 0, nil
	}
	g.stopProcess()
	start := time.Now()
	g.process, err = g.startProcess(func() bool { return g.sendRequest(ctx, workload{}) == nil })
	if err != nil {
		return 0, err
	}
	g.pid = g.process.PID
	return time.Since(start), nil
}

func (g *gateway) stopProcess() {
	g.process.Stop()
}

func (g *gateway) buildHeaders(load workload) http.Header {
	headers := http.Header{"Content-Type": {"application/json"}}
	if g.getExtraHeaders != nil {
		for name, value := range g.getExtraHeaders(load.getModel()) {
			headers.Set(name, value)
		}
	}
	return headers
}

// sendRequest sends one request of load, and returns an error unless the response is valid.
func (g *gateway) sendRequest(ctx context.Context, load workload) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url+chatPath, bytes.NewReader(load.encodeRequest()))
	if err != nil {
		return err
	}
	request.Header = g.buildHeaders(load)
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}

	isMissing := func(substring string) bool { return !bytes.Contains(body, []byte(substring)) }
	if response.StatusCode != http.StatusOK || slices.ContainsFunc(load.listExpectedSubstrings(), isMissing) {
		return fmt.Errorf("invalid response: status=%d body=%.300q", response.StatusCode, body)
	}
	return nil
}

// parseGatewayFlag parses "NAME URL [FIELD...]", and returns the fields after the URL.
func parseGatewayFlag(flagValue string) (*gateway, []string, error) {
	fields := strings.Fields(flagValue)
	if len(fields) < 2 || !strings.HasPrefix(fields[1], "http://") {
		return nil, nil, errors.New(`value must start with a name and an http:// URL, such as "Other http://127.0.0.1:9000"`)
	}
	baseURL := strings.TrimSuffix(strings.TrimSuffix(fields[1], "/"), "/v1")
	return &gateway{name: fields[0], url: baseURL, isCompetitor: true}, fields[2:], nil
}

// addRunningGateway adds the running gateway that flagValue, an argument of -gateway, describes to b.competitors.
func (b *benchmark) addRunningGateway(flagValue string) error {
	competitor, extraFields, err := parseGatewayFlag(flagValue)
	if err == nil && len(extraFields) > 0 {
		competitor.pid, err = strconv.Atoi(extraFields[0])
	}
	b.competitors = append(b.competitors, competitor)
	b.needsHostNetwork = true
	return err
}

// addGatewayCommand adds the gateway that flagValue, an argument of -start, describes to b.competitors.
func (b *benchmark) addGatewayCommand(ctx context.Context, flagValue string) error {
	competitor, command, err := parseGatewayFlag(flagValue)
	if err != nil {
		return err
	}
	if len(command) == 0 {
		return errors.New("-start must include a command after the URL")
	}
	competitor.startProcess = func(isReady func() bool) (*subprocess.Process, error) {
		return subprocess.StartIsolated(ctx, b.tempDir, isReady, command[0], command[1:]...)
	}
	b.competitors = append(b.competitors, competitor)
	b.needsNamespace = true
	return nil
}

// addPortkey installs Portkey's gateway and adds it to b.competitors, for the -portkey flag.
func (b *benchmark) addPortkey(ctx context.Context) error {
	scriptPath, err := subprocess.InstallPortkey(ctx)
	if err != nil {
		return err
	}
	b.competitors = append(b.competitors, &gateway{
		name:            "Portkey",
		url:             subprocess.PortkeyURL,
		isCompetitor:    true,
		getExtraHeaders: b.buildPortkeyHeaders,
		startProcess: func(isReady func() bool) (*subprocess.Process, error) {
			return subprocess.StartPortkey(ctx, b.tempDir, isReady, scriptPath)
		},
	})
	b.needsNamespace = true
	return nil
}

func (b *benchmark) buildPortkeyHeaders(model string) map[string]string {
	host := b.upstream.URL
	if model == googleModel {
		host = strings.TrimSuffix(host, "/v1")
	}
	return map[string]string{
		"X-Portkey-Provider":    providersByModel[model],
		"X-Portkey-Custom-Host": host,
		"Authorization":         "Bearer none",
	}
}
