package pipelines_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/pipelines"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestResume_DiscardsAnswersOnlyIfFingerprintedFileChanges(t *testing.T) {
	for _, test := range []struct {
		changedFile, filesMember string
		expectedOutdated         int
	}{
		{"run/agent", "", 2},
		{"run/lib/tools.py", "", 2},
		{"run/settings.json", "", 2},
		{"shared/helper.sh", "", 2},
		{"run/calls.log", "", 0},
		{"run/node_modules/x.js", "", 0},
		{"run/prompts/a.txt", `, "files": ["prompts/"]`, 2},
		{"run/prompts/a.txt", `, "files": ["prompts/*.txt"]`, 2},
		{"run/lib/tools.py", `, "files": ["agent"]`, 0},
		{"run/lib/tools.py", `, "files": ["."]`, 2},
		{"run/program.runs/1.jsonl", `, "files": ["."]`, 0},
	} {
		root := t.TempDir()
		for _, name := range []string{"run/agent", "shared/main.sh", test.changedFile} {
			writeFile(t, filepath.Join(root, name), "echo Paris")
		}
		var env pipelines.Env
		env.CommandDir = filepath.Join(root, "run")
		harness := `"harness": {"type": "command", "command": ["sh", "agent", "--config=settings.json", "../shared/main.sh"]` +
			test.filesMember + `}`
		journal := &memoryJournal{}
		runPlan(t, preparePlan(t, env, harness), journal)

		writeFile(t, filepath.Join(root, test.changedFile), "echo Abuja")
		progress := runPlan(t, preparePlan(t, env, harness), journal).Progress
		label := test.changedFile + test.filesMember
		assertEqual(t, label+": outdated trials", progress.Outdated, test.expectedOutdated)
		assertEqual(t, label+": resumed trials", progress.Resumed, 2-test.expectedOutdated)

		if test.expectedOutdated > 0 {
			_, err := pipelines.PrepareRescore(t.Context(), buildRequest(t, harness), env, journal.trials[:3])
			assertContains(t, "error for mixed fingerprints", fmt.Sprint(err), "from different versions")
		}
	}
}

func TestResume_RetriesOnlyUnmeasuredSteps(t *testing.T) {
	env, sim := startRouter(t)
	plan := preparePlan(t, env, harnessMember, `"judges": ["exact", `+rubricJudge+`]`)
	journal := &memoryJournal{}

	sim.SetModel("acme/small", simulator.Behaviour{Status: http.StatusServiceUnavailable})
	result := runPlan(t, plan, journal)
	assertEqual(t, "progress during a provider outage", result.Progress, client.Progress{Total: 2, Done: 2, Unmeasured: 2})
	assertEqual(t, "scores", formatScores(result), "")

	sim.SetModel("acme/small", simulator.Behaviour{Text: "Paris"})
	sim.SetModel("grader", simulator.Behaviour{Text: `The answer says {"score": 1}`})
	result = runPlan(t, plan, journal)
	assertEqual(t, "unmeasured trials with a failing judge", result.Progress.Unmeasured, 2)
	const expectedPrefix = `judge "rubric" failed: model response is not a JSON object`
	if actual := result.Trials[0].Error; !strings.HasPrefix(actual, expectedPrefix) {
		t.Errorf("trial error = %q, expected prefix %q", actual, expectedPrefix)
	}

	harnessCallCount := sim.CallCount("acme/small")
	sim.SetModel("grader", simulator.Behaviour{Text: "```json\n{\"score\": 1}\n```"})
	assertEqual(t, "scores", formatScores(runPlan(t, plan, journal)), "pass_rate=0.5/2 exact=0.5/2 rubric=1/2")
	assertEqual(t, "resumed trials", runPlan(t, plan, journal).Progress.Resumed, 2)
	assertEqual(t, "harness call count", sim.CallCount("acme/small"), harnessCallCount)
	assertEqual(t, "judge call count", sim.CallCount("grader"), 4)

	runPlan(t, preparePlan(t, env, harnessMember, `"pins": {"temperature": 1}`), journal)
	assertEqual(t, "harness call count after a pin changed", sim.CallCount("acme/small"), harnessCallCount+2)
}

func TestRun_JournalErrorStopsRunBeforeModelJudge(t *testing.T) {
	env, sim := startRouter(t)
	errDiskFull := errors.New("disk is full")
	plan := preparePlan(t, env, harnessMember, `"judges": [`+rubricJudge+`], "trials": 50`)
	_, err := plan.Run(t.Context(), &memoryJournal{beforeAppend: func([]pipelines.Trial) error { return errDiskFull }}, nil)
	assertErrorIs(t, err, errDiskFull)
	assertEqual(t, "judge call count", sim.CallCount("grader"), 0)
	if callCount := sim.CallCount("acme/small"); callCount > pipelines.DefaultConcurrency {
		t.Errorf("harness call count = %d, expected at most %d", callCount, pipelines.DefaultConcurrency)
	}
}

func TestResume_ReusesAnswersAfterCancellation(t *testing.T) {
	env, sim := startRouter(t)
	sim.SetModel("grader", simulator.Behaviour{Fault: simulator.FaultHang})
	plan := preparePlan(t, env, harnessMember, `"judges": [`+rubricJudge+`]`)
	journal := &memoryJournal{}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := plan.Run(ctx, journal, nil)
		done <- err
	}()
	testkit.WaitUntil(t, "the judge model has received both answers", func() bool { return sim.CallCount("grader") == 2 })
	cancel()
	assertErrorIs(t, <-done, context.Canceled)

	sim.SetModel("grader", simulator.Behaviour{Text: `{"score": 0}`})
	assertEqual(t, "scores", formatScores(runPlan(t, plan, journal)), "pass_rate=0/2 rubric=0/2")
	assertEqual(t, "harness call count", sim.CallCount("acme/small"), 2)
}
