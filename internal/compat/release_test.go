package compat

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/backup/restore"
	"github.com/evalloop/evalloop/internal/evalctl"
	"github.com/evalloop/evalloop/internal/registry/pgtest"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestReleasedBackup_RestoresAllDataAndResumesStoredJobs(t *testing.T) {
	t.Parallel()
	dataDirectory := t.TempDir()
	configPath := filepath.Join(t.TempDir(), "evalloop.yaml")
	must(0, os.WriteFile(configPath, []byte("nats: {listen: '127.0.0.1:0'}\ndataDir: "+dataDirectory), 0o600))
	runCommand(t, restore.NewCommand(), extractArchive(t, "backup.zip"), "--config", configPath)

	d := startDeployment(t, dataDirectory, "")
	d.assertResponses(readJSONFile[[]exchange](filepath.Join(releaseDirectory, "backup-responses.json")))
	d.assertStoredJobsRun()
}

func TestReleasedPostgreSQL_ServesAllDataAndResumesStoredJobs(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.CreateSchema(t)
	connection := must(pgx.Connect(t.Context(), databaseURL))
	defer connection.Close(t.Context())
	must(connection.Exec(t.Context(), string(must(os.ReadFile(filepath.Join(releaseDirectory, "postgres.sql"))))))

	d := startDeployment(t, t.TempDir(), databaseURL)
	d.assertResponses(readJSONFile[[]exchange](filepath.Join(releaseDirectory, "postgres-responses.json")))
	d.assertStoredJobsRun()
}

// assertStoredJobsRun resumes the release's failed run, fires its schedule, and gates the result against its baseline.
func (d *deployment) assertStoredJobsRun() {
	t := d.t
	registry := client.NewRegistry(d.RegistryURL, client.WithToken(d.secrets["ops"]))
	waitForSuccess := func(id string) (record client.Record) {
		testkit.WaitUntil(t, "run "+id+" finishes", func() bool {
			record = must(registry.GetRecord(t.Context(), id))
			return record.IsFinished()
		})
		if record.Status != client.StatusSucceeded {
			t.Fatalf("run %s has status %s: %s", id, record.Status, record.Error)
		}
		return record
	}

	failedRun := must(registry.ListRuns(t.Context(), client.RunFilter{Status: client.StatusFailed})).Items[0]
	must(registry.ResumeRun(t.Context(), failedRun.ID(), client.ResumeRequest{MaxUSD: new(1.0)}))
	progress := waitForSuccess(failedRun.ID()).Progress
	if progress.Done != 6 || progress.Resumed != 1 || d.completionCount.Load() != 5 {
		t.Errorf("progress = %+v after %d completions, expected 1 resumed and 5 new trials", progress, d.completionCount.Load())
	}

	newRun := waitForSuccess(must(registry.FireSchedule(t.Context(), "nightly")).ScorecardID)
	result := must(registry.RunGate(t.Context(), client.GateRequest{Baseline: "atlas@1", Candidate: newRun.ID()}))
	if !result.Decision.Passed {
		t.Errorf("gate against the released baseline: verdict %s, reasons %+v", result.Verdict, result.Reasons)
	}
	for _, check := range must(registry.VerifyManifest(t.Context(), "atlas@1")).Checks {
		if check.Status != client.CheckMatch {
			t.Errorf("manifest entry %s has status %s, expected match", check.Subject, check.Status)
		}
	}
}

func TestReleasedTokenFile_EnforcesRolesProfilesAndRevocation(t *testing.T) {
	t.Parallel()
	d := startDeployment(t, t.TempDir(), "")
	newChatRequest := func(model string) exchange {
		body := `{"model": "` + model + `", "messages": [{"role": "user", "content": "Hi"}]}`
		return exchange{Service: "router", Token: "shop", Path: "/v1/chat/completions", Body: json.RawMessage(body)}
	}
	for _, test := range []struct {
		request        exchange
		expectedStatus int
	}{
		{newChatRequest("fast"), http.StatusOK},
		{newChatRequest("strong"), http.StatusForbidden},
		{exchange{Service: "registry", Token: "ci", Path: "/scorecards"}, http.StatusOK},
		{exchange{Service: "registry", Token: "shop", Path: "/scorecards"}, http.StatusForbidden},
		{exchange{Service: "registry", Token: "retired", Path: "/scorecards"}, http.StatusUnauthorized},
	} {
		if status, body := d.sendRequest(test.request); status != test.expectedStatus {
			t.Errorf("%s as %s: status %d, expected %d: %v", test.request.Path, test.request.Token, status, test.expectedStatus, body)
		}
	}
}

func TestReleasedJournal_ResumesWithoutRepeatingCallsAndPassesGate(t *testing.T) {
	t.Parallel()
	d := startDeployment(t, t.TempDir(), "")
	directory := extractArchive(t, "run.zip")

	// Keep the first two of six trials, as if the run had been killed. Each trial has four journal lines.
	journalPath := filepath.Join(directory, "capitals.runs", "1.jsonl")
	lines := slices.Collect(bytes.Lines(must(os.ReadFile(journalPath))))
	must(0, os.WriteFile(journalPath, slices.Concat(lines[:8]...), 0o600))
	must(0, os.Remove(filepath.Join(directory, "capitals.runs", "1.ended")))

	baselinePath := filepath.Join(directory, "baseline.json")
	outputPath := filepath.Join(directory, "output.json")
	runCommand(t, evalctl.NewCommand(getTestTime), "run", filepath.Join(directory, "capitals.yaml"),
		"--router", d.RouterURL, "--router-token", d.secrets["ops"], "--out", outputPath, "--gate", baselinePath)

	if count := d.completionCount.Load(); count != 8 {
		t.Errorf("the provider received %d requests, expected 8: an answer and a rubric grade for each of 4 trials", count)
	}
	baseline := readJSONFile[map[string]any](baselinePath)
	output := readJSONFile[map[string]any](outputPath)
	removeAddedFields(output, baseline)
	for _, key := range []string{"manifest", "cases", "scores"} {
		if diff := cmp.Diff(baseline[key], output[key]); diff != "" || baseline[key] == nil {
			t.Errorf("%s (-release +current):\n%s", key, diff)
		}
	}
}
