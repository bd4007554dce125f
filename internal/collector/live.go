package collector

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	publishTimeout = 5 * time.Second
	// An unchanged scorecard is sent again after republishInterval, in case the registry has lost it. A registry that
	// still has the scorecard creates no new version.
	republishInterval = time.Minute
)

// liveScorecard computes the live scorecard from the store's sliding window.
type liveScorecard struct {
	window warehouse.WindowReader
	maxAge time.Duration
	now    func() time.Time
}

// buildScorecard returns the live scorecard. hasAttempts reports whether the window has any counted attempt, regardless of its
// age.
func (l *liveScorecard) buildScorecard() (card *scorecard.Scorecard, hasAttempts bool) {
	window := l.window.CloneWindow()
	return window.BuildScorecard(l.now(), l.maxAge), window.CountSeries() > 0
}

// scorecardPublisher keeps the registry's copy of the live scorecard up to date.
type scorecardPublisher struct {
	live     *liveScorecard
	stream   *eventStream
	registry *client.Registry
	metrics  *metrics
	log      *slog.Logger

	// latest keeps its generatedAt while its scores are unchanged, so that a retry sends an identical document.
	latest *scorecard.Scorecard
	// publishedAt is zero until the registry has accepted latest.
	publishedAt time.Time
	isFailing   bool
}

// Run publishes changes every interval until ctx ends.
func (p *scorecardPublisher) Run(ctx context.Context, interval time.Duration) {
	periodic.Run(ctx, periodic.Job{Schedule: periodic.Every(interval), RunAtStart: true, Run: p.publishScorecardIfChanged})
}

func (p *scorecardPublisher) publishScorecardIfChanged(ctx context.Context) {
	if p.stream.getConflict() != nil {
		// Another collector may publish meanwhile, so the registry may no longer have latest.
		p.latest = nil
		return
	}

	card, hasAttempts := p.live.buildScorecard()
	if !hasAttempts {
		return
	}
	if p.latest == nil || !reflect.DeepEqual(card.Scores, p.latest.Scores) {
		p.latest = card
		p.publishedAt = time.Time{}
	}
	if time.Since(p.publishedAt) >= republishInterval {
		p.publishLatestScorecard(ctx)
	}
}

func (p *scorecardPublisher) publishLatestScorecard(ctx context.Context) {
	requestCtx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()

	_, err := p.registry.PushScorecard(requestCtx, p.latest, client.PushOptions{})
	switch {
	case ctx.Err() != nil:
	case err != nil:
		p.metrics.failedPosts.Inc()
		if !p.isFailing {
			p.log.Warn("failed to publish the live scorecard to the registry; retrying", "error", err)
		}
	default:
		p.metrics.posts.Inc()
		p.publishedAt = time.Now()
		if p.isFailing {
			p.log.Info("publishing the live scorecard to the registry has recovered")
		}
	}
	p.isFailing = err != nil
}
