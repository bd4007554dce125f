package gateway

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/feed"
	"github.com/evalloop/evalloop/routing/spend"
)

type healthResponse struct {
	Breakers   []routing.BreakerHealth `json:"breakers"`
	Events     *eventCounts            `json:"events,omitempty" jsonschema_description:"Event counters. Omitted in standalone mode."`
	Models     routing.ModelCheck      `json:"models"`
	Name       string                  `json:"name"`
	Profiles   []string                `json:"profiles"`
	Scorecards []feed.Status           `json:"scorecards"`
	Spend      *spendHealth            `json:"spend,omitempty" jsonschema_description:"Pool usage. Omitted if no spend limit is set."`
}

type eventCounts struct {
	Dropped   int64 `json:"dropped"`
	Published int64 `json:"published"`
	Queued    int64 `json:"queued"`
}

// spendHealth has either Day and Month, or Problem.
type spendHealth struct {
	Day     *spend.Usage `json:"day,omitempty"`
	Month   *spend.Usage `json:"month,omitempty"`
	Problem string       `json:"problem,omitempty" jsonschema_description:"The error from reading the spend ledger."`
}

func (s *Service) handleGetHealth(g *generation, c *gin.Context) error {
	health := healthResponse{
		Name:       g.router.Name(),
		Profiles:   g.router.ListProfiles(),
		Scorecards: g.feed.ListStatuses(),
		Breakers:   g.router.ListBreakers(),
		Models:     g.router.LastModelCheck(),
	}
	if report, err := g.router.Spend(c.Request.Context()); err != nil {
		health.Spend = &spendHealth{Problem: err.Error()}
	} else if report != nil {
		health.Spend = &spendHealth{Day: &report.Day, Month: &report.Month}
	}
	if s.events != nil {
		counts := s.events.Counts()
		health.Events = &eventCounts{Dropped: counts.Dropped, Published: counts.Published, Queued: counts.Queued}
	}
	c.PureJSON(http.StatusOK, health)
	return nil
}

func handleCheckModels(g *generation, c *gin.Context) error {
	c.PureJSON(http.StatusOK, g.router.CheckModels(c.Request.Context()))
	return nil
}

func handleListCandidates(g *generation, c *gin.Context) error {
	c.PureJSON(http.StatusOK, g.router.ListCandidates())
	return nil
}

func handleGetOrder(g *generation, c *gin.Context) error {
	order, err := g.router.ExplainOrder(cmp.Or(c.Query("profile"), string(routing.Fast)))
	if err != nil {
		return writeRoutingError(c, providers.ChatFormat, err)
	}
	c.PureJSON(http.StatusOK, order)
	return nil
}
