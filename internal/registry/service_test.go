package registry

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/console"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestService_WithoutTokensRejectsForeignOriginsAndNonLoopbackListen(t *testing.T) {
	f := newFixture(t)
	for _, route := range f.routes.Engine.Routes() {
		for _, header := range [][]string{
			{"Host", "registry.example"}, {"Origin", "https://site.example"}, {"Sec-Fetch-Site", "cross-site"},
		} {
			f.expectStatus(403, route.Method+" "+route.Path, newScorecard("s", 1), header...)
		}
	}
	f.assertEqual(f.getPath("/scorecards").getField("items"), "[]")

	cfg := newConfig(t.TempDir(), f.cfg.NATS.URL)
	cfg.Registry.Listen = "0.0.0.0:0"
	_, err := Start(cfg, testkit.NewLogger(t), time.Now)
	f.assertContains(fmt.Sprint(err), `registry.listen: "0.0.0.0:0" is not a loopback address`)
}

func TestStart_ListenFailureReleasesDatabaseLock(t *testing.T) {
	f := newFixture(t)
	cfg := newConfig(t.TempDir(), f.cfg.NATS.URL)
	conflicting := cfg
	conflicting.Registry.Listen = strings.TrimPrefix(f.URL, "http://")
	_, err := Start(conflicting, testkit.NewLogger(t), time.Now)
	f.assertContains(fmt.Sprint(err), "registry.listen")
	newFixtureWithConfig(t, cfg).pushScorecard(newScorecard("s", 1))
}

// listAPIRoutes returns the served routes as "METHOD path", without the console's and those that every service has.
func (f *fixture) listAPIRoutes() (patterns []string) {
	commonPaths := []string{"/healthz", "/readyz", "/metrics", "/openapi.json", "/session"}
	for _, route := range f.routes.Engine.Routes() {
		if !console.HandlesPath(route.Path) && !slices.Contains(commonPaths, route.Path) {
			patterns = append(patterns, route.Method+" "+route.Path)
		}
	}
	slices.Sort(patterns)
	return patterns
}

func TestOpenAPI_MatchesServedRoutesAndQueryParameters(t *testing.T) {
	f := newFixture(t)
	documented := map[string][]string{}
	toGinPath := strings.NewReplacer("{", ":", "}", "")
	for path, operations := range gjson.Get(f.getPath("/openapi.json").body, "paths").Map() {
		for method, operation := range operations.Map() {
			var names []string
			for _, name := range operation.Get(`parameters.#(in=="query")#.name`).Array() {
				names = append(names, name.Str)
			}
			documented[strings.ToUpper(method)+" "+toGinPath.Replace(path)] = names
		}
	}

	served := map[string][]string{}
	for _, route := range f.routes.Engine.Routes() {
		if !console.HandlesPath(route.Path) {
			served[route.Method+" "+route.Path] = nil
		}
	}
	// The rejection of an unknown query parameter ends with the list of those that the route accepts.
	allowedListPattern := regexp.MustCompile(`(\w+, )*\w+$`)
	for _, pattern := range f.listAPIRoutes() {
		message := f.expectStatus(400, pattern+"?unknown=1", "").getField("error.message")
		if allowed := allowedListPattern.FindString(message); allowed != "none" {
			served[pattern] = strings.Split(allowed, ", ")
		}
	}
	f.assertEqual(cmp.Diff(served, documented), "")
}
