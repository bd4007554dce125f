package claims

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// maxCachedTrials limits the baseline cache to about 50 MiB.
const maxCachedTrials = 200_000

// caseSubset is the part of a scorecard that claims need. It is immutable.
type caseSubset struct {
	manifest schema.Extra
	// hasSingleModel describes the whole scorecard, not only the subset.
	hasSingleModel bool
	// trials holds the passed and failed trials by case id. Every requested id has an entry, which may be empty.
	trials map[string][]scorecard.Case
}

// SubsetLoader extracts the claimed cases from scorecards, and caches those of baselines.
type SubsetLoader struct {
	documents *documents.Reader
	// baselines is keyed by scorecard id.
	baselines *otter.Cache[string, *caseSubset]
}

// NewSubsetLoader returns a loader with an empty cache.
func NewSubsetLoader(reader *documents.Reader) *SubsetLoader {
	return &SubsetLoader{
		documents: reader,
		baselines: otter.Must(&otter.Options[string, *caseSubset]{
			MaximumWeight: maxCachedTrials,
			Weigher:       computeSubsetWeight,
		}),
	}
}

func computeSubsetWeight(_ string, subset *caseSubset) (weight uint32) {
	for _, trials := range subset.trials {
		weight += uint32(1 + len(trials))
	}
	return weight
}

// loadBaselineSubset returns the result of loadSubset through a cache, because every later version is compared with the
// same baseline.
func (l *SubsetLoader) loadBaselineSubset(
	ctx context.Context, record *store.Record, caseIDs []string,
) (*caseSubset, error) {
	if cached, ok := l.baselines.GetIfPresent(record.ID); ok {
		if cached.containsAllCases(caseIDs) {
			return cached, nil
		}
		caseIDs = slices.AppendSeq(slices.Clone(caseIDs), maps.Keys(cached.trials))
	}
	subset, err := l.loadSubset(ctx, record, caseIDs)
	if err != nil {
		return nil, err
	}
	l.baselines.Set(record.ID, subset)
	return subset, nil
}

func (l *SubsetLoader) loadSubset(
	ctx context.Context, record *store.Record, caseIDs []string,
) (subset *caseSubset, err error) {
	err = l.documents.UseScorecards(ctx, []*store.Record{record}, func(cards []*scorecard.Scorecard) error {
		subset = newCaseSubset(cards[0], caseIDs)
		return nil
	})
	return subset, err
}

// newCaseSubset extracts the trials of caseIDs from card. It clones every string, because the strings of card point
// into the whole document's text.
func newCaseSubset(card *scorecard.Scorecard, caseIDs []string) *caseSubset {
	subset := &caseSubset{
		manifest:       schema.Extra{},
		hasSingleModel: haveSingleModel(card.Cases),
		trials:         make(map[string][]scorecard.Case, len(caseIDs)),
	}
	for key, value := range card.Manifest {
		subset.manifest[strings.Clone(key)] = bytes.Clone(value)
	}
	for _, id := range caseIDs {
		subset.trials[id] = nil
	}

	for _, trial := range card.Cases {
		trials, isRequested := subset.trials[trial.ID]
		if !isRequested || trial.Verdict != scorecard.Pass && trial.Verdict != scorecard.Fail {
			continue
		}
		id := strings.Clone(trial.ID)
		subset.trials[id] = append(trials, scorecard.Case{
			Model:   strings.Clone(trial.Model),
			Task:    strings.Clone(trial.Task),
			ID:      id,
			Trial:   trial.Trial,
			Verdict: scorecard.Verdict(strings.Clone(string(trial.Verdict))),
			Digest:  strings.Clone(trial.Digest),
		})
	}
	return subset
}

func (s *caseSubset) containsAllCases(caseIDs []string) bool {
	for _, id := range caseIDs {
		if _, ok := s.trials[id]; !ok {
			return false
		}
	}
	return true
}

// selectTrials returns a new slice with the trials of caseIDs. An empty model matches any model.
func (s *caseSubset) selectTrials(caseIDs []string, model string) (trials []scorecard.Case) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(caseIDs))) {
		for _, trial := range s.trials[id] {
			if model == "" || strings.EqualFold(trial.Model, model) {
				trials = append(trials, trial)
			}
		}
	}
	return trials
}

func haveSingleModel(trials []scorecard.Case) bool {
	return !slices.ContainsFunc(trials, func(trial scorecard.Case) bool {
		return !strings.EqualFold(trial.Model, trials[0].Model)
	})
}
