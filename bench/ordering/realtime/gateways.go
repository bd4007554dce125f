package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/loop"
)

const evalloopConfigTemplate = `dataDir: %q
nats: { listen: "127.0.0.1:0" }
registry: { listen: "127.0.0.1:0" }
collector: { listen: "127.0.0.1:0" }
router:
  listen: 127.0.0.1:0
  providers: { simulated: { type: openai-compatible, baseUrl: %q } }
  free: { provider: simulated, fast: [%s] }
`

// portkeyTargetTemplate sets the same request_timeout that Evalloop gives each free model.
const portkeyTargetTemplate = `{"provider": "openai", "api_key": "none", "custom_host": %q, ` +
	`"request_timeout": 11000, "override_params": {"model": %q}}`

// gateway is one gateway under test, and the results of its requests.
type gateway struct {
	name   string
	client openai.ChatCompletionService
	stop   func()

	// mu guards the fields below.
	mu           sync.Mutex
	latenciesMs  []int64
	totalMs      int64
	failureCount int
}

func (g *gateway) measureRequest(ctx context.Context) {
	start := time.Now()
	err := g.sendRequest(ctx)
	latencyMs := time.Since(start).Milliseconds()

	g.mu.Lock()
	defer g.mu.Unlock()
	g.latenciesMs = append(g.latenciesMs, latencyMs)
	g.totalMs += latencyMs
	if err != nil {
		g.failureCount++
	}
}

func (g *gateway) sendRequest(ctx context.Context) error {
	_, err := g.client.New(ctx, openai.ChatCompletionNewParams{
		Model:    "quickest",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")},
	})
	return err
}

// newChatClient returns an OpenAI client with retries disabled, because they would hide a gateway's failures.
func newChatClient(baseURL string, options ...option.RequestOption) openai.ChatCompletionService {
	return openai.NewChatCompletionService(append(options, option.WithBaseURL(baseURL+"/v1"), option.WithMaxRetries(0))...)
}

func startEvalloop(dataDir, upstreamURL string) (*gateway, error) {
	configText := fmt.Appendf(nil, evalloopConfigTemplate, dataDir, upstreamURL, strings.Join(modelNames, ", "))
	cfg, err := config.Parse(configText, func(string) (string, bool) { return "", false })
	if err != nil {
		return nil, err
	}
	services, err := loop.Start(cfg, slog.Default(), time.Now)
	if err != nil {
		return nil, err
	}
	stopServices := func() {
		if err := services.Close(); err != nil {
			log.Print(err)
		}
	}
	return &gateway{name: "Evalloop", client: newChatClient(services.RouterURL), stop: stopServices}, nil
}

func startPortkey(ctx context.Context, dir, scriptPath, upstreamURL string) (*gateway, error) {
	var targets []string
	for _, model := range modelNames {
		targets = append(targets, fmt.Sprintf(portkeyTargetTemplate, upstreamURL, model))
	}
	fallbackConfig := `{"strategy": {"mode": "fallback"}, "targets": [` + strings.Join(targets, ", ") + `]}`
	portkey := &gateway{
		name:   "Portkey",
		client: newChatClient(subprocess.PortkeyURL, option.WithHeader("X-Portkey-Config", fallbackConfig)),
	}
	process, err := subprocess.StartPortkey(ctx, dir, func() bool { return portkey.sendRequest(ctx) == nil }, scriptPath)
	portkey.stop = process.Stop
	return portkey, err
}
