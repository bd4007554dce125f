// Package catalog has the parts of reading a model catalog that vendors share: pagination,
// deduplication, aliases and lenient field parsing.
package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/schema"
)

// List accumulates the models of a catalog. Lookups ignore case.
type List struct {
	Models []api.Model
	// ServesAnyID means that the server accepts model ids that it does not list.
	ServesAnyID bool

	// indexByID maps a lower-case id to its index in Models.
	indexByID map[string]int
	// idByAlias maps each lower-case alias that the catalog declares to a listed id.
	idByAlias map[string]string
}

// Add appends model, unless its id is already listed or is not valid in an event or a header.
func (l *List) Add(model api.Model) {
	index, exists := l.indexByID[strings.ToLower(model.ID)]
	if model.ID == "" || schema.ValidateName(model.ID) != nil || (exists && l.Models[index].ID == model.ID) {
		return
	}

	// The strings point into the page, which the clones allow to be garbage-collected.
	model.ID = strings.Clone(model.ID)
	model.Lab = strings.Clone(model.Lab)
	model.Line = strings.Clone(model.Line)
	model.AliasOf = strings.Clone(model.AliasOf)

	l.indexByID[strings.ToLower(model.ID)] = len(l.Models)
	l.Models = append(l.Models, model)
}

// AddAlias adds an entry with the given id that is an alias of target, which may be the zero Model.
func (l *List) AddAlias(id string, target api.Model) {
	alias := target
	alias.ID = id
	alias.AliasOf = cmp.Or(target.AliasOf, target.ID)
	alias.Indirect = true
	l.Add(alias)
}

// DeclareAlias records for ResolveAlias that alias names the model id. It adds no entry.
func (l *List) DeclareAlias(alias, id string) { l.idByAlias[strings.ToLower(alias)] = id }

// ResolveAlias returns the id that was declared for alias, or "".
func (l *List) ResolveAlias(alias string) string { return l.idByAlias[strings.ToLower(alias)] }

// FindModel returns the entry for id.
func (l *List) FindModel(id string) (api.Model, bool) {
	index, ok := l.indexByID[strings.ToLower(id)]
	if !ok {
		return api.Model{}, false
	}
	return l.Models[index], true
}

// FindMissingIDs returns those of ids that have no entry.
func (l *List) FindMissingIDs(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, isListed := l.FindModel(id)
		return isListed
	})
}
