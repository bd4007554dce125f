package pipelines

import (
	"cmp"
	"context"
	"time"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/trace"
)

// The labels of a scorecard whose request and stored definitions provide none.
const (
	defaultTask       = "default"
	defaultTraceModel = "ingested"
)

// Env is everything that a run can access. It comes from the operator's configuration, never from a request.
type Env struct {
	// Resolve may be nil if no definitions are stored.
	Resolve Resolver
	Router  chat.Router
	harness.Host
	Sources map[string]trace.Source
	// Now defaults to time.Now.
	Now func() time.Time
}

// Plan is a resolved and validated request. It is immutable.
type Plan struct {
	resolvedSpec
	env Env
	// caseIndexes maps a case's ID to its index in dataset.Cases.
	caseIndexes map[string]int
	// rescore is nil unless the plan is from PrepareRescore.
	rescore *rescoreInput
}

// Prepare resolves request and validates it against env. Its only external calls are to env.Resolve.
// If request is invalid, the error is a schema.Problems.
func Prepare(ctx context.Context, request Request, env Env) (*Plan, error) {
	return newPlan(ctx, request, env, nil)
}

func newPlan(ctx context.Context, request Request, env Env, rescore *rescoreInput) (*Plan, error) {
	resolver := resolveSpec(ctx, request, env.Resolve)
	if resolver.fetchErr != nil {
		return nil, resolver.fetchErr
	}
	if env.Now == nil {
		env.Now = time.Now
	}

	p := &Plan{resolvedSpec: resolver.spec, env: env, rescore: rescore}
	if p.dataset != nil {
		p.caseIndexes = make(map[string]int, len(p.dataset.Cases))
		for i := range p.dataset.Cases {
			p.caseIndexes[p.dataset.Cases[i].ID] = i
		}
	}

	problems := resolver.problems
	p.validatePlan(&problems)
	if len(problems) > 0 {
		return nil, problems
	}
	return p, nil
}

// PinnedRequest returns the request with explicit judges and a fixed version in place of each Latest.
// Preparing that request yields the same plan, so use it to resume a run.
func (p *Plan) PinnedRequest() Request { return p.request }

// CountTrials returns the number of trials. With traces it is an estimate, since cases can have any number of traces.
func (p *Plan) CountTrials() int {
	return max(len(p.dataset.Cases)*cmp.Or(p.request.Trials, DefaultTrials), len(p.request.Traces))
}

// FindCase returns the dataset's case with the given id, or nil.
func (p *Plan) FindCase(id string) *dataset.Case {
	if index, found := p.caseIndexes[id]; found {
		return &p.dataset.Cases[index]
	}
	return nil
}

// TaskName returns the task under which the scores are published.
func (p *Plan) TaskName() string { return cmp.Or(p.request.Task, p.request.Dataset.ID, defaultTask) }

func (p *Plan) getSourceName() string { return cmp.Or(p.request.Source, DraftSource) }

// getModelName returns the model under which the scores are published.
func (p *Plan) getModelName() string {
	if p.request.Model != "" {
		return p.request.Model
	}
	if p.harness == nil {
		return defaultTraceModel
	}
	properties := p.harness.Properties()
	if properties.Model != "" {
		return properties.Name
	}
	return cmp.Or(p.request.Harness.ID, properties.Name)
}

// callsHarness reports whether Run gets its answers from the harness, and not from traces or an earlier run.
func (p *Plan) callsHarness() bool { return p.harness != nil && p.rescore == nil }
