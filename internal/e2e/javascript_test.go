package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
)

const minNodeMajorVersion = 26

// requireNode fails the test unless the node on the PATH is at least minNodeMajorVersion.
func requireNode(t *testing.T) {
	t.Helper()
	version, err := exec.CommandContext(t.Context(), "node", "--version").Output()
	if err != nil {
		t.Fatalf("Node.js %d is required on the PATH: %v", minNodeMajorVersion, err)
	}
	var major int
	if _, err := fmt.Sscanf(string(version), "v%d", &major); err != nil || major < minNodeMajorVersion {
		t.Fatalf("node --version = %q, expected at least %d", version, minNodeMajorVersion)
	}
}

func TestJavaScriptSDKs_WorkWithEveryProviderFormat(t *testing.T) {
	sdkDir := os.Getenv("EVALLOOP_JS_SDKS")
	if sdkDir == "" {
		t.Skip("set EVALLOOP_JS_SDKS to a directory whose node_modules contains the SDKs")
	}
	sim := startSimulator(t)
	requireNode(t)
	sim.SetModel("chat", simulator.Behaviour{Text: "Ẹ káàbọ̀ to Lagos", PromptTokens: 11, CompletionTokens: 4})
	sim.SetModel("json", simulator.Behaviour{Text: `{"city": "Lagos"}`})
	sim.SetModel("tools", simulator.Behaviour{Text: "It is warm", ToolCalls: []simulator.ToolCall{
		{Name: "weather", Arguments: `{"city":"Lagos"}`},
		{Name: "weather", Arguments: `{"city":"Kano"}`},
	}})
	sim.SetModel("truncated", simulator.Behaviour{Text: "This stream is truncated", Fault: simulator.FaultDisconnect})
	sim.SetModel("unauthorized", simulator.Behaviour{Status: http.StatusUnauthorized})

	for _, providerType := range []string{"openai-compatible", "anthropic", "google"} {
		t.Run(providerType, func(t *testing.T) {
			cfg := newSingleProcessConfig(t, sim, "fallbacks: [{provider: sim, models: [chat, json, tools, truncated, unauthorized]}]")
			provider := cfg.Router.Providers["sim"]
			provider.Type = providerType
			cfg.Router.Providers["sim"] = provider

			// For a script on stdin, Node.js resolves packages from the working directory.
			node := exec.CommandContext(t.Context(), "node", "--input-type=module")
			node.Dir = sdkDir
			node.Stdin = strings.NewReader(readFile(filepath.Join("testdata", "javascript.mjs")))
			node.Env = []string{"ROUTER_URL=" + startServices(t, cfg).RouterURL}
			if output, err := node.CombinedOutput(); err != nil || !strings.Contains(string(output), "fail 0") {
				t.Errorf("testdata/javascript.mjs failed: %v\n%s", err, output)
			}
		})
	}
}
