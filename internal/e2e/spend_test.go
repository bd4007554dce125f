package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

// fiveCallBudgetYAML allows five calls of sendPaidCall per day. The profile "free" has no paid model.
const fiveCallBudgetYAML = paidModelYAML + `
spend: {dailyUsd: 0.55}
profiles: {free: {paid: {}, free: {provider: sim, fast: [free]}}}`

// sendPaidCall sends a call that costs $0.10 with startPricedSimulator.
func sendPaidCall(routerURL string) httpResult {
	return postJSON(routerURL+chatPath, buildChatJSON("fast", ""))
}

func TestSpendLimit_DailySpendSurvivesCrash(t *testing.T) {
	for name, routerYAML := range map[string]string{"shared": fiveCallBudgetYAML, "standalone": fiveCallBudgetYAML + "\nstandalone: true"} {
		t.Run(name, func(t *testing.T) {
			sim := startPricedSimulator(t)
			processes := startProcesses(t, sim, routerYAML)

			var lastResult httpResult
			for range 3 {
				for range 3 {
					lastResult = sendPaidCall(processes[fleet.Router].URL)
				}
				processes.killServices(fleet.Router, fleet.NATS)
				processes.startServices(fleet.NATS, fleet.Router)
			}

			if callCount := sim.CallCount("paid"); callCount < 3 || callCount > 5 {
				t.Errorf("paid calls = %d, expected 3 to 5", callCount)
			}
			if lastResult.StatusCode != http.StatusTooManyRequests {
				t.Errorf("last call: status = %d, expected 429: %s", lastResult.StatusCode, lastResult.body)
			}
		})
	}
}

func TestSpendLimit_NATSOutageBlocksOnlyPaidCalls(t *testing.T) {
	processes := startProcesses(t, startPricedSimulator(t), fiveCallBudgetYAML)
	routerURL := processes[fleet.Router].URL

	processes.killServices(fleet.NATS)

	result := sendPaidCall(routerURL)
	if result.StatusCode != http.StatusServiceUnavailable || !strings.Contains(result.body, `"unconfirmed"`) {
		t.Errorf("paid call: status = %d, expected 503 with the scope unconfirmed: %s", result.StatusCode, result.body)
	}
	callProfile(t, routerURL, "free")
}
