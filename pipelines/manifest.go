package pipelines

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/scorecard"
)

// Manifest holds a digest of each input that a run's scores depend on.
type Manifest struct {
	Cases string `json:"cases"`
	// Grading covers each metric's name, judge type and aggregation.
	Grading string `json:"grading"`
	// Harness covers the harness with its pins applied. For traces it covers their answers, and is set after the run.
	Harness string `json:"harness,omitempty"`
	// Judges is keyed by metric name.
	Judges        map[string]string `json:"judges"`
	VerdictPolicy string            `json:"verdictPolicy"`
}

// VerdictPolicy is the set of rules that determine a trial's verdict.
type VerdictPolicy struct {
	// PassesWhenAll has the threshold of each judge that gives verdicts. The value is nil for a pass/fail judge.
	PassesWhenAll map[string]*float64 `json:"passesWhenAll"`
	// OnError is the verdict of a trial whose harness or judge failed.
	OnError scorecard.Verdict `json:"onError"`
}

// ComputeManifest returns the digests of the definitions. A digest is empty if its definition failed to load.
func (s *resolvedSpec) ComputeManifest() Manifest {
	manifest := Manifest{Judges: map[string]string{}}
	if s.dataset != nil {
		digestsByID := make(map[string]string, len(s.caseDigests))
		for i, digest := range s.caseDigests {
			digestsByID[s.dataset.Cases[i].ID] = digest
		}
		manifest.Cases = document.ComputeDigest(digestsByID)
	}
	if s.harness != nil {
		manifest.Harness = s.harness.Digest
	}

	grading := map[string][]string{}
	for _, j := range s.judges {
		manifest.Judges[j.name] = j.definition.Digest
		grading[j.name] = []string{j.definition.Type, j.getAggregation()}
	}
	if s.loadFailures[KindJudge] == "" {
		manifest.Grading = document.ComputeDigest(grading)
		manifest.VerdictPolicy = document.ComputeDigest(s.buildVerdictPolicy())
	}
	return manifest
}

func (j resolvedJudge) getAggregation() string {
	if j.properties.ScoreCorpus != nil {
		return "corpus"
	}
	return "mean"
}

func (s *resolvedSpec) buildVerdictPolicy() VerdictPolicy {
	policy := VerdictPolicy{PassesWhenAll: map[string]*float64{}, OnError: scorecard.Unmeasured}
	for _, j := range s.judges {
		if !j.properties.ScoreOnly {
			policy.PassesWhenAll[j.name] = j.properties.Threshold
		}
	}
	return policy
}

// ParseManifest returns the manifest of card. If another tool wrote card, fields that are absent or have a different
// type are left empty.
func ParseManifest(card *scorecard.Scorecard) Manifest {
	var manifest Manifest
	_ = json.Unmarshal(document.Encode(card.Manifest), &manifest)
	return manifest
}

// Verify resolves request again, and compares each resulting digest with the one in recorded.
// Pass the request as it was submitted and not Plan.PinnedRequest: only a reference to Latest can drift.
func Verify(ctx context.Context, request Request, recorded Manifest, resolver Resolver) []client.Check {
	spec := resolveSpec(ctx, request, resolver).spec
	current := spec.ComputeManifest()
	judgeFailure := spec.loadFailures[KindJudge]

	checks := []client.Check{
		compareDigests("cases", recorded.Cases, current.Cases, spec.loadFailures[KindDataset]),
		compareDigests("grading", recorded.Grading, current.Grading, judgeFailure),
		compareDigests("harness", recorded.Harness, current.Harness, cmp.Or(spec.loadFailures[KindHarness], client.CheckUnverifiable)),
	}
	for _, name := range slices.Sorted(maps.Keys(recorded.Judges)) {
		checks = append(checks, compareDigests("judges."+name, recorded.Judges[name], current.Judges[name], judgeFailure))
	}
	return append(checks, compareDigests("verdictPolicy", recorded.VerdictPolicy, current.VerdictPolicy, judgeFailure))
}

// compareDigests returns the check of subject's recorded digest against current. If current is empty, the status is
// loadFailure, or CheckMissing if that is empty too.
func compareDigests(subject, recorded, current string, loadFailure client.CheckStatus) client.Check {
	status := client.CheckDrifted
	switch {
	case recorded == "":
		status = client.CheckUnverifiable
	case current == "":
		status = cmp.Or(loadFailure, client.CheckMissing)
	case current == recorded:
		status = client.CheckMatch
	}
	return client.Check{Subject: subject, Status: status}
}
