// Package views stores and runs views: saved filters and groupings of scores across scorecards.
package views

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/items"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/validation"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// docs/claims.md documents these limits.
const (
	maxVersions = 20_000
	maxRows     = 10_000
)

// Service stores and runs views.
type Service struct {
	*items.Repository[client.View]
	db        *store.Store
	documents *documents.Reader
	now       func() time.Time
}

// NewService returns the view service.
func NewService(db *store.Store, reader *documents.Reader, now func() time.Time) *Service {
	collection := store.Collection[client.View]{Kind: store.ItemView}
	return &Service{Repository: items.NewRepository(db, collection), db: db, documents: reader, now: now}
}

// PutView creates or replaces the view id.
func (s *Service) PutView(
	ctx context.Context, caller auth.Caller, id string, spec client.ViewSpec,
) (view client.View, isNew bool, err error) {
	if err := validateView(id, spec); err != nil {
		return view, false, err
	}
	return s.UpsertItem(ctx, caller, id, func(_ context.Context, _ *store.Tx, item *store.Item[client.View]) error {
		item.Value = client.View{ID: id, ViewSpec: spec}
		return nil
	})
}

func validateView(id string, spec client.ViewSpec) error {
	var problems schema.Problems
	validation.CheckText(&problems, "title", spec.Title)
	for i, name := range spec.GroupBy {
		if dimensions[name] == nil || slices.Index(spec.GroupBy, name) < i {
			allowed := strings.Join(slices.Sorted(maps.Keys(dimensions)), ", ")
			problems.Add(fmt.Sprintf("groupBy[%d]", i),
				"must be one of %s, each at most once, not %.60q", allowed, name)
		}
	}
	if spec.Filter.Since != "" {
		if since, err := time.ParseDuration(spec.Filter.Since); err != nil || since <= 0 {
			problems.Add("filter.since", "must be a duration such as 168h, not %.60q", spec.Filter.Since)
		}
	}
	validation.CheckSource(&problems, "filter.source", spec.Filter.Source)
	validation.CheckName(&problems, "id", id)
	return problems.Err()
}

// RunView aggregates the scores that the view id currently selects.
func (s *Service) RunView(ctx context.Context, tenant, id string) (client.ViewResult, error) {
	item, err := s.GetItem(ctx, tenant, id)
	if err != nil {
		return client.ViewResult{}, err
	}
	records, err := s.selectVersions(ctx, tenant, item.Value.Filter)
	if err != nil {
		return client.ViewResult{}, err
	}

	table := newAggregator(item.Value)
	slices.Reverse(records)
	err = s.documents.ForEachRecord(ctx, records, func(record *store.Record) error {
		card, err := s.documents.LoadScores(record)
		if err != nil {
			return err
		}
		table.addScorecard(record, card)
		if len(table.result.Rows) > maxRows {
			return errdefs.New(errdefs.Invalid,
				"view has more than %d rows; narrow filter, or remove dimensions from groupBy", maxRows)
		}
		return nil
	})
	if err != nil {
		return client.ViewResult{}, err
	}
	table.sortRows()
	return table.result, nil
}

// selectVersions returns the versions that filter matches. It excludes the live scorecard unless filter.Source
// names it.
func (s *Service) selectVersions(
	ctx context.Context, tenant string, filter client.ViewFilter,
) ([]*store.Record, error) {
	since, _ := time.ParseDuration(filter.Since) // It is empty, or passed validateView.
	query := store.DocumentFilter{
		Scope:  store.NewScorecardScope(tenant),
		Source: filter.Source,
		Newest: since == 0,
		Paging: store.Paging{Limit: store.MaxPageSize},
	}

	var records []*store.Record
	for {
		page, next, err := s.db.ListDocuments(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, record := range page {
			if since > 0 && s.now().Sub(record.CreatedAt) > since {
				return records, nil
			}
			if record.Source == scorecard.LiveSource && filter.Source == "" {
				continue
			}
			if len(records) == maxVersions {
				return nil, errdefs.New(errdefs.Invalid,
					"view matches more than %d versions; set filter.source, or reduce filter.since", maxVersions)
			}
			records = append(records, &record)
		}
		if next == "" {
			return records, nil
		}
		query.Cursor = next
	}
}
