package pipelines

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// DraftSource is the scorecard source of a run whose request has no Source.
const DraftSource = "draft"

// minCoveragePercent is the share of cases that must be measured for a score to represent its dataset.
const minCoveragePercent = 90

// Result is the output of a finished run.
type Result struct {
	// Scorecard contains no input and no answer.
	Scorecard *scorecard.Scorecard
	Manifest  Manifest
	// ScoresDigest is ComputeScoresDigest(Scorecard).
	ScoresDigest string
	Progress     client.Progress
	// Trials is parallel to Scorecard.Cases.
	Trials []Trial
	// Pull is nil unless traces were pulled.
	Pull *client.PullOutcome
	// Export is nil unless trials were exported to a sink.
	Export *client.ExportOutcome

	isFromTraces bool
}

// ValidateCoverage returns an error if too few cases were measured to publish the scores, as after an outage.
// Traces need not cover the dataset, so for traces it counts only the cases that have an answer.
func (r *Result) ValidateCoverage() error {
	isMeasured := func(i int) bool { return r.Trials[i].Verdict != scorecard.Unmeasured }
	isCounted := func(i int) bool { return r.Trials[i].Answer != nil || !r.isFromTraces }

	var caseCount, measuredCount int
	var firstUnmeasured *Trial
	for _, trialIndexes := range scorecard.GroupByCase(r.Scorecard.Cases) {
		if slices.ContainsFunc(trialIndexes, isMeasured) {
			caseCount++
			measuredCount++
		} else if index := slices.IndexFunc(trialIndexes, isCounted); index >= 0 {
			caseCount++
			firstUnmeasured = cmp.Or(firstUnmeasured, &r.Trials[trialIndexes[index]])
		}
	}

	if measuredCount*100 < caseCount*minCoveragePercent {
		return fmt.Errorf("only %d of %d cases were measured, and publishing requires %d%%; first error, in case %q: %s",
			measuredCount, caseCount, minCoveragePercent, firstUnmeasured.Case, firstUnmeasured.Error)
	}
	return nil
}

func (p *Plan) buildResult(trials []Trial, progress client.Progress) *Result {
	manifest := p.ComputeManifest()
	if p.harness == nil {
		requestDigests := make([]string, len(trials))
		for i := range trials {
			requestDigests[i] = trials[i].RequestDigest
		}
		manifest.Harness = document.ComputeDigest(requestDigests)
	}

	card := p.buildScorecard(trials, manifest)
	return &Result{
		Scorecard:    card,
		Manifest:     manifest,
		ScoresDigest: ComputeScoresDigest(card),
		Progress:     progress,
		Trials:       trials,
		isFromTraces: p.harness == nil,
	}
}

func (p *Plan) buildScorecard(trials []Trial, manifest Manifest) *scorecard.Scorecard {
	now := p.env.Now()
	card := &scorecard.Scorecard{
		Source:      p.getSourceName(),
		GeneratedAt: schema.NewTimestamp(now),
		Cases:       p.buildCases(trials),
		Extra:       schema.Extra{"origin": document.Encode(p.BuildOrigin().RedactPins())},
	}
	_ = json.Unmarshal(document.Encode(manifest), &card.Manifest) // Decoding an object into raw members cannot fail.

	card.Scores = scorecard.DeriveScores(card.Cases, schema.NewDay(now))
	for i := range card.Scores {
		score := &card.Scores[i]
		score.Language = p.request.Language
		if index := slices.IndexFunc(p.judges, func(j resolvedJudge) bool { return j.name == score.Metric }); index >= 0 {
			applyJudgeProperties(score, p.judges[index], trials)
		}
	}
	return card
}

func (p *Plan) buildCases(trials []Trial) []scorecard.Case {
	model := p.getModelName()
	task := p.TaskName()
	cases := make([]scorecard.Case, len(trials))
	for i := range trials {
		t := &trials[i]
		caseIndex := p.caseIndexes[t.Case]
		cases[i] = scorecard.Case{
			Model:   model,
			Task:    task,
			ID:      t.Case,
			Trial:   t.Number,
			Verdict: t.Verdict,
			Digest:  p.caseDigests[caseIndex],
		}
		if tags := p.dataset.Cases[caseIndex].Tags; len(tags) > 0 {
			cases[i].Extra = schema.Extra{"tags": document.Encode(tags)}
		}
		if t.Verdict == scorecard.Unmeasured {
			continue
		}
		for _, j := range p.judges {
			cases[i].Scores = append(cases[i].Scores, scorecard.CaseScore{Metric: j.name, Value: t.findGrade(j.name).Score})
		}
	}
	return cases
}

// applyJudgeProperties sets what cannot be derived from a scorecard's cases: the direction, and a corpus-level value.
func applyJudgeProperties(score *scorecard.Score, j resolvedJudge, trials []Trial) {
	score.HigherIsBetter = !j.properties.LowerIsBetter
	score.DirectionAssumed = false
	if j.properties.ScoreCorpus != nil {
		score.Value = j.properties.ScoreCorpus(sumCorpusCounts(j.name, trials))
		score.Extra = schema.Extra{"aggregation": document.Encode(j.getAggregation())}
	}
}

// sumCorpusCounts sums the Counts of one judge. It averages each case's measured trials, so that every case has the
// same weight in the corpus.
func sumCorpusCounts(judgeName string, trials []Trial) []float64 {
	measuredCounts := map[string]float64{}
	for _, t := range trials {
		if t.Verdict != scorecard.Unmeasured {
			measuredCounts[t.Case]++
		}
	}

	var sums []float64
	for _, t := range trials {
		if t.Verdict == scorecard.Unmeasured {
			continue
		}
		counts := t.findGrade(judgeName).Counts
		if sums == nil {
			sums = make([]float64, len(counts))
		}
		for i, count := range counts {
			sums[i] += count / measuredCounts[t.Case]
		}
	}
	return sums
}
