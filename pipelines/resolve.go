package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/harness"
	"github.com/evalloop/evalloop/pipelines/judge"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// resolvedSpec is a request with its definitions loaded and parsed. A definition that failed to load is nil or absent.
type resolvedSpec struct {
	// request lists its judges explicitly, and has a fixed version in place of each Latest.
	request Request
	dataset *dataset.Dataset
	// caseDigests is parallel to dataset.Cases.
	caseDigests []string
	harness     *harness.Definition
	// judges are sorted by name.
	judges []resolvedJudge
	// loadFailures has the verification status of each kind of definition that failed to load.
	loadFailures map[Kind]client.CheckStatus
}

type resolvedJudge struct {
	definition *judge.Definition
	properties judge.Properties
	// name is the metric name of the judge's scores.
	name string
	// path locates the judge in the request, for error messages.
	path string
}

// specResolver builds one resolvedSpec.
type specResolver struct {
	fetch Resolver
	spec  resolvedSpec
	// problems are errors in the request.
	problems schema.Problems
	// fetchErr is a failure of fetch itself, which does not make the request invalid.
	fetchErr error
}

// resolveSpec loads and parses the definitions of request, and records each failure in the returned resolver. fetch may
// be nil.
func resolveSpec(ctx context.Context, request Request, fetch Resolver) *specResolver {
	r := &specResolver{fetch: fetch, spec: resolvedSpec{request: request, loadFailures: map[Kind]client.CheckStatus{}}}
	r.resolveDataset(ctx)
	if request.hasHarness() {
		r.spec.harness = r.loadDefinition(ctx, KindHarness, "harness", &r.spec.request.Harness,
			func(body []byte) (*harness.Definition, error) { return harness.Parse(body, request.Pins) })
	}
	r.resolveJudges(ctx)
	return r
}

// loadDefinition fetches and parses ref, and sets ref.Version to the actual version. After a failure, it records the
// cause and returns nil.
func (r *specResolver) loadDefinition[T any](
	ctx context.Context, kind Kind, path string, ref *Ref, parse func([]byte) (*T, error),
) *T {
	version := cmp.Or(ref.Version, Latest)
	body := []byte(ref.Inline)
	var err error
	switch {
	case ref.Inline != nil:
	case r.fetch == nil:
		err = ErrNotFound
	default:
		body, ref.Version, err = r.fetch(ctx, kind, ref.ID, version)
	}

	if errors.Is(err, ErrNotFound) {
		r.problems.Add(path, "%s %q not found at version %s", kind, ref.ID, version)
		r.spec.loadFailures[kind] = client.CheckMissing
		return nil
	}
	if err != nil {
		r.fetchErr = fmt.Errorf("loading %s %q: %w", kind, ref.ID, err)
		r.spec.loadFailures[kind] = client.CheckUnverifiable
		return nil
	}

	definition, err := parse(body)
	if err != nil {
		addProblems(&r.problems, path, err)
		r.spec.loadFailures[kind] = client.CheckUnverifiable
		return nil
	}
	return definition
}

func (r *specResolver) resolveDataset(ctx context.Context) {
	spec := &r.spec
	spec.dataset = r.loadDefinition(ctx, KindDataset, "dataset", &spec.request.Dataset, dataset.Parse)
	if spec.dataset == nil {
		return
	}
	spec.caseDigests = make([]string, len(spec.dataset.Cases))
	for i := range spec.dataset.Cases {
		spec.caseDigests[i] = spec.dataset.Cases[i].ComputeDigest()
	}
}

func (r *specResolver) resolveJudges(ctx context.Context) {
	pathPrefix := r.selectJudges()
	for i := range r.spec.request.Judges {
		ref := &r.spec.request.Judges[i]
		path := fmt.Sprintf("%sjudges[%d]", pathPrefix, i)
		if definition := r.loadDefinition(ctx, KindJudge, path, ref, judge.Parse); definition != nil {
			r.addJudge(path, ref.ID, definition)
		}
	}
	// The order of judges affects no grade, so it must not affect the result's digests.
	slices.SortFunc(r.spec.judges, func(a, b resolvedJudge) int { return strings.Compare(a.name, b.name) })
}

// selectJudges sets request.Judges to the request's judges, the dataset's judges or the exact judge, in that order of
// precedence. It returns the prefix for their paths.
func (r *specResolver) selectJudges() (pathPrefix string) {
	spec := &r.spec
	refs := slices.Clone(spec.request.Judges)
	switch {
	case len(refs) > 0:
	case spec.dataset == nil:
		spec.loadFailures[KindJudge] = spec.loadFailures[KindDataset]
	case len(spec.dataset.Judges) > 0:
		pathPrefix = "dataset."
		refs = parseDatasetJudges(spec.dataset, pathPrefix, &r.problems)
	default:
		refs = []Ref{{Inline: []byte(`{"type":"exact"}`)}}
	}

	if len(refs) > MaxJudges {
		r.problems.Add(pathPrefix+"judges", "has %d judges; the limit is %d", len(refs), MaxJudges)
		spec.loadFailures[KindJudge] = client.CheckUnverifiable
		refs = nil
	}
	spec.request.Judges = refs
	return pathPrefix
}

// addJudge names a judge by its "name", its storedID or its type, in that order of precedence. A corpus metric ignores
// storedID, because routers select chrf++ and wer scores by those metric names.
func (r *specResolver) addJudge(path, storedID string, definition *judge.Definition) {
	properties := definition.Properties()
	name := cmp.Or(definition.Name, storedID, definition.Type)
	if properties.ScoreCorpus != nil {
		name = cmp.Or(definition.Name, definition.Type)
	}

	isDuplicate := slices.ContainsFunc(r.spec.judges, func(other resolvedJudge) bool { return strings.EqualFold(other.name, name) })
	if isDuplicate || strings.EqualFold(name, scorecard.PassRate) {
		r.problems.Add(path, `duplicate metric name %q; set a unique "name" for this judge`, name)
	}
	r.spec.judges = append(r.spec.judges, resolvedJudge{definition: definition, properties: properties, name: name, path: path})
}
