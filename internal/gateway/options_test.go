package gateway

import (
	"net/http"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
)

func TestSpendLimit_IsEnforcedAndReportedOverHTTP(t *testing.T) {
	f, sim := startRouterWithSimulator(t, "paid: {provider: sim, models: [paid], allow: true}\nspend: {dailyUsd: 100, perCaller: {dailyUsd: 2}}")
	sim.SetDefault(simulator.Behaviour{CostUSD: 2})
	body := formatChatBody("fast", `"user": "ada"`)

	response := f.sendRequest(t, chatPath, body)
	if response.header.Get("X-Evalloop-Max-Tokens") != "16384" || response.header.Get("X-Evalloop-Cost-Usd") != "2.000000000" {
		t.Errorf("response = %v, expected an output limit of 16384 and a cost of 2", response)
	}

	response = f.sendRequest(t, chatPath, body)
	if response.status != http.StatusTooManyRequests || response.header.Get("X-Should-Retry") != "false" ||
		response.Get("error.[code,scope,skipped.0.model]").Raw != `["budget","caller","paid"]` {
		t.Errorf("response = %v, expected a non-retryable 429 with scope caller", response)
	}

	response = f.sendRequest(t, chatPath, body, "X-Provider-Key", "own")
	if response.status != http.StatusOK || sim.Requests()[1].Header.Get("Authorization") != "Bearer own" {
		t.Errorf("response = %v, expected a 200 on the caller's key", response)
	}

	if response := f.sendRequest(t, "/spend/caller", `{"user": "ada"}`); response.Get("day.[usedUsd,limitUsd]").Raw != "[2,2]" {
		t.Errorf("caller report = %v, expected usedUsd=2 and limitUsd=2", response)
	}
	if response := f.sendRequest(t, "/health", ""); response.Get("[spend.day.usedUsd,breakers.0.state]").Raw != `[2,"closed"]` {
		t.Errorf("health = %v, expected usedUsd=2 and a closed breaker", response)
	}

	response = f.sendRequest(t, chatPath, formatChatBody("fast", `"evalloop": {"spendCap": {"dailyUsd": 1}}`))
	if response.status != http.StatusBadRequest || response.Get("error.param").Str != "evalloop.spendCap" {
		t.Errorf("response for spendCap without user = %v, expected a 400 with param evalloop.spendCap", response)
	}
}

func TestCache_IsPartitionedByTenant(t *testing.T) {
	f, _ := startRouterWithSimulator(t, twoModels)
	for i, test := range []struct{ tenant, expected string }{{"default", ""}, {"default", "hit"}, {"other", ""}, {"other", "hit"}} {
		response := f.sendRequest(t, chatPath, formatChatBody("fast", `"evalloop": {"cacheKey": "k"}`), "X-Tenant", test.tenant)
		if response.status != http.StatusOK || response.header.Get("X-Evalloop-Cache") != test.expected {
			t.Errorf("request %d: response = %v, expected a 200 with X-Evalloop-Cache %q", i, response, test.expected)
		}
	}
}
