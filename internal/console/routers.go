package console

import (
	"context"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/feed"
	"github.com/evalloop/evalloop/routing/spend"
)

// routerHealth is the response of a router's GET /health.
type routerHealth struct {
	Name       string                  `json:"name"`
	Profiles   []string                `json:"profiles"`
	Scorecards []feed.Status           `json:"scorecards"`
	Breakers   []routing.BreakerHealth `json:"breakers"`
	Models     routing.ModelCheck      `json:"models"`
	Spend      *spendStatus            `json:"spend"`
	Events     *eventCounts            `json:"events"`
}

type spendStatus struct {
	spend.Report
	Problem string `json:"problem"`
}

type eventCounts struct {
	Published int `json:"published"`
	Queued    int `json:"queued"`
	Dropped   int `json:"dropped"`
}

type routersView struct {
	RouterLinks []link
	Host        string
	routerHealth
	Orders paginated[routing.Order]
	// SelectedOrder is the order of the parameter profile, or a default.
	SelectedOrder *routing.Order
	BreakerRows   paginated[routing.BreakerHealth]
}

func loadRoutersPage(r *pageRequest) (any, error) {
	view := &routersView{}
	target, err := view.selectRouter(r)
	if err != nil {
		return view, err
	}
	err = callRouter(r, target, func(ctx context.Context, router *client.Router) (err error) {
		if view.routerHealth, err = router.GetHealth[routerHealth](ctx); err != nil {
			return err
		}
		return view.loadOrders(ctx, r, router)
	})
	if err != nil {
		return view, err
	}
	if profile := r.GetParam("profile"); view.SelectedOrder == nil && profile != "" {
		return view, httpserver.NewError(http.StatusNotFound, "the router has no profile %.80q", profile)
	}

	slices.SortStableFunc(view.Breakers, func(a, b routing.BreakerHealth) int {
		return compareTrueFirst(isTripped(a), isTripped(b))
	})
	view.BreakerRows = paginate(r, "breakers", view.Breakers)
	return view, nil
}

// selectRouter accepts only a configured router in the parameter router, so a request cannot supply an address.
func (v *routersView) selectRouter(r *pageRequest) (backend, error) {
	var hosts []string
	for _, router := range r.backends.routers {
		hosts = append(hosts, router.formatHost())
	}

	var err error
	if v.Host, v.RouterLinks, err = r.parseEnumParam("router", hosts...); err != nil {
		return backend{}, err
	}
	// The other parameters, such as profile, may be invalid at another router.
	for i, host := range hosts {
		v.RouterLinks[i].URL = r.BuildPageURL("routers", "router", host)
	}
	return r.backends.routers[slices.Index(hosts, v.Host)], nil
}

// loadOrders fetches the orders of the current page of v.Profiles, and of the selected profile.
func (v *routersView) loadOrders(ctx context.Context, r *pageRequest, router *client.Router) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentCalls)
	startFetch := func(profile string, order *routing.Order) {
		group.Go(func() (err error) {
			*order, err = router.GetOrder[routing.Order](ctx, profile)
			return err
		})
	}

	profiles := paginate(r, "page", v.Profiles)
	v.Orders = paginated[routing.Order]{Items: make([]routing.Order, len(profiles.Items)), Pager: profiles.Pager}
	for i, profile := range profiles.Items {
		startFetch(profile, &v.Orders.Items[i])
	}
	selected := r.GetParam("profile")
	if slices.Contains(v.Profiles, selected) {
		v.SelectedOrder = new(routing.Order)
		startFetch(selected, v.SelectedOrder)
	}
	if err := group.Wait(); err != nil {
		return err
	}

	if selected == "" && len(v.Orders.Items) > 0 {
		// Default to a profile that is ordered by scores, which has the most detailed reasons.
		index := slices.IndexFunc(v.Orders.Items, func(order routing.Order) bool { return order.Quality != nil })
		v.SelectedOrder = &v.Orders.Items[max(0, index)]
	}
	return nil
}

// ListModels returns the models of all lists of order.
func (*routersView) ListModels(order routing.Order) []routing.OrderedModel {
	var models []routing.OrderedModel
	for _, list := range order.Lists {
		models = append(models, list.Models...)
	}
	return models
}

// CountTrippedBreakers returns the number of circuit breakers that are not closed.
func (v *routersView) CountTrippedBreakers() int {
	count := 0
	for _, breaker := range v.Breakers {
		if isTripped(breaker) {
			count++
		}
	}
	return count
}

func isTripped(breaker routing.BreakerHealth) bool { return breaker.State != "closed" }
