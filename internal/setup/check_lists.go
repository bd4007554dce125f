package setup

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/routing"
)

func checkAPIKeys(cfg routing.Config, models routing.ModelCheck, findings *report) {
	findings.startSection("Keys")
	for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
		keyStatus := "apiKey is not set"
		if strings.TrimSpace(cfg.Providers[name].APIKey) != "" {
			keyStatus = "apiKey is set"
		}

		// The router fetches the catalog of every provider that it can call, so no catalog means no usable key.
		index := slices.IndexFunc(models.Catalogs, func(status routing.CatalogStatus) bool { return status.Provider == name })
		switch {
		case index < 0:
			findings.addWarning("%s: %s, so only requests that supply their own key can use this provider", name, keyStatus)
		case models.Catalogs[index].Problem != "":
			findings.addProblem("%s: %s; cannot fetch the catalog: %s", name, keyStatus, models.Catalogs[index].Problem)
		default:
			findings.addOK("%s: %s; models in the catalog: %d", name, keyStatus, models.Catalogs[index].Models)
		}
	}
}

func checkLists(router *routing.Router, models routing.ModelCheck, findings *report) {
	findings.startSection("Lists")
	if !router.HasModels() {
		findings.addProblem("the router has no model to call; set OPENROUTER_API_KEY, or configure a provider and a list")
	}

	for _, list := range models.Lists {
		var modelIDs []string
		for _, entry := range list.Entries {
			modelIDs = append(modelIDs, entry.ID)
		}
		switch {
		case len(modelIDs) == 0 && len(list.Dropped) > 0:
			findings.addProblem("%s at %s is empty: every model was dropped", list.List, list.Provider)
		case len(modelIDs) == 0:
			findings.addWarning("%s at %s is empty: no model is configured, and no model of a trusted lab was discovered",
				list.List, list.Provider)
		case slices.Contains(models.UndersizedLists, list.List):
			findings.addWarning("%s at %s has only one model, %s", list.List, list.Provider, modelIDs[0])
		default:
			findings.addOK("%s at %s: %s", list.List, list.Provider, strings.Join(modelIDs, ", "))
		}

		for _, dropped := range list.Dropped {
			findings.addWarning("%s: model %s was dropped: %s", list.List, dropped.ID, dropped.Reason)
		}
		for _, replacement := range list.Replaced {
			findings.addWarning("%s: model %s replaces %s; update the list", list.List, replacement.To, replacement.From)
		}
	}
}

// checkProfiles reports the failover order of each profile that cfg defines.
func checkProfiles(cfg routing.Config, router *routing.Router, findings *report) {
	findings.startSection("Profiles")
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		order, _ := router.ExplainOrder(name) // It fails only for an undefined profile.
		if modelIDs := order.ListModelIDs(); len(modelIDs) > 0 {
			findings.addOK("%s: %s", name, strings.Join(modelIDs, ", "))
		} else {
			findings.addProblem("profile %s has no model to call with the router's API keys", name)
		}

		for _, list := range order.Lists {
			hasScores := slices.ContainsFunc(list.Models, func(model routing.OrderedModel) bool { return model.Evidence != nil })
			if order.Quality != nil && !hasScores {
				findings.addWarning("%s: no score matches the %s list at %s: %s",
					name, list.Phase, list.Provider, cmp.Or(list.Note, list.Models[0].Reason))
			}
		}
	}
}
