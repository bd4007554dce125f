// Package catalog keeps the configured model lists in step with what the providers offer. A Cache
// holds each provider's Catalog, and ResolveList combines a Catalog with a configured list to produce
// the models to call. docs/design/model-catalogs.md describes the refresh schedule.
package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers"
)

// Catalog is an immutable snapshot of one provider's models.
type Catalog struct {
	document
	// modelsByID indexes each model by its exact ID and by its lower-case ID.
	modelsByID map[string]*providers.Model
	hasPrices  bool
}

// document is the persisted form of a Catalog.
type document struct {
	CheckedAt time.Time `json:"checkedAt"`
	// RequestedIDs are the IDs that were passed to ListModels. Any other ID that is absent from Models
	// may still be an alias that the provider serves without listing it.
	RequestedIDs []string          `json:"asked"`
	Models       []providers.Model `json:"models"`
}

// New indexes the models that a providers.ModelLister returned for requestedIDs.
func New(models []providers.Model, requestedIDs []string, checkedAt time.Time) *Catalog {
	c := &Catalog{
		document:   document{CheckedAt: checkedAt, RequestedIDs: requestedIDs, Models: models},
		modelsByID: make(map[string]*providers.Model, len(models)),
	}
	for i, model := range models {
		c.modelsByID[model.ID] = &models[i]
		if lowerID := strings.ToLower(model.ID); c.modelsByID[lowerID] == nil {
			c.modelsByID[lowerID] = &models[i]
		}
		c.hasPrices = c.hasPrices || model.Price != nil
	}
	return c
}

// Lookup finds a model by case-insensitive ID. It returns nil if id is unknown or c is nil.
func (c *Catalog) Lookup(id string) *providers.Model {
	if c == nil {
		return nil
	}
	if model := c.modelsByID[id]; model != nil {
		return model
	}
	return c.modelsByID[strings.ToLower(id)]
}

func (c *Catalog) wasRequested(id string) bool {
	return c != nil && slices.ContainsFunc(c.RequestedIDs, func(requested string) bool { return strings.EqualFold(requested, id) })
}

func (c *Catalog) wereAllRequested(ids []string) bool {
	return c != nil && !slices.ContainsFunc(ids, func(id string) bool { return !c.wasRequested(id) })
}
