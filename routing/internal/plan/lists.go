package plan

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
)

// Key selects a plan: a profile's requests with images, or those without.
type Key struct {
	Profile   string
	HasImages bool
}

func listKeys(profile *Profile) [2]Key {
	return [2]Key{{Profile: profile.Name}, {Profile: profile.Name, HasImages: true}}
}

// ResolvedLists is every profile's lists for one set of catalogs, before scores order them.
type ResolvedLists struct {
	// ExpiresAt is the next UTC midnight, when a model may come close to its retirement or a score may become too old.
	ExpiresAt time.Time
	// Listed has every deployment that the router's keys may call. A request's route may name these.
	Listed map[ModelKey]*Deployment
	// Charged has the deployments that cost money on the router's keys, other than those of free lists.
	Charged map[ModelKey]*Deployment
	// Reports is sorted by Path.
	Reports []ListReport

	byKey map[Key][]*List
}

// ListReport says how a resolved list differs from its config.
type ListReport struct {
	Path     string
	Provider string
	Resolved catalog.ResolvedList
	// IsFreePool marks a list that is filled from the provider's pool of free models.
	IsFreePool bool
}

// ResolveLists resolves every profile's lists and route against the current catalogs.
func (p *Planner) ResolveLists(now time.Time) *ResolvedLists {
	resolved := &ResolvedLists{
		ExpiresAt: schema.NewDay(now).Time.AddDate(0, 0, 1),
		Listed:    map[ModelKey]*Deployment{},
		Charged:   map[ModelKey]*Deployment{},
		byKey:     map[Key][]*List{},
	}

	byPath := map[string]*List{}
	for _, profile := range p.Profiles {
		for _, key := range listKeys(profile) {
			for _, spec := range profile.selectVariant(key.HasImages).Lists {
				path := spec.Settings.Path
				if byPath[path] == nil {
					byPath[path] = p.resolveList(resolved, spec, now)
				}
				resolved.byKey[key] = append(resolved.byKey[key], byPath[path])
			}
		}
	}

	// Routes are resolved second, because a step inherits the price and privacy settings of a list with its model.
	for _, profile := range p.Profiles {
		for _, step := range profile.Route {
			list := p.newRouteList(resolved, step, false)
			resolved.indexDeployments(list)
			for _, key := range listKeys(profile) {
				resolved.byKey[key] = append(resolved.byKey[key], list)
			}
		}
	}

	slices.SortFunc(resolved.Reports, func(a, b ListReport) int { return cmp.Compare(a.Path, b.Path) })
	return resolved
}

// resolveList builds the list for spec, and adds its deployments and its report to resolved.
func (p *Planner) resolveList(resolved *ResolvedLists, spec ListSpec, now time.Time) *List {
	list := &List{ListSettings: spec.Settings}
	endpoint := list.Endpoint
	models := catalog.ResolveList(spec.Models, p.GetCatalog(endpoint.Name), p.Trust, now)
	for _, entry := range models.Entries {
		target := p.newTarget(list, entry.ID, false)
		target.Origin = entry.Origin
		list.targets = append(list.targets, target)
	}
	if p.needsAutoRouter(list) {
		list.targets = append(list.targets, p.newTarget(list, endpoint.Traits.AutoRouterModel, false))
	}

	resolved.indexDeployments(list)
	if endpoint.Ready {
		resolved.Reports = append(resolved.Reports, ListReport{
			Path:       list.Path,
			Provider:   endpoint.Name,
			Resolved:   models,
			IsFreePool: spec.Models.FillFreePool && endpoint.Traits.HasFreePool,
		})
	}
	return list
}

// needsAutoRouter reports whether the provider's auto-router model should be appended to list.
// The auto-router may choose any model, so it is not added under a trust policy.
func (p *Planner) needsAutoRouter(list *List) bool {
	return list.Phase == stats.PhaseFree &&
		list.Endpoint.Traits.AutoRouterModel != "" &&
		reflect.ValueOf(p.Trust).IsZero() &&
		!slices.ContainsFunc(list.targets, func(target *Target) bool { return target.IsAutoRouter })
}

func (r *ResolvedLists) indexDeployments(list *List) {
	for _, target := range list.targets {
		for i := range target.Deployments {
			deployment := &target.Deployments[i]
			if !deployment.AllowsRouterKey {
				continue
			}
			key := NewModelKey(deployment.Endpoint.Name, deployment.Model)
			if existing := r.Listed[key]; existing == nil || existing.PriceUnverified {
				r.Listed[key] = deployment
			}
			if list.Phase != stats.PhaseFree && !deployment.Price.IsZero() {
				r.Charged[key] = deployment
			}
		}
	}
}
