package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/pipelines/trace/sources"
	"github.com/evalloop/evalloop/schema"
)

const (
	maxCollectorWindow = 100_000
	minPublishInterval = 10 * time.Millisecond
)

// validateValues checks the decoded values. typeChecker has already checked their keys and types.
func (c Config) validateValues() schema.Problems {
	var problems schema.Problems
	if c.DataDir == "" {
		problems.Add("dataDir", "must not be empty")
	}
	c.validateNATS(&problems)
	c.validateServerSettings(&problems)

	hasTokens := c.TokenFile != ""
	c.Registry.validateAddress("registry", hasTokens, &problems)
	c.Collector.validateAddress("collector", hasTokens, &problems)
	c.Router.validateAddress("router", hasTokens, &problems)

	c.Registry.validateSection(&problems)
	c.Collector.validateSection(&problems)
	c.Router.validateSection(&problems)
	return problems
}

func (c Config) validateNATS(problems *schema.Problems) {
	if err := c.buildNATSSecurity().ValidateListenAddress(c.NATS.Listen); err != nil {
		problems.Add("nats.listen", "%v", err)
	}
	if (c.NATS.User == "") != (c.NATS.Password == "") {
		problems.Add("nats", "user and password must be set together")
	}
	if c.NATS.Credentials != "" && c.NATS.URL == "" {
		problems.Add("nats.credentials", "requires nats.url; the embedded server uses nats.user and nats.password")
	}
}

func (c Config) validateServerSettings(problems *schema.Problems) {
	validatePositiveValue("limits.connections", c.Limits.Connections, problems)
	validatePositiveValue("limits.stall", c.Limits.StallTimeout, problems)
	validatePositiveValue("limits.uploadMiB", c.Limits.UploadMiB, problems)
	validatePositiveValue("shutdown.timeout", c.Shutdown.Timeout, problems)
	validateNonNegativeValue("shutdown.notice", c.Shutdown.DrainDelay, problems)
}

func (a Address) validateAddress(section string, hasTokens bool, problems *schema.Problems) {
	if err := httpserver.ValidateListenAddress(a.Listen, hasTokens); err != nil {
		problems.Add(section+".listen", "%v", err)
	}
	if a.URL != "" {
		validateHTTPURL(section+".url", a.URL, a.Listen, problems)
	}
}

func (r Registry) validateSection(problems *schema.Problems) {
	r.validateRuns(problems)
	for i, routerURL := range r.Routers {
		validateHTTPURL(fmt.Sprintf("registry.routers[%d]", i), routerURL, Default().Router.Listen, problems)
	}
	if r.Database != "" && !strings.HasPrefix(r.Database, "postgres://") && !strings.HasPrefix(r.Database, "postgresql://") {
		problems.Add("registry.database", "must be a URL such as postgres://USER:PASSWORD@HOST/DATABASE; omit the key to use SQLite")
	}
}

func (r Runs) validateRuns(problems *schema.Problems) {
	validateNonNegativeValue("registry.maxRuns", r.MaxRuns, problems)
	if r.RunLease < time.Second {
		problems.Add("registry.runLease", "must be at least 1s; got %v", r.RunLease)
	}
	validateNonNegativeValue("registry.keepDraftTrials", r.KeepDraftTrials, problems)
	validateNonNegativeValue("registry.keepVersionTrials", r.KeepVersionTrials, problems)
	validateEndpoints("registry.targets.", r.Targets, problems)
	validateEndpoints("registry.webhooks.", r.Webhooks, problems)
	for _, name := range slices.Sorted(maps.Keys(r.Sources)) {
		sources.Validate(r.Sources[name].SourceConfig, "registry.sources."+name+".", problems)
	}
}

func validateEndpoints(prefix string, endpoints map[string]Endpoint, problems *schema.Problems) {
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		if err := endpoints[name].Validate(); err != nil {
			problems.Add(prefix+name, "%v", err)
		}
	}
}

func (c Collector) validateSection(problems *schema.Problems) {
	if c.PublishEvery < minPublishInterval {
		problems.Add("collector.publishEvery", "must be at least %v; got %v", minPublishInterval, c.PublishEvery)
	}
	if c.Window < 1 || c.Window > maxCollectorWindow {
		problems.Add("collector.window", "must be from 1 to %d; got %d", maxCollectorWindow, c.Window)
	}
	validatePositiveValue("collector.maxAge", c.MaxAge, problems)
	validatePositiveValue("collector.queryTimeout", c.QueryTimeout, problems)
	if c.Retention < 0 {
		problems.Add("collector.retention", "must not be negative (0s keeps events indefinitely); got %v", c.Retention)
	}
	if _, err := cron.ParseStandard(c.Export.Schedule); c.Export.Schedule != "" && err != nil {
		problems.Add("collector.export.schedule", `must be a cron expression such as "@hourly" or "30 2 * * *": %v`, err)
	}
}

func (r Router) validateSection(problems *schema.Problems) {
	for i, source := range r.Scorecards {
		if strings.TrimSpace(source) == "" {
			problems.Add(fmt.Sprintf("router.scorecards[%d]", i), "must not be empty")
		}
	}
	routingProblems, _ := errors.AsType[schema.Problems](r.Validate())
	for _, problem := range routingProblems {
		problems.Add("router."+problem.Path, "%s", problem.Message)
	}
}

func validatePositiveValue[T ~int | ~int64](path string, value T, problems *schema.Problems) {
	if value <= 0 {
		problems.Add(path, "must be greater than 0; got %v", value)
	}
}

func validateNonNegativeValue[T ~int | ~int64](path string, value T, problems *schema.Problems) {
	if value < 0 {
		problems.Add(path, "must not be negative; got %v", value)
	}
}

// validateHTTPURL adds a problem at path unless rawURL is an HTTP or HTTPS URL. It does not include rawURL in its message,
// because a URL may contain a password.
func validateHTTPURL(path, rawURL, exampleHost string, problems *schema.Problems) {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		problems.Add(path, "must be a URL such as http://%s", exampleHost)
	}
}
