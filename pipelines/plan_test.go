package pipelines_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/schema"
)

const (
	datasetMember = `"dataset": ` + capitalsDataset + ", "
	harnessMember = `"harness": ` + freeHarness
)

// invalidRequests maps the members of a request to substrings of its expected problems.
var invalidRequests = map[string][]string{
	`"dataset": {"id": "nope"}, "harness": {"id": "agent", "version": "1.4.0"}, "judges": [{"id": "tone"}]`: {
		`dataset: dataset "nope" not found at version latest`,
		`harness: harness "agent" not found at version 1.4.0`,
		`judges[0]: judge "tone" not found`,
	},
	`"dataset": {"cases": [{"id": 1, "input": "a"}, {"id": "1", "input": null, "expect": 2}]}, ` + harnessMember: {
		`dataset.cases[1]: duplicate id "1"; first used by cases[0]`,
		"dataset.cases[1].input: must not be null",
		"dataset.cases[1].expect: unknown key",
	},
	`"dataset": {"cases": []}, ` + harnessMember: {
		"dataset.cases: has 0 cases",
	},
	`"dataset": {"cases": [{"id": "a", "input": "a"}], "judges": ["nope"]}, ` + harnessMember: {
		`dataset.judges[0].type: unknown type "nope"`,
	},
	`"dataset": {"cases": [{"id": "a", "input": "a", "expected": " "}]}, "judges": ["contains"], ` + harnessMember: {
		`judge "contains" cannot grade case "a": field "expected" is missing or empty`,
	},
	datasetMember + harnessMember + `, "trials": 101, "concurrency": 0, "maxUsd": -1, "url": "x"`: {
		"trials: must be from 1 to 100",
		"concurrency: must be from 1 to 256",
		"maxUsd: must be 0 or more",
		"url: unknown key",
	},
	datasetMember + harnessMember + `, "judges": ["exact", "exact", "number"]`: {
		`judges[1]: duplicate metric name "exact"`,
		`case "fr": field "expected" must be a number such as 1234.5, 1,234.5 or 3/4, not "Paris"`,
	},
	datasetMember + harnessMember + `, "pins": {"prompt": "{{expected}} {{input", "model": "fast"}`: {
		"harness.prompt: unknown placeholder {{expected}}",
		"has no closing }}",
		"harness.model: must be PROVIDER/MODEL",
	},
	datasetMember + harnessMember + `, "pins": {"prompt": "Hello"}`: {
		"harness.prompt: has no {{input}}",
	},
	datasetMember + harnessMember + `, "pins": {"prompt": "{{input.city}}"}`: {
		`dataset.cases[0]: case "fr": input has no value for the placeholder {{input.city}}`,
	},
	datasetMember + harnessMember + `, "pins": {"type": "command"}`: {
		"harness.command: is missing",
	},
	datasetMember + `"harness": {"type": "command", "command": ["true"]}`: {
		"harness.type: a command harness is not allowed on a server",
	},
	datasetMember + `"harness": {"type": "http", "target": "http://127.0.0.1:0"}`: {
		`harness.target: unknown target "http://127.0.0.1:0"`,
	},
	datasetMember + `"trials": 2`: {
		"harness: is missing",
	},
	datasetMember + `"pull": "prod"`: {
		`unknown trace source "prod"`,
	},
	datasetMember + harnessMember + `, "pull": "prod"`: {
		"only one of",
	},
	datasetMember + `"traces": [{"caseId": "xx", "events": []}]`: {
		`traces[0].caseId: the dataset has no case "xx"`,
	},
	datasetMember + `"traces": [{"caseId": "fr", "events": [{"kind": "message"}, {"kind": "x"}]}]`: {
		"traces[0].events[0].text: is missing",
		`traces[0].events[1].kind: unknown event kind "x"`,
	},
}

func TestPrepare_InvalidRequestReportsEachProblemWithPath(t *testing.T) {
	for members, expectedMessages := range invalidRequests {
		request, err := pipelines.ParseRequest([]byte("{" + members + "}"))
		if err == nil {
			_, err = pipelines.Prepare(t.Context(), request, pipelines.Env{Resolve: definitionStore{}.resolveDefinition})
		}
		problems, _ := errors.AsType[schema.Problems](err)
		for _, expected := range expectedMessages {
			assertContains(t, "problems of "+members, problems.Error(), expected)
		}
	}
}

func TestPrepare_ReturnsResolverError(t *testing.T) {
	errUnavailable := errors.New("database is unavailable")
	env := pipelines.Env{Resolve: func(context.Context, pipelines.Kind, string, string) ([]byte, string, error) {
		return nil, "", errUnavailable
	}}
	_, err := pipelines.Prepare(t.Context(), buildRequest(t, `"harness": {"id": "agent"}`), env)
	assertErrorIs(t, err, errUnavailable)
}

