package collector

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/stats/warehouse"
)

// scoreMirror copies the newest version of each of the registry's sources into the view `scores`.
type scoreMirror struct {
	store    warehouse.ScoreWriter
	registry *client.Registry
	// syncLock serializes syncScores. Unlike a mutex, waiting for it can be cancelled.
	syncLock *semaphore.Weighted
}

func newScoreMirror(store warehouse.ScoreWriter, registry *client.Registry) *scoreMirror {
	return &scoreMirror{store: store, registry: registry, syncLock: semaphore.NewWeighted(1)}
}

// syncScores copies the newest scorecard of each changed source into the store. If a source fails, its previous copy is
// retained and the other sources are still copied.
func (m *scoreMirror) syncScores(ctx context.Context) error {
	if err := m.syncLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.syncLock.Release(1)

	copiedIDs, err := m.store.ListScorecardIDs(ctx)
	if err != nil {
		return err
	}

	var firstErr error
	options := client.ListOptions{Newest: true}
	for {
		page, err := m.registry.ListScorecards(ctx, options)
		if err != nil {
			return errors.Join(firstErr, err)
		}
		for _, newest := range page.Items {
			if copiedIDs[newest.Source] == newest.ScorecardID {
				continue
			}
			if err := m.copyScorecard(ctx, newest.DocumentInfo); err != nil && firstErr == nil {
				firstErr = fmt.Errorf("copying %s: %w", newest.Source, err)
			}
		}
		if page.Next == "" {
			return firstErr
		}
		options.Cursor = page.Next
	}
}

func (m *scoreMirror) copyScorecard(ctx context.Context, documentInfo client.DocumentInfo) error {
	card, err := m.registry.GetScorecard(ctx, documentInfo.ScorecardID, false)
	if err != nil {
		return err
	}
	card.Source = documentInfo.Source
	return m.store.ReplaceScores(ctx, documentInfo.ScorecardID, documentInfo.Version, card)
}
