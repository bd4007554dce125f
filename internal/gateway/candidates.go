package gateway

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
)

const (
	candidatesCheckInterval = time.Second
	// A periodic push restores the document in a registry that lost its data. Otherwise it creates no new version.
	candidatesRefreshInterval = 10 * time.Minute
	candidatesPushTimeout     = 10 * time.Second
)

// candidatesPusher keeps the registry's copy of the router's candidates current.
type candidatesPusher struct {
	log           *slog.Logger
	getGeneration func() *generation

	lastPushed   *candidates.Candidates
	lastPushedAt time.Time
	// isFailing limits the warning to one for each outage.
	isFailing bool
}

// pushCandidatesIfChanged pushes the candidates to the registry if they differ from the last successful push, or if that push is
// stale.
func (p *candidatesPusher) pushCandidatesIfChanged(ctx context.Context) {
	g := p.getGeneration()
	current := g.router.ListCandidates()
	isUnchanged := p.lastPushed != nil && reflect.DeepEqual(current.Models, p.lastPushed.Models)
	if isUnchanged && time.Since(p.lastPushedAt) <= candidatesRefreshInterval {
		return
	}

	pushCtx, cancel := context.WithTimeout(ctx, candidatesPushTimeout)
	defer cancel()
	_, err := g.registry.PushCandidates(pushCtx, current, client.PushOptions{})
	if err == nil {
		p.lastPushed = current
		p.lastPushedAt = time.Now()
	} else if !p.isFailing && ctx.Err() == nil {
		p.log.Warn("cannot push candidates to the registry; retrying", "error", err)
	}
	p.isFailing = err != nil
}