func TestCanonicalize_SortsKeysAndRemovesEscapes(t *testing.T) {
	canonical, err := pipelines.Canonicalize(pipelines.KindJudge, []byte("\ufeff"+`{ "value": "\u00e9", "type": "contains" }`))
	requireNoError(t, err)
	assertEqual(t, "canonical JSON", string(canonical), `{"type":"contains","value":"é"}`)
}

func TestCanonicalize_RejectsInvalidOrLocalOnlyDefinition(t *testing.T) {
	for kind, definition := range map[pipelines.Kind]string{
		pipelines.KindJudge:   `{"type": "regex", "pattern": "("}`,
		pipelines.KindHarness: `{"type": "command", "command": ["true"]}`,
		pipelines.KindDataset: `{"cases": [{"id": "a", "input": "a"}], "judges": [{"type": "nope"}]}`,
	} {
		if _, err := pipelines.Canonicalize(kind, []byte(definition)); err == nil {
			t.Errorf("Canonicalize(%s, %s) succeeded, expected an error", kind, definition)
		}
	}
}

func TestVerify_ReportsDriftedAndMissingDefinitions(t *testing.T) {
	env, _ := startRouter(t)
	store := definitionStore{"dataset smoke": {capitalsDataset}, "harness agent": {freeHarness}, "judge tone": {rubricJudge}}
	env.Resolve = store.resolveDefinition
	members := []string{
		`"dataset": {"id": "smoke", "version": "latest"}`,
		`"harness": {"id": "agent", "version": "1"}`,
		`"judges": [{"id": "tone"}], "pins": {"temperature": 0}`,
	}
	plan := preparePlan(t, env, members...)
	card := runPlan(t, plan, &memoryJournal{}).Scorecard
	origin := gjson.GetBytes(card.Extra["origin"], "[dataset.version,pinOverrides,verdictPolicy.passesWhenAll]").Raw
	assertEqual(t, "origin", origin, `["1",{"temperature":0},{"tone":0.5}]`)
	if plan.ComputeManifest().Harness == preparePlan(t, env, members[:2]...).ComputeManifest().Harness {
		t.Error("pins did not change the harness digest")
	}

	verifyRequest := func(request pipelines.Request) string {
		return fmt.Sprint(pipelines.Verify(t.Context(), request, pipelines.ParseManifest(card), store.resolveDefinition))
	}
	assertEqual(t, "checks without changes", verifyRequest(buildRequest(t, members...)),
		"[{cases match} {grading match} {harness match} {judges.tone match} {verdictPolicy match}]")

	store["dataset smoke"] = append(store["dataset smoke"], strings.Replace(capitalsDataset, "Abuja", "Lagos", 1))
	store["judge tone"] = append(store["judge tone"], strings.Replace(rubricJudge, "{", `{"threshold": 0.9, `, 1))
	assertEqual(t, "checks after new versions", verifyRequest(buildRequest(t, members...)),
		"[{cases drifted} {grading match} {harness match} {judges.tone drifted} {verdictPolicy drifted}]")

	encoded, err := schema.Marshal(plan.PinnedRequest())
	requireNoError(t, err)
	pinned, err := pipelines.ParseRequest(encoded)
	requireNoError(t, err)
	resumed, err := pipelines.Prepare(t.Context(), pinned, env)
	requireNoError(t, err)
	assertEqual(t, "manifest difference after resuming", cmp.Diff(plan.ComputeManifest(), resumed.ComputeManifest()), "")

	delete(store, "judge tone")
	store["harness agent"] = []string{"corrupt"}
	assertEqual(t, "checks after deletion and corruption", verifyRequest(pinned),
		"[{cases match} {grading missing} {harness unverifiable} {judges.tone missing} {verdictPolicy missing}]")
}

func TestCheckModels_RejectsUnknownModelsWithoutCallingProviders(t *testing.T) {
	env, sim := startRouter(t)
	checkModels := func(members ...string) error {
		return pipelines.CheckModels(t.Context(), env.Router, preparePlan(t, env, members...).ListModels())
	}
	requireNoError(t, checkModels(`"harness": {"type": "model", "model": "paid/large"}, "judges": [`+rubricJudge+`]`))

	unknownModels := []string{
		`"harness": {"type": "model", "model": "unknown/large"}`,
		`"judges": ["exact", ` + strings.Replace(rubricJudge, "grader", "garder", 1) + `]`,
	}
	message := fmt.Sprint(checkModels(unknownModels...))
	assertContains(t, "error", message, "harness.model: ")
	assertContains(t, "error", message, "judges[1].model: ")
	assertEqual(t, "provider call count", sim.CallCount("large")+sim.CallCount("grader"), 0)

	env.Router.URL = testkit.StartDroppingServer(t, "http")
	assertEqual(t, "error with an unreachable router", checkModels(unknownModels...), nil)
}
