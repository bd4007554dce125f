package setup

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/routing/feed"
	"github.com/evalloop/evalloop/scorecard"
)

// scorecardTimeout applies to each source separately.
const scorecardTimeout = 30 * time.Second

// checkScorecards fetches the live scorecard and each configured source, and returns those that it could read.
func checkScorecards(ctx context.Context, cfg config.Config, findings *report) []*scorecard.Index {
	findings.startSection("Scorecards")
	registry := cfg.NewRegistryClient(cfg.Router.Token)
	// The live scorecard does not exist before the first call, so failing to read it is not reported.
	_, allIndexes, _ := fetchScorecard(ctx, scorecard.LiveSource, registry)

	for _, source := range cfg.Router.Scorecards {
		status, indexes, err := fetchScorecard(ctx, source, registry)
		allIndexes = append(allIndexes, indexes...)
		switch {
		case err != nil:
			findings.addProblem("the router would fail to start: %v", err)
		case status.Problem != "":
			findings.addWarning("%s: %s", status.Source, status.Problem)
		default:
			findings.addOK("%s: %s, generated on %s", status.Source, status.Version, status.GeneratedAt.Format(time.DateOnly))
		}
	}
	return allIndexes
}

// fetchScorecard follows source, as a router does, until the first fetch succeeds, fails or times out.
func fetchScorecard(ctx context.Context, source string, registry *client.Registry) (feed.Status, []*scorecard.Index, error) {
	ctx, cancel := context.WithTimeout(ctx, scorecardTimeout)
	defer cancel()

	var indexes []*scorecard.Index
	sourceFeed, err := feed.Follow(feed.Options{
		Sources:  []string{source},
		Registry: registry,
		OnChange: func(current []*scorecard.Index) {
			indexes = current
			cancel()
		},
		// A feed has no failure callback, but it logs only when a fetch fails.
		Log: slog.New(slog.NewTextHandler(callbackWriter(cancel), nil)),
	})
	if err != nil {
		return feed.Status{}, nil, err
	}
	<-ctx.Done()
	sourceFeed.Close()

	status := sourceFeed.ListStatuses()[0]
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		status.Problem = "fetch timed out after " + scorecardTimeout.String()
	}
	return status, indexes, nil
}

// callbackWriter is an io.Writer that calls itself on each write, and discards the data.
type callbackWriter func()

func (callback callbackWriter) Write(data []byte) (int, error) {
	callback()
	return len(data), nil
}
