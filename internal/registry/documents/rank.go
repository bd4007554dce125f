package documents

import (
	"context"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

// Ranker answers queries over a set of scorecards. If a query names no refs, the set is the newest version of each
// of the tenant's sources.
type Ranker struct {
	Reader *Reader
	Now    func() time.Time
}

// indexSet is the scorecards that a query uses. infos[i] identifies indexes[i].
type indexSet struct {
	indexes []*scorecard.Index
	infos   []client.DocumentInfo
}

// RankLists sorts each of lists by the scores that query selects in the scorecards at refs.
func (r *Ranker) RankLists(
	ctx context.Context, tenant string, lists map[string][]scorecard.Model, query scorecard.Query, refs []store.Ref,
) (client.Order, error) {
	set, err := r.loadIndexSet(ctx, tenant, refs, query.Task)
	if err != nil {
		return client.Order{}, err
	}
	order := client.Order{Lists: make(map[string]client.OrderedList, len(lists)), Scorecards: set.infos}
	for name, models := range lists {
		list := client.OrderedList{
			Ranking: scorecard.Rank(set.indexes, query, models, r.Now()),
			Models:  make([]string, len(models)),
		}
		for i, entry := range list.Entries {
			list.Models[i] = entry.ID
		}
		order.Lists[name] = list
	}
	return order, nil
}

// FindMissingModels returns the models at candidatesRef that have no score matching query in the scorecards at refs.
func (r *Ranker) FindMissingModels(
	ctx context.Context, candidatesRef store.Ref, query scorecard.Query, refs []store.Ref,
) (client.MissingModels, error) {
	record, err := r.Reader.ResolveRef(candidatesRef)
	if err != nil {
		return client.MissingModels{}, err
	}
	document, err := r.Reader.LoadCandidates(record)
	if err != nil {
		return client.MissingModels{}, err
	}
	set, err := r.loadIndexSet(ctx, candidatesRef.Tenant, refs, query.Task)
	if err != nil {
		return client.MissingModels{}, err
	}

	document.Models = document.FindMissing(set.indexes, query, r.Now())
	if query.Task == "" {
		// FindMissing ignores live scores unless query.Task is a live task. Here the live scorecard is present only
		// if refs names it, in which case it must count.
		liveIndexes := slices.DeleteFunc(set.indexes, func(index *scorecard.Index) bool {
			return index.Source != scorecard.LiveSource
		})
		query.Task = stats.TaskAvailability
		document.Models = document.FindMissing(liveIndexes, query, r.Now())
	}
	return client.MissingModels{Candidates: NewInfo(record), Scorecards: set.infos, Models: document.Models}, nil
}

func (r *Ranker) loadIndexSet(ctx context.Context, tenant string, refs []store.Ref, task string) (indexSet, error) {
	var records []*store.Record
	var err error
	if len(refs) > 0 {
		records, err = r.Reader.ResolveRefs(refs)
	} else {
		records, err = r.listNewestVersions(ctx, tenant, task)
	}
	if err != nil {
		return indexSet{}, err
	}

	set := indexSet{infos: []client.DocumentInfo{}}
	err = r.Reader.ForEachRecord(ctx, records, func(record *store.Record) error {
		index, err := r.Reader.loadIndex(record)
		set.indexes = append(set.indexes, index)
		set.infos = append(set.infos, NewInfo(record))
		return err
	})
	return set, err
}

// listNewestVersions returns the newest version of each of tenant's sources. It excludes the live scorecard unless task
// is a live task: availability does not measure quality.
func (r *Ranker) listNewestVersions(ctx context.Context, tenant, task string) ([]*store.Record, error) {
	newest, next, err := r.Reader.db.ListDocuments(ctx, store.DocumentFilter{
		Scope:  store.NewScorecardScope(tenant),
		Newest: true,
		Paging: store.Paging{Limit: MaxDefaultSources},
	})
	if next != "" {
		return nil, errdefs.New(errdefs.Invalid,
			`tenant has more than %d sources; list the refs to use in "scorecards"`,
			MaxDefaultSources)
	}

	includeLive := stats.IsLiveTask(task)
	var records []*store.Record
	for i := range newest {
		if includeLive || newest[i].Source != scorecard.LiveSource {
			records = append(records, &newest[i])
		}
	}
	return records, err
}
