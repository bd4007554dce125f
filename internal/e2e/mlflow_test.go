//go:build unix

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/mlflowtest"
)

func TestSchedule_PullWritesScoresBackToRealMLflow(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	mlflowURL, readScores := mlflowtest.Start(t)
	cfg := parseConfig(fmt.Sprintf(`
dataDir: %q
nats: {url: %q}
router: {url: %q}
registry: {listen: "127.0.0.1:0", sources: {prod: {type: mlflow, url: %q, experiment: support desk}}}`,
		t.TempDir(), testkit.StartDroppingServer(t, "nats"), testkit.StartDroppingServer(t, "http"), mlflowURL))
	service := must(registry.Start(cfg, testkit.NewLogger(t), time.Now))
	defer service.Close()
	registryClient := client.NewRegistry(service.URL)
	pull := []byte(`{"source": "prod", "publishAs": "production",
		"dataset": {"cases": [{"id": "fr", "input": "France", "expected": "Paris"}]}}`)
	must(registryClient.PutSchedule(t.Context(), "pull", client.ScheduleSpec{Cron: "@yearly", Pull: pull}))

	for _, expected := range []string{"production@1 &{2 4 2 }", "production@2 &{2 4 0 }"} {
		record := waitForRun(t, registryClient, must(registryClient.FireSchedule(t.Context(), "pull")).ScorecardID)
		if actual := fmt.Sprint(record.Ref(), " ", record.Pull); actual != expected {
			t.Errorf("ref and pull counts = %s, expected %s; run error: %s", actual, expected, record.Error)
		}
	}

	const expectedScores = "[('exact', 1.0, 'pass')]\n[('exact', 0.0, 'fail')]\n[]\n[]\n[]\n[]\n"
	if actual := readScores(); actual != expectedScores {
		t.Errorf("scores read by the MLflow client = %q, expected %q", actual, expectedScores)
	}
}
