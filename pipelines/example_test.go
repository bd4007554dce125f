package pipelines_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/journal"
)

const exampleDataset = `{"cases": [
	{"id": "fr", "input": "France", "expected": "Paris"},
	{"id": "ng", "input": "Nigeria", "expected": "Abuja"}]}`

const exampleTraces = `[
	{"caseId": "fr", "events": [{"kind": "message", "role": "assistant", "text": "It is Paris."}]},
	{"caseId": "ng", "events": [{"kind": "message", "role": "assistant", "text": "Lagos"}]}]`

// This example grades answers from traces. To run a model harness, set Env.Router.
func Example() {
	ctx := context.Background()
	env := pipelines.Env{}
	request, err := pipelines.ParseRequest([]byte(`{
		"dataset": ` + exampleDataset + `, "traces": ` + exampleTraces + `, "judges": ["contains"]}`))
	exitOnError(err)
	plan, err := pipelines.Prepare(ctx, request, env)
	exitOnError(err)
	exitOnError(pipelines.CheckModels(ctx, env.Router, plan.ListModels()))

	dir, err := os.MkdirTemp("", "run")
	exitOnError(err)
	defer os.RemoveAll(dir)
	file, err := journal.Open(filepath.Join(dir, "1.jsonl"))
	exitOnError(err)
	defer file.Close()

	result, err := plan.Run(ctx, file, nil)
	exitOnError(err)
	for _, score := range result.Scorecard.Scores {
		fmt.Println(score.Metric, score.Value, "over", score.N)
	}
	// Output:
	// pass_rate 0.5 over 2
	// contains 0.5 over 2
}

// This example grades a finished run's answers with a different judge.
func ExamplePrepareRescore() {
	ctx := context.Background()
	request, err := pipelines.ParseRequest([]byte(`{"dataset": ` + exampleDataset + `, "traces": ` + exampleTraces + `}`))
	exitOnError(err)
	plan, err := pipelines.Prepare(ctx, request, pipelines.Env{})
	exitOnError(err)
	var original pipelines.Journal = &memoryJournal{}
	result, err := plan.Run(ctx, original, nil)
	exitOnError(err)
	fmt.Println("exact:", result.Progress.Passed, "passed")

	trials, err := original.Load(ctx)
	exitOnError(err)
	request.Judges = []pipelines.Ref{{Inline: []byte(`{"type": "contains"}`)}}
	plan, err = pipelines.PrepareRescore(ctx, request, pipelines.Env{}, trials)
	exitOnError(err)
	result, err = plan.Run(ctx, &memoryJournal{}, nil)
	exitOnError(err)
	fmt.Println("contains:", result.Progress.Passed, "passed")
	// Output:
	// exact: 0 passed
	// contains: 1 passed
}

// This example detects that the latest version of a stored dataset differs from the one that a run used.
func ExampleVerify() {
	ctx := context.Background()
	latestDataset := exampleDataset
	var resolver pipelines.Resolver = func(context.Context, pipelines.Kind, string, string) ([]byte, string, error) {
		return []byte(latestDataset), "1", nil
	}
	request, err := pipelines.ParseRequest([]byte(`{"dataset": {"id": "capitals"}, "harness": {"type": "model", "model": "p/m"}}`))
	exitOnError(err)
	plan, err := pipelines.Prepare(ctx, request, pipelines.Env{Resolve: resolver})
	exitOnError(err)

	latestDataset = `{"cases": [{"id": "tg", "input": "Togo", "expected": "Lomé"}]}`
	for _, check := range pipelines.Verify(ctx, request, plan.ComputeManifest(), resolver) {
		fmt.Println(check.Subject, check.Status)
	}
	// Output:
	// cases drifted
	// grading match
	// harness match
	// judges.exact match
	// verdictPolicy match
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
