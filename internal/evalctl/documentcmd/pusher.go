package documentcmd

import (
	"context"
	"fmt"
	"net/http"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/scorecard"
)

// Pusher stores documents in the registry, for `evalctl push` and `evalctl run --push`.
type Pusher struct {
	client.PushOptions
	// Replace allows a scorecard to remove tasks or languages from its source.
	Replace bool

	app *cmdutil.App
	// pendingNewest has each source's newest version as it will be after the validated documents are stored.
	pendingNewest map[string]input.Document
}

// NewPusher returns a Pusher with all options off.
func NewPusher(app *cmdutil.App) *Pusher {
	return &Pusher{app: app, pendingNewest: map[string]input.Document{}}
}

// PushDocument stores doc. Call ValidateAgainstNewest first.
func (p *Pusher) PushDocument(ctx context.Context, doc input.Document) (client.DocumentInfo, error) {
	return p.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.DocumentInfo, error) {
		if doc.Kind() == input.KindCandidates {
			return registry.PushCandidates(ctx, doc.Candidates, p.PushOptions)
		}
		return registry.PushScorecard(ctx, doc.Scorecard, p.PushOptions)
	})
}

// ValidateAgainstNewest rejects a scorecard that cannot be merged into its source's newest version or, without Merge,
// that would remove a task or language from it. Call it for the documents in the order in which they will be pushed.
func (p *Pusher) ValidateAgainstNewest(ctx context.Context, doc input.Document) error {
	if doc.Kind() != input.KindScorecard || p.Replace || p.Draft && !p.Merge {
		return nil
	}
	newest, err := p.getNewestVersion(ctx, doc.Source())
	if err != nil {
		return err
	}

	if p.Merge {
		doc.Scorecard, err = scorecard.Merge(newest.Scorecard, doc.Scorecard)
		if err != nil {
			return fmt.Errorf("%s: %w", doc.Name, err)
		}
	} else if removed := listRemovedTasks(newest.Scorecard, doc.Scorecard); len(removed) > 0 {
		const hint = "Use --merge to keep those scores, or --replace to remove them"
		return cli.NewInputError(fmt.Errorf("%s would remove scores that %s has: %s\n%s",
			doc.Name, newest.Name, joinDistinctNames(removed), hint))
	}

	if !p.Draft {
		p.pendingNewest[doc.Source()] = doc
	}
	return nil
}

// getNewestVersion returns the newest scorecard of source, or an empty scorecard if source has no version.
func (p *Pusher) getNewestVersion(ctx context.Context, source string) (input.Document, error) {
	if newest, found := p.pendingNewest[source]; found {
		return newest, nil
	}
	newest, err := input.NewLoader(p.app).FetchDocument(ctx, source, input.Options{Kind: input.KindScorecard})
	if cmdutil.GetHTTPStatus(err) == http.StatusNotFound {
		return input.Document{Scorecard: &scorecard.Scorecard{}}, nil
	}
	return newest, err
}

// listRemovedTasks returns the tasks, and the languages of a task, that have scores in previous but not in next.
func listRemovedTasks(previous, next *scorecard.Scorecard) []string {
	present := map[scorecard.Key]bool{}
	for _, score := range next.Scores {
		key := score.Key()
		present[scorecard.Key{Task: key.Task}] = true
		present[scorecard.Key{Task: key.Task, Language: key.Language}] = true
	}

	var removed []string
	for _, score := range previous.Scores {
		switch key := score.Key(); {
		case !present[scorecard.Key{Task: key.Task}]:
			removed = append(removed, score.Task)
		case !present[scorecard.Key{Task: key.Task, Language: key.Language}]:
			removed = append(removed, score.Task+" in "+score.Language)
		}
	}
	return removed
}
