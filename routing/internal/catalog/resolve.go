package catalog

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers"
)

// expiryNoticePeriod is how long before its expiry date a model is dropped.
const expiryNoticePeriod = 7 * 24 * time.Hour

// Values of Entry.Origin. They are part of the GET /health and GET /order responses.
const (
	originDiscovered     = "discovered"
	originReplacesPrefix = "replaces "
)

// ResolvedList is the models to call for one configured list, and the differences from the config.
type ResolvedList struct {
	Entries []Entry `json:"entries"`
	// Dropped has each configured model that is not in Entries, whether or not it was replaced.
	Dropped    []DroppedModel      `json:"dropped"`
	Replaced   []Replacement       `json:"replaced"`
	Unreplaced []FailedReplacement `json:"unreplaced"`
}

// Entry is a model to call.
type Entry struct {
	// ID uses the catalog's letter case.
	ID string `json:"id"`
	// Model is nil if the model is in no catalog.
	Model *providers.Model `json:"-"`
	// Origin is "" for a configured model, and otherwise "discovered" or "replaces ID".
	Origin string `json:"origin,omitempty"`
}

// DroppedModel is a configured model that is not called.
type DroppedModel struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Replacement is a retired model and its successor in the same model family.
type Replacement struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason"`
}

// FailedReplacement is a retired model without a successor. Reason is why the model was dropped, and
// Note is why no successor was found.
type FailedReplacement struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
	Note   string `json:"note"`
}

// ResolveList applies catalog and trust to spec. If catalog is nil, the result is the configured models
// that trust does not block.
func ResolveList(spec ListSpec, catalog *Catalog, trust Trust, now time.Time) ResolvedList {
	r := resolver{spec: spec, catalog: catalog, trust: trust, now: now}
	// The slices are non-nil so that they encode as [] in JSON.
	r.result = ResolvedList{Entries: []Entry{}, Dropped: []DroppedModel{}, Replaced: []Replacement{}, Unreplaced: []FailedReplacement{}}

	seenIDs := map[string]bool{}
	for _, id := range spec.ModelIDs {
		if lowerID := strings.ToLower(id); !seenIDs[lowerID] {
			seenIDs[lowerID] = true
			r.resolveConfiguredModel(id)
		}
	}
	if catalog != nil {
		r.appendDiscovered()
	}
	return r.result
}

type resolver struct {
	spec    ListSpec
	catalog *Catalog
	trust   Trust
	now     time.Time
	result  ResolvedList
}

// resolveConfiguredModel appends id to the entries, or drops it and replaces it if the spec allows that.
func (r *resolver) resolveConfiguredModel(id string) {
	model := r.catalog.Lookup(id)
	trustViolation := r.trust.FindViolation(id, model)
	retirementReason := r.findRetirementReason(id, model)
	dropReason := cmp.Or(trustViolation, retirementReason, r.findNonFreeReason(model))
	if dropReason == "" {
		if model != nil {
			id = model.ID
		}
		r.result.Entries = append(r.result.Entries, Entry{ID: id, Model: model})
		return
	}

	r.result.Dropped = append(r.result.Dropped, DroppedModel{ID: id, Reason: dropReason})
	if trustViolation == "" && retirementReason != "" && r.spec.Discover.ReplaceRetired {
		r.replaceRetiredModel(id, model, retirementReason)
	}
}

// findRetirementReason returns why model is unavailable or about to be, or "". model may be nil.
func (r *resolver) findRetirementReason(id string, model *providers.Model) string {
	switch {
	case model == nil && r.catalog.wasRequested(id):
		return "model is not in the provider's catalog"
	case model == nil:
	case model.Retired:
		return "model is retired by the provider"
	case model.Deprecated && model.Expires.Before(r.catalog.CheckedAt):
		// The expiry date is unset, or had passed when the provider listed the model as still served.
	case !model.Expires.IsZero() && model.Expires.Sub(r.now) <= expiryNoticePeriod:
		return "model expiry date is " + model.Expires.UTC().Format(time.DateOnly)
	}
	return ""
}

// findNonFreeReason returns why a model in a free list might incur charges, or "". model may be nil.
func (r *resolver) findNonFreeReason(model *providers.Model) string {
	switch {
	case r.spec.Tier == "" || model == nil || isFree(model.Price):
	case model.Price != nil:
		return "model is in a free list, but its catalog price is not zero"
	case r.catalog.hasPrices:
		return "model is in a free list, but has no fixed price in the catalog"
	}
	return ""
}

// replaceRetiredModel appends the newest eligible model of the same model family as retired, which may be nil.
func (r *resolver) replaceRetiredModel(id string, retired *providers.Model, reason string) {
	if retired == nil || retired.Line == "" {
		note := "the catalog does not specify the model family"
		r.result.Unreplaced = append(r.result.Unreplaced, FailedReplacement{ID: id, Reason: reason, Note: note})
		return
	}
	successors := r.findCandidates(func(model *providers.Model) bool { return model.Line == retired.Line && model.Generation > 0 })
	if len(successors) == 0 {
		note := "model family " + retired.Line + " has no other active model that meets the list requirements and the trust policy"
		r.result.Unreplaced = append(r.result.Unreplaced, FailedReplacement{ID: id, Reason: reason, Note: note})
		return
	}

	newest := slices.MaxFunc(successors, func(a, b *providers.Model) int {
		return cmp.Or(cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.ID, b.ID))
	})
	r.result.Entries = append(r.result.Entries, Entry{ID: newest.ID, Model: newest, Origin: originReplacesPrefix + id})
	r.result.Replaced = append(r.result.Replaced, Replacement{From: id, To: newest.ID, Reason: reason})
}

// findCandidates returns the catalog's models that match filter and may be added without being configured.
func (r *resolver) findCandidates(filter func(*providers.Model) bool) (candidates []*providers.Model) {
	for i := range r.catalog.Models {
		if model := &r.catalog.Models[i]; filter(model) && r.canAddModel(model) {
			candidates = append(candidates, model)
		}
	}
	return candidates
}

func (r *resolver) canAddModel(model *providers.Model) bool {
	if model.Chat == providers.No || model.Indirect || model.Deprecated {
		return false
	}
	if r.spec.requiresImageInput() && model.Images != providers.Yes {
		return false
	}
	return r.trust.isLabTrusted(model.Lab) &&
		!r.containsModel(model) &&
		r.trust.FindViolation(model.ID, model) == "" &&
		r.findRetirementReason(model.ID, model) == "" &&
		r.findNonFreeReason(model) == ""
}

// containsModel reports whether model is already an entry, or is configured under any of its IDs.
func (r *resolver) containsModel(model *providers.Model) bool {
	if slices.ContainsFunc(r.result.Entries, func(entry Entry) bool { return entry.Model == model }) {
		return true
	}
	return slices.ContainsFunc(r.spec.ModelIDs, func(id string) bool {
		configured := r.catalog.Lookup(id)
		return configured == model || (configured != nil && configured.AliasOf == model.ID)
	})
}
