package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/evalloop/evalloop/bench/internal/subprocess"
	"github.com/evalloop/evalloop/internal/access"
)

const servicesConfigTemplate = `shutdown: { notice: 0s }
nats: { listen: %q }
registry: { listen: %q }
collector: { listen: %q }
`

// The router is configured as in production: it orders three models by live scores, and every attempt is stored.
const (
	routerConfigTemplate = `dataDir: %[1]s
router:
  name: %[1]s
  listen: %[2]q
  %[3]s
  providers:
%[4]s
  profiles:
%[5]s
`
	providerConfigTemplate = `    %[1]s: { type: %[1]s, baseUrl: %[2]q, apiKey: none, ` +
		`prices: { "*": { promptUsdPerMTok: 0.1, completionUsdPerMTok: 0.4 } } }` + "\n"
	profileConfigTemplate = `    %[2]s: { quality: { task: availability, metric: success_rate }, ` +
		`fallbacks: [{ provider: %[1]s, models: [%[3]s] }] }` + "\n"
)

var providersByModel = map[string]string{openAIModel: "openai", anthropicModel: "anthropic", googleModel: "google"}

// listFailoverModels returns the simulated models of the profile that clients request as model.
func listFailoverModels(model string) []string {
	return []string{model, model + "-second", model + "-third"}
}

// routerVariant describes how a router's config differs from the default one.
type routerVariant struct {
	name string
	// routerConfigLine is added to the config's router section.
	routerConfigLine string
	requiresToken    bool
}

// buildServices builds the router, the registry and the collector into outputDir. The router uses the release flags, which
// exclude libc and gin's MessagePack support from its memory usage.
func buildServices(ctx context.Context, outputDir string) error {
	buildRouter := exec.CommandContext(ctx, "go", "build", "-o", outputDir, "-trimpath", "-tags", "nomsgpack", "./cmd/router")
	buildRouter.Env = append(os.Environ(), "CGO_ENABLED=0")
	buildOthers := exec.CommandContext(ctx, "go", "build", "-o", outputDir, "./cmd/registry", "./cmd/collector")
	for _, command := range []*exec.Cmd{buildRouter, buildOthers} {
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("building the Evalloop programs: %w\n%s", err, output)
		}
	}
	return nil
}

// startBackendServices starts the registry, and the collector with its embedded NATS server.
func (b *benchmark) startBackendServices(ctx context.Context) error {
	addresses, err := subprocess.FindFreeAddresses(3)
	if err != nil {
		return err
	}
	registryAddress, collectorAddress, natsAddress := addresses[0], addresses[1], addresses[2]
	b.servicesConfig = fmt.Sprintf(servicesConfigTemplate, natsAddress, registryAddress, collectorAddress)
	configPath := filepath.Join(b.tempDir, "loop.yaml")
	if err := os.WriteFile(configPath, []byte(b.servicesConfig), 0o600); err != nil {
		return err
	}

	if err := b.startService(ctx, "registry", registryAddress, configPath); err != nil {
		return err
	}
	return b.startService(ctx, "collector", collectorAddress, configPath)
}

func (b *benchmark) startService(ctx context.Context, program, address, configPath string) error {
	isReady := func() bool {
		response, err := httpClient.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	process, err := subprocess.Start(ctx, b.tempDir, isReady, filepath.Join(b.binDir, program), "--config", configPath)
	if err != nil {
		return err
	}
	b.cleanups = append(b.cleanups, process.Stop)
	return nil
}

// newRouter writes the config of variant, and returns a gateway that has not been started.
func (b *benchmark) newRouter(ctx context.Context, name string, variant routerVariant) (*gateway, error) {
	addresses, err := subprocess.FindFreeAddresses(1)
	if err != nil {
		return nil, err
	}
	var providers, profiles string
	for model, provider := range providersByModel {
		providers += fmt.Sprintf(providerConfigTemplate, provider, b.upstream.URL)
		profiles += fmt.Sprintf(profileConfigTemplate, provider, model, strings.Join(listFailoverModels(model), ", "))
	}
	configText := b.servicesConfig +
		fmt.Sprintf(routerConfigTemplate, variant.name, addresses[0], variant.routerConfigLine, providers, profiles)
	configPath := filepath.Join(b.tempDir, variant.name+".yaml")

	router := &gateway{name: name, url: "http://" + addresses[0]}
	router.startProcess = func(isReady func() bool) (*subprocess.Process, error) {
		return subprocess.Start(ctx, b.tempDir, isReady, filepath.Join(b.binDir, "router"), "--config", configPath)
	}
	if variant.requiresToken {
		tokenPath := filepath.Join(b.tempDir, "tokens.json")
		token := access.Token{Name: "bench", Tenant: access.DefaultTenant, Role: access.Application}
		secret, err := access.CreateToken(ctx, tokenPath, token)
		if err != nil {
			return nil, err
		}
		configText += fmt.Sprintf("tokens: %q\n", tokenPath)
		router.getExtraHeaders = func(string) map[string]string { return map[string]string{"Authorization": "Bearer " + secret} }
	}
	return router, os.WriteFile(configPath, []byte(configText), 0o600)
}
