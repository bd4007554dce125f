package console

import (
	"net/http"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/pipelines"
)

type scorecardsView struct {
	KindLinks []link
	Kind      string
	Records   paginated[client.Record]
}

func loadScorecardsPage(r *pageRequest) (any, error) {
	kind, links, err := r.parseEnumParam("show", "sources", "versions", "drafts")
	view := &scorecardsView{Kind: kind, KindLinks: links}
	if err != nil {
		return view, err
	}

	options := client.ListOptions{Newest: kind == "sources", Drafts: kind == "drafts", Limit: pageSize}
	view.Records, err = r.listScorecards(options)
	return view, err
}

// scorecardHeader is the view model of the title and tabs that the pages of one scorecard share.
type scorecardHeader struct {
	// Record is nil if the ref could not be resolved.
	Record *client.Record
	Tabs   []link
	// BaselineRef is the default baseline for a comparison, or "".
	BaselineRef string
}

// loadHeader fills h from the parameter ref. currentTab is the name of the displayed page.
func (h *scorecardHeader) loadHeader(r *pageRequest, currentTab string) error {
	ref := r.GetParam("ref")
	record, err := r.getRecord(ref)
	if err != nil {
		return err
	}
	if record.Status != client.StatusSucceeded {
		return httpserver.NewError(http.StatusConflict,
			"run %s has no scores because its status is %s; see the Runs page", record.ID(), record.Status)
	}

	newTab := func(pageName, label, count string) link {
		url := r.BuildPageURL(pageName, "ref", ref, "measure", r.GetParam("measure"))
		return link{Label: label, URL: url, Current: pageName == currentTab, Count: count}
	}
	h.Record = &record
	h.BaselineRef = findBaselineRef(record)
	h.Tabs = []link{
		newTab("leaderboard", "Leaderboard", ""),
		newTab("history", "History", ""),
		newTab("cases", "Cases", ""),
		newTab("decisions", "Decisions", formatCount(len(record.Decisions))),
	}
	return nil
}

// findBaselineRef returns the ref of the previous version or, for a draft, of its source's newest version.
// It returns "" if there is neither.
func findBaselineRef(record client.Record) string {
	switch {
	case record.Draft && record.Source != pipelines.DraftSource:
		return record.Source
	case record.Version > 1:
		return client.DocumentInfo{Source: record.Source, Version: record.Version - 1}.Ref()
	}
	return ""
}

func loadDecisionsPage(r *pageRequest) (any, error) {
	view := &scorecardHeader{}
	return view, view.loadHeader(r, "decisions")
}
