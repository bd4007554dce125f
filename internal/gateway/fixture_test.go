package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	chatPath  = "/v1/chat/completions"
	twoModels = "fallbacks: [{provider: sim, models: [first, second], free: true}]"
)

// fixture is a standalone router, with clients that validate every response against its OpenAPI document.
type fixture struct {
	*Service
	openAPI    []byte
	httpClient *http.Client
	sdk        openai.Client
}

func startSimulator(t *testing.T) *simulator.Server {
	t.Helper()
	sim, err := simulator.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	sim.StartRecording()
	return sim
}

// startRouterWithSimulator starts a router whose provider "sim" is a simulator. routerYAML is the rest of the router's section.
func startRouterWithSimulator(t *testing.T, routerYAML string) (*fixture, *simulator.Server) {
	t.Helper()
	sim := startSimulator(t)
	sim.SetDefault(simulator.Behaviour{Text: "Hello from the simulator"})
	providersYAML := fmt.Sprintf("providers: {sim: {type: openai-compatible, baseUrl: %q, apiKey: sim-key}}\n", sim.URL)
	return startRouter(t, providersYAML+routerYAML), sim
}

func startRouter(t *testing.T, routerYAML string) *fixture {
	t.Helper()
	configYAML := fmt.Sprintf("dataDir: %q\nregistry: {url: %q}\nrouter:\n  listen: 127.0.0.1:0\n  standalone: true\n  %s",
		t.TempDir(), testkit.StartDroppingServer(t, "http"), strings.ReplaceAll(routerYAML, "\n", "\n  "))
	cfg, err := config.Parse([]byte(configYAML), func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	service, err := Start(cfg, testkit.NewLogger(t), time.Now)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if err := service.Close(); err != nil {
			t.Error(err)
		}
	})

	f := &fixture{Service: service, httpClient: http.DefaultClient}
	f.openAPI = []byte(f.sendRequest(t, "/openapi.json", "").Raw)
	f.httpClient = &http.Client{Transport: testkit.NewResponseValidator(t, f.openAPI).WrapTransport(http.DefaultTransport)}
	f.sdk = openai.NewClient(
		option.WithBaseURL(service.URL+"/v1"),
		option.WithAPIKey("application-key"),
		option.WithHTTPClient(f.httpClient))
	return f
}

func newChatParams(model string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")}}
}

type jsonResponse struct {
	status int
	header http.Header
	gjson.Result
}

func (r jsonResponse) String() string {
	return fmt.Sprintf("%d %v %s", r.status, r.header, r.Raw)
}

// sendRequest sends a POST, or a GET if body is empty. headers alternates names and values.
func (f *fixture) sendRequest(t *testing.T, path, body string, headers ...string) jsonResponse {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(t.Context(), method, f.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}

	response, err := f.httpClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return jsonResponse{status: response.StatusCode, header: response.Header, Result: gjson.ParseBytes(responseBody)}
}

func formatChatBody(model string, extraMembers ...string) string {
	requiredMembers := fmt.Sprintf(`"model": %q, "messages": [{"role": "user", "content": "Hello"}]`, model)
	return "{" + strings.Join(append(extraMembers, requiredMembers), ", ") + "}"
}
