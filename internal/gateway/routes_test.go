package gateway

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
)

func TestOpenAPI_DescribesEveryRoute(t *testing.T) {
	f, _ := startRouterWithSimulator(t, twoModels)
	testkit.CheckOpenAPI(t, f.openAPI, f.newRoutes().Engine)

	for _, format := range providers.ListFormats() {
		if !gjson.GetBytes(f.openAPI, "paths."+gjson.Escape(format.Path())+".post").Exists() {
			t.Errorf("format %s has no POST route at %s", format.Name(), format.Path())
		}
	}
	for path, expected := range map[string]string{
		"ChatRequest.required":       `["model","messages"]`,
		"EmbeddingsRequest.required": `["model","input"]`,
		"RequestOptions.required":    "",
		"RequestOptions.properties.@keys": `["quality","route","private","evaluation","cacheKey","spendCap","maxUsd","uncheckedJson",` +
			`"budget","cacheTtl"]`,
	} {
		if actual := gjson.GetBytes(f.openAPI, "components.schemas."+path).Get("@ugly").Raw; actual != expected {
			t.Errorf("schema member %s = %s, expected %s", path, actual, expected)
		}
	}
}

func TestChat_InvalidRequestIsRejectedWithoutProviderCall(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a 32 MiB request")
	}
	f, sim := startRouterWithSimulator(t, twoModels)
	for body, expected := range map[string]string{
		`{"model": "fast"`:                                   "JSON",
		`{"model": "fast", "messages": []}`:                  "messages",
		`{"messages": [{"role": "user"}]}`:                   "model",
		formatChatBody("fast", `"evalloop": {"nope": 1}`):    `"nope"`,
		strings.Repeat("[", 1<<20):                           "",
		formatChatBody(strings.Repeat("x", maxRequestBytes)): "32 MiB",
	} {
		response := f.sendRequest(t, chatPath, body, "Expect", "100-continue")
		message := response.Get("error.message").Str
		if response.status/100 != 4 || response.Get("error.code").Str != "bad_request" || !strings.Contains(message, expected) {
			t.Errorf("body %.50s: response = %v, expected a 4xx bad_request that contains %q", body, response, expected)
		}
	}
	if count := len(sim.Requests()); count > 0 {
		t.Errorf("the provider received %d requests, expected 0", count)
	}
}

func TestStart_WithoutProvidersIsReadyAndReportsNotConfigured(t *testing.T) {
	f := startRouter(t, "")
	if status := f.sendRequest(t, "/readyz", "").status; status != http.StatusOK {
		t.Errorf("/readyz status = %d, expected 200", status)
	}
	response := f.sendRequest(t, chatPath, formatChatBody("fast"))
	if response.Get("error.code").Str != "not_configured" || !strings.Contains(response.Raw, "OPENROUTER_API_KEY") {
		t.Errorf("response = %v, expected not_configured with a message that names OPENROUTER_API_KEY", response)
	}
	if models := f.sendRequest(t, "/candidates", "").Get("models").Raw; models != "[]" {
		t.Errorf("candidate models = %s, expected []", models)
	}
}

func TestRoutes_CrossOriginRequestIsForbidden(t *testing.T) {
	f, sim := startRouterWithSimulator(t, twoModels)
	for _, header := range [][]string{
		{"Host", "rebound.example"},
		{"Origin", "https://site.example"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
	} {
		for path, body := range map[string]string{chatPath: formatChatBody("fast"), "/order": ""} {
			if status := f.sendRequest(t, path, body, header...).status; status != http.StatusForbidden {
				t.Errorf("%s with header %v: status = %d, expected 403", path, header, status)
			}
		}
	}
	if count := len(sim.Requests()); count > 0 {
		t.Errorf("the provider received %d requests, expected 0", count)
	}
}

func TestChat_OnlyBilledFailureDisablesRetry(t *testing.T) {
	f, sim := startRouterWithSimulator(t, "fallbacks: [{provider: sim, models: [first]}]")
	for fault, expected := range map[simulator.Fault]string{simulator.FaultHTTPError: "", simulator.FaultEmpty: "false"} {
		sim.SetModel("first", simulator.Behaviour{Fault: fault})
		response := f.sendRequest(t, chatPath, formatChatBody("fast"))
		if response.header.Get("X-Should-Retry") != expected || response.Get("error.attempts.0.model").Str != "first" {
			t.Errorf("fault %v: response = %v, expected X-Should-Retry %q and an attempt at first", fault, response, expected)
		}
	}
}

func TestCheckModels_DropsModelMissingFromCatalog(t *testing.T) {
	f, sim := startRouterWithSimulator(t, twoModels)
	sim.SetModel("second", simulator.Behaviour{})
	response := f.sendRequest(t, "/models/check", "{}")
	if response.Get("[ok,lists.0.dropped.0.id,lists.0.entries.0.id]").Raw != `[true,"first","second"]` {
		t.Errorf("response = %v, expected ok=true with first dropped and second kept", response)
	}
}

func TestGetOrder_ListsModelsOrReportsUnknownProfile(t *testing.T) {
	f, _ := startRouterWithSimulator(t, twoModels)
	if response := f.sendRequest(t, "/order", ""); response.Get("lists.0.models.#.id").Raw != `["first","second"]` {
		t.Errorf("response = %v, expected the models first and second", response)
	}
	if response := f.sendRequest(t, "/order?profile=missing", ""); response.Get("error.code").Str != "model_not_found" {
		t.Errorf("response = %v, expected model_not_found", response)
	}
}

func TestUnknownPath_Returns404WithUsageHint(t *testing.T) {
	f, _ := startRouterWithSimulator(t, twoModels)
	for path, expected := range map[string]string{
		"/v1/responses":     "use POST /v1/chat/completions",
		"/v1/audio/speech":  "call your provider directly",
		"/chat/completions": "must end in /v1",
	} {
		response := f.sendRequest(t, path, "{}")
		if response.status != http.StatusNotFound || !strings.Contains(response.Get("error.message").Str, expected) {
			t.Errorf("%s: response = %v, expected a 404 that contains %q", path, response, expected)
		}
	}
}
