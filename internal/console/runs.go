package console

import (
	"context"
	"encoding/json"

	"github.com/evalloop/evalloop/client"
)

// isRun reports whether the registry executed record as a run. A pushed scorecard has no stored trials.
func isRun(record client.Record) bool { return record.Kind != "" }

type runsView struct {
	StatusLinks []link
	Runs        paginated[client.Record]
}

func loadRunsPage(r *pageRequest) (any, error) {
	status, links, err := r.parseEnumParam("status",
		"all", client.StatusRunning, client.StatusQueued, client.StatusSucceeded, client.StatusFailed, client.StatusCancelled)
	view := &runsView{StatusLinks: links}
	if err != nil {
		return view, err
	}

	filter := client.RunFilter{Source: r.GetParam("source"), Schedule: r.GetParam("schedule"), Cursor: r.GetParam("cursor")}
	if status != "all" {
		filter.Status = status
	}
	list, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.Page, error) {
		return registry.ListRuns(ctx, filter)
	})
	view.Runs = wrapCursorPage(r, list.Items, list.Next)
	return view, err
}

type runView struct {
	client.Record
	Inputs       runInputs
	VerdictLinks []link
	Trials       paginated[client.Trial]
}

// runInputs is the decoded Origin of a run. It omits inline definitions, which have no id. The fields have no tags, so
// decoding relies on the case-insensitive matching of encoding/json.
type runInputs struct {
	Dataset, Harness *client.Definition
	Judges           []client.Definition
	PinOverrides     map[string]json.RawMessage
	PulledFrom       string
	VerdictPolicy    struct{ PassesWhenAll map[string]*float64 }
}

func loadRunPage(r *pageRequest) (any, error) {
	record, err := r.getRecord(r.GetParam("id"))
	view := &runView{Record: record}
	if err != nil || !isRun(record) {
		return view, err
	}
	if len(record.Origin) > 0 {
		if err := json.Unmarshal(record.Origin, &view.Inputs); err != nil {
			return view, err
		}
	}

	var verdict string
	if verdict, view.VerdictLinks, err = r.parseEnumParam("verdict", "all", "fail", "unmeasured", "pass"); err != nil {
		return view, err
	}
	filter := client.TrialFilter{Cursor: r.GetParam("cursor")}
	if verdict != "all" {
		filter.Verdicts = []string{verdict}
	}
	view.Trials, err = r.listTrials(record.ID(), filter)
	return view, err
}
