package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/collector"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/gateway"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/testkit"
)

// Each service has its own config and its own certificate, or none, as on separate machines.
func TestSeparateServices_AuthenticateWithTokensAndPrivateCA(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	ca := testkit.NewCertificateAuthority(t)
	tokenFile := filepath.Join(t.TempDir(), "tokens.json")
	secrets := map[string]string{}
	for _, role := range []string{"router", "collector", "admin"} {
		secrets[role] = must(runEvalctl(t, "token", "create", role, "--role", role, "--file", tokenFile))
	}
	newConfig := func(hasCertificate bool, sections string) config.Config {
		var cert, key string
		if hasCertificate {
			cert, key = ca.IssueCertificate("127.0.0.1")
		}
		common := fmt.Sprintf("dataDir: %q\ntokens: %q\ntls: {cert: %q, key: %q, ca: %q}\n", t.TempDir(), tokenFile, cert, key, ca.File)
		return parseConfig(common + sections)
	}

	registryYAML := fmt.Sprintf("registry: {listen: '127.0.0.1:0'}\nnats: {url: %q}", testkit.StartDroppingServer(t, "nats"))
	registryService := must(registry.Start(newConfig(true, registryYAML), testkit.NewLogger(t), time.Now))
	defer registryService.Close()

	collectorYAML := fmt.Sprintf(`
registry: {url: %q}
nats: {listen: '127.0.0.1:0', user: u, password: p}
collector: {listen: '127.0.0.1:0', publishEvery: 50ms, token: %s}`, registryService.URL, secrets["collector"])
	collectorService := must(collector.Start(newConfig(true, collectorYAML), testkit.NewLogger(t), time.Now))
	defer collectorService.Close()

	routerYAML := fmt.Sprintf("registry: {url: %q}\nnats: {url: %q, user: u, password: p}\n%s",
		registryService.URL, collectorService.NATSURL,
		buildRouterSection(ephemeralAddress, sim, twoFreeModelsYAML+"\ntoken: "+secrets["router"]))
	routerService := must(gateway.Start(newConfig(false, routerYAML), testkit.NewLogger(t), time.Now))
	defer routerService.Close()

	sendRequest(http.DefaultClient, secrets["admin"], "POST", routerService.URL+chatPath, buildChatJSON("fast", ""))
	testkit.WaitUntil(t, "the router has received the live scorecard", func() bool {
		return hasLiveScorecard(http.DefaultClient, secrets["admin"], routerService.URL)
	})

	for _, args := range [][]string{
		{"list", "--registry", registryService.URL},
		{"query", "select 'lodestone-live'", "--collector", collectorService.URL},
	} {
		output, err := runEvalctl(t, append(args, "--ca", ca.File, "--token", secrets["admin"])...)
		if err != nil || !strings.Contains(output, "lodestone-live") {
			t.Errorf("evalctl %s: output = %q, error = %v; expected the output to contain lodestone-live", args[0], output, err)
		}
		for omittedFlag, flags := range map[string][]string{"--token": {"--ca", ca.File}, "--ca": {"--token", secrets["admin"]}} {
			if _, err := runEvalctl(t, append(args, flags...)...); !strings.Contains(fmt.Sprint(err), omittedFlag) {
				t.Errorf("evalctl %s without %s: error = %v, expected it to name the flag", args[0], omittedFlag, err)
			}
		}
	}
}

func TestSingleProcess_CertificateNeedNotCoverLoopback(t *testing.T) {
	t.Parallel()
	cfg := newSingleProcessConfig(t, startSimulator(t), twoFreeModelsYAML)
	cfg.TLS.Cert, cfg.TLS.Key = testkit.NewCertificateAuthority(t).IssueCertificate("evalloop.example")
	cfg.Certificates = must(cfg.TLS.Load())
	cfg.NATS.User = "u"
	cfg.NATS.Password = "p"
	f := startConfigWithTokens(t, cfg)
	httpClient := cfg.Certificates.NewHTTPClient(f.RouterURL)

	sendRequest(httpClient, f.secrets["admin"], "POST", f.RouterURL+chatPath, buildChatJSON("fast", ""))
	testkit.WaitUntil(t, "the router has received the live scorecard", func() bool {
		return hasLiveScorecard(httpClient, f.secrets["admin"], f.RouterURL)
	})
	if cookie := sendRequest(httpClient, f.secrets["admin"], "POST", f.RegistryURL+"/session", "").Cookies()[0]; !cookie.Secure {
		t.Errorf("session cookie over TLS = %s, expected Secure", cookie)
	}
}
