package console

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
)

// page describes one console page.
type page struct {
	// name is the last segment of the page's path, and the name of its template in templates/pages.
	name  string
	title string
	// section is the name of the menu entry to highlight. A page is in the menu if section equals name.
	section string
	rule    access.Rule
	load    pageLoader
}

// pageLoader returns a page's view model. On failure it also returns a partial model, for the heading and the form.
type pageLoader func(*pageRequest) (any, error)

const homePage = "live"

// pages is in menu order.
var pages = []page{
	{homePage, "Live models", homePage, access.ReadLive, loadLivePage},
	{"routers", "Routers", "routers", access.ReadLive, loadRoutersPage},
	{"sql", "SQL", "sql", access.ReadLive, loadSQLPage},
	{"scorecards", "Scorecards", "scorecards", access.ReadRegistry, loadScorecardsPage},
	{"leaderboard", "Leaderboard", "scorecards", access.ReadRegistry, loadLeaderboardPage},
	{"history", "History", "scorecards", access.ReadRegistry, loadHistoryPage},
	{"cases", "Cases", "scorecards", access.ReadRegistry, loadCasesPage},
	{"case", "Case", "scorecards", access.ReadEvaluations, loadCasePage},
	{"decisions", "Decisions", "scorecards", access.ReadRegistry, loadDecisionsPage},
	{"diff", "Compare", "diff", access.ReadRegistry, loadDiffPage},
	{"decision", "Decision", "labels", access.ReadRegistry, loadDecisionPage},
	{"labels", "Labels", "labels", access.ReadRegistry, loadLabelsPage},
	{"claims", "Claims", "claims", access.ReadRegistry, newListLoader((*client.Registry).ListClaims)},
	{"releases", "Releases", "releases", access.ReadRegistry, newListLoader((*client.Registry).ListReleases)},
	{"views", "Saved views", "views", access.ReadRegistry, newListLoader((*client.Registry).ListViews)},
	{"view", "Saved view", "views", access.ReadRegistry, loadSavedViewPage},
	{"runs", "Runs", "runs", access.ReadRegistry, loadRunsPage},
	{"run", "Run", "runs", access.ReadEvaluations, loadRunPage},
	{"schedules", "Schedules", "schedules", access.ReadEvaluations, newListLoader((*client.Registry).ListSchedules)},
	{"unmeasured", "Unmeasured", "unmeasured", access.ReadRegistry, loadUnmeasuredPage},
}

func buildPagePath(name string) string {
	if name == homePage {
		return "/"
	}
	return pathPrefix + name
}
