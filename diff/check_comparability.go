package diff

import (
	"fmt"
	"slices"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// dropVariableMembers removes, in place, the manifest members that may differ between the sides.
func dropVariableMembers(members []string) []string {
	return slices.DeleteFunc(members, func(member string) bool {
		return member == scorecard.ManifestHarness || member == scorecard.ManifestCases
	})
}

// findExclusiveMembers returns the members of manifest that other lacks, except those that may differ.
func findExclusiveMembers(manifest, other schema.Extra) []string {
	isShared := func(member string) bool { return other[member] != nil }
	return dropVariableMembers(slices.DeleteFunc(listSortedKeys(manifest), isShared))
}

func (g *gate) checkManifests() {
	baseline, candidate := g.baseline.card.Manifest, g.candidate.card.Manifest
	conflicts := scorecard.FindManifestConflicts(baseline, candidate)
	hasCasesConflict := slices.Contains(conflicts, scorecard.ManifestCases)

	changed := dropVariableMembers(conflicts)
	// A removed task also removes its manifest members. checkMissingScores reports it.
	if len(g.MissingScores) == 0 || len(candidate) == 0 {
		changed = append(changed, findExclusiveMembers(baseline, candidate)...)
	}
	if len(changed) > 0 {
		message := fmt.Sprintf("The grading settings differ: the candidate's manifest changes or lacks %s.",
			phrase.QuoteNames(changed))
		g.addReason(NotComparable, "manifest", message, "Measure the baseline again with the candidate's settings.")
	}
	if added := findExclusiveMembers(candidate, baseline); len(added) > 0 && !g.isFirstVersion {
		g.addNote("Manifest members not checked, because only the candidate has them: %s.", phrase.QuoteNames(added))
	}
	g.checkCaseDigests(hasCasesConflict)
}

// checkCaseDigests requires per-case digests if the manifests have different digests of all cases.
func (g *gate) checkCaseDigests(hasCasesConflict bool) {
	var bothSidesCount, oneSideCount int
	for i := range g.casePairs {
		switch p := &g.casePairs[i]; {
		case p.baseline == nil || p.candidate == nil:
		case p.baseline.digest != "" && p.candidate.digest != "":
			bothSidesCount++
		case p.baseline.digest != p.candidate.digest:
			oneSideCount++
		}
	}

	if oneSideCount > 0 {
		g.addNote("Not checked for edits, because only one side has a digest: %s.", phrase.FormatCount(oneSideCount, "case"))
	}
	if hasCasesConflict && bothSidesCount < max(1, g.Cases.Compared) && !g.Policy.AllowChangedCases {
		g.addReason(NotComparable, "manifest",
			"The manifests' cases digests differ, and the cases have no digests that identify the edited ones.",
			"Measure both sides on the same cases, or accept the difference with --allow-changed-cases.")
	}
}

// checkCoverage requires a candidate result for every gated score and case of the baseline.
func (g *gate) checkCoverage() {
	const nextInspectRun = "Check why that run produced no scores."
	isGated := func(s *scorePair) bool { return s.isGated }
	switch {
	case len(g.candidate.scores) == 0:
		g.addReason(NotComparable, "empty", "The candidate has no results.", nextInspectRun)
		return
	case g.isFirstVersion:
	case len(g.baseline.scores) == 0:
		g.addReason(NotComparable, "empty", "The baseline has no results.", nextInspectRun)
	case len(g.scorePairs) == 0:
		g.addReason(NotComparable, "nothing-in-common", "The sides have no score in common.", g.suggestScoreMatching())
	case len(g.patterns.metrics.listUnused()) == 0 && !slices.ContainsFunc(g.scorePairs, isGated):
		g.addReason(NotComparable, "nothing-in-common", "The sides have no gated score in common.",
			"Select a metric that both sides have with --metric.")
	}
	g.checkMissingScores()
	g.checkCaseCoverage()
}

func (g *gate) suggestScoreMatching() string {
	if g.ignoresModel {
		return "Check that both sides measure the same tasks and metrics."
	}
	return "To compare two models, select them with --baseline-model and --candidate-model."
}

func (g *gate) checkMissingScores() {
	var missing []string
	for _, score := range g.MissingScores {
		if g.isMetricSelected(score.Task, score.Metric) {
			missing = append(missing, score.formatWithModel())
		}
	}
	selectedCount := len(missing)
	for _, s := range g.scorePairs {
		if g.isMetricSelected(s.Task, s.Metric) {
			selectedCount++
		}
	}

	if len(missing) > g.Policy.MaxMissingScores.toCount(selectedCount) && len(g.scorePairs) > 0 {
		message := fmt.Sprintf("The candidate lacks %d of the baseline's %s: %s.",
			len(missing), phrase.FormatCount(selectedCount, "score"), phrase.QuoteNames(missing))
		g.addReason(NotComparable, "missing-scores", message,
			"Measure the missing scores, restrict the gate with --metric or --candidate-model, or set --max-missing-scores.")
	}
}

func (g *gate) checkCaseCoverage() {
	var edited, missing []*casePair
	baselineCount := 0
	for i := range g.casePairs {
		p := &g.casePairs[i]
		if !p.task.isGated || !p.baseline.isMeasured() {
			continue
		}
		baselineCount++
		if p.isEdited {
			edited = append(edited, p)
		} else if p.isMissing() && (p.candidate != nil || !g.Policy.AllowChangedCases) {
			missing = append(missing, p)
		}
	}

	if len(edited) > 0 && !g.Policy.AllowChangedCases {
		message := fmt.Sprintf("The input or expected output changed in %s: %s.", formatCaseCount(edited), quoteCaseIDs(edited))
		g.addReason(NotComparable, "changed-cases", message,
			"Measure the baseline on the new cases, or exclude them with --allow-changed-cases.")
	}
	if len(missing) > g.Policy.MaxMissingCases.toCount(baselineCount) {
		message := fmt.Sprintf("The candidate has no result for %d of the baseline's %s: %s.",
			len(missing), phrase.FormatCount(baselineCount, "case"), quoteCaseIDs(missing))
		g.addReason(NotComparable, "missing-cases", message,
			"Run the missing cases again, or set --max-missing-cases. If they were removed intentionally, set --allow-changed-cases.")
	} else if baselineCount > 0 && g.Cases.Compared == 0 && len(g.scorePairs) > 0 {
		g.addReason(NotComparable, "nothing-in-common", "The sides have no case in common.",
			"Measure both sides on the same cases.")
	}
}

// checkUnusedPatterns rejects a policy pattern that matched nothing, because the check that it requests never ran.
func (g *gate) checkUnusedPatterns() {
	var metrics []string
	for _, score := range g.candidate.scores {
		metrics = append(metrics, score.Metric)
	}
	slices.Sort(metrics)
	metricsHint := "The candidate's metrics are " + phrase.QuoteNames(slices.Compact(metrics)) + "."

	for _, setting := range []struct {
		patterns   *patternSet
		name, next string
	}{
		{g.patterns.metrics, "metric to gate", metricsHint},
		{g.patterns.proportions, "proportion", metricsHint},
		{g.patterns.tolerances, "tolerance", metricsHint},
		{g.patterns.floors, "floor", metricsHint},
		{g.patterns.critical, "critical case", "Correct the pattern, or remove it from the policy."},
	} {
		if unused := setting.patterns.listUnused(); len(unused) > 0 {
			message := fmt.Sprintf("Nothing matches the policy's %s %s.", setting.name, phrase.QuoteNames(unused))
			g.addReason(NotComparable, "policy", message, setting.next)
		}
	}
}
