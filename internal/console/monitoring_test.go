package console_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/scorecard"
)

const prometheusExamplesDir = "../../examples/prometheus"

func TestPrometheusExamples_PassPromtool(t *testing.T) {
	promtool := findExecutable(t, "EVALLOOP_PROMTOOL", "promtool")
	for _, arguments := range []string{"check config prometheus.yml", "test rules alerts.test.yml"} {
		command := exec.Command(promtool, strings.Fields(arguments)...)
		command.Dir = prometheusExamplesDir
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", arguments, err, output)
		}
	}
}

func TestMetrics_MatchAlertRulesAndDocs(t *testing.T) {
	// callerValue is used as a model, user and source, none of which may become a metric label.
	const callerValue = "caller-supplied-value"
	sim := startSimulator(t)
	sim.SetModel(callerValue, simulator.Behaviour{CostUSD: 0.001})
	f := startAllServices(t, func(cfg *config.Config) {
		cfg.Router.Providers["sim"] = routing.ProviderConfig{Type: "openai-compatible", BaseURL: sim.URL, AnyModel: true}
		cfg.Router.Fallbacks[0].Free = false
		cfg.Router.Spend.DailyUSD = new(5.0)
	})
	f.sendChat("sim/"+callerValue, callerValue)
	f.sendChat(callerValue, callerValue)
	f.postAttempt(callerValue)
	f.pushCases(callerValue, newTrial(callerValue, callerValue, scorecard.Pass))

	var scraped string
	testkit.WaitUntil(t, "the router exports its spend limit", func() bool {
		scraped = ""
		for _, url := range []string{f.services.RouterURL, f.services.CollectorURL, f.services.RegistryURL} {
			scraped += fixture{t: t, url: url}.getPage("/metrics").assertOK().assertOmits(callerValue).body
		}
		return strings.Contains(scraped, "spend_limit_usd")
	})

	docs := string(must(os.ReadFile("../../docs/monitoring.md")))
	alerts := string(must(os.ReadFile(prometheusExamplesDir + "/alerts.yml")))
	for _, name := range regexp.MustCompile(`evalloop_[a-z_]+[a-z]`).FindAllString(alerts+docs, -1) {
		if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(scraped) {
			t.Errorf("metric %s is in the docs or alert rules, but no service exports it", name)
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (evalloop_\w+)`).FindAllStringSubmatch(scraped, -1) {
		if !strings.Contains(docs, "`"+match[1]+"`") {
			t.Errorf("metric %s is missing from docs/monitoring.md", match[1])
		}
	}
}
