package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

// logReader converts samples to trials. Until buildResult, the Metric of a trial's score is the scorer's name.
type logReader struct {
	builder *builder.Builder
	ids     intern.Interner[string]
	// digests[i] is the digest of the id at index i.
	digests     []string
	scorerNames strutil.Pool
	// gradingScorers is the set of scorers that return grades, such as "C", instead of numbers.
	gradingScorers map[string]bool

	// These buffers are reused for each sample.
	sample sample
	scores scorecard.CaseScores
}

func newLogReader(options builder.Options) *logReader {
	b := builder.New(Name, options)
	b.AllowsRetries = true
	b.SlicesAreScorers = true
	return &logReader{builder: b, scorerNames: strutil.Pool{}, gradingScorers: map[string]bool{}}
}

func (r *logReader) readSample(decoder *input.Decoder) error {
	r.sample = sample{}
	if err := decoder.ReadMembers(r.sample.findField); err != nil {
		return err
	}
	r.addSample(&r.sample)
	return nil
}

func (r *logReader) addSample(s *sample) {
	idIndex, seen := r.ids.Find(s.id.String())
	if !seen {
		idIndex = r.ids.Add(strings.Clone(s.id.String()))
		r.digests = intern.AppendDoubling(r.digests, s.computeDigest())
	}
	trial := scorecard.Case{ID: r.ids.GetKey(idIndex), Trial: max(1, int(s.epoch.Int())), Digest: r.digests[idIndex]}

	r.scores = r.scores[:0]
	if s.failure.Type != gjson.Null {
		trial.Verdict = scorecard.Unmeasured
	} else if s.scores.IsObject() {
		s.scores.ForEach(func(scorer, score gjson.Result) bool {
			r.addScoreValue(scorer.Str, score.Get("value"))
			return true
		})
	}
	trial.Scores = r.scores
	r.builder.AddTrial(trial, s.isCached())
}

// addScoreValue appends value to r.scores. Each scalar member of an object becomes the scorer "scorer/key".
func (r *logReader) addScoreValue(scorer string, value gjson.Result) {
	if value.IsObject() {
		value.ForEach(func(key, member gjson.Result) bool {
			if !member.IsObject() {
				r.addScoreValue(scorer+"/"+key.Str, member)
			}
			return true
		})
		return
	}

	number, isGrade, ok := parseScoreValue(value)
	if !ok {
		return
	}
	scorer = r.scorerNames.Intern(scorer)
	if builder.IsFinite(number) {
		r.scores = append(r.scores, scorecard.CaseScore{Metric: scorer, Value: number})
	}
	if isGrade {
		r.gradingScorers[scorer] = true
	}
}

func validateStatus(status string) error {
	switch status {
	case "success":
		return nil
	case "cancelled":
		return errors.New(`run status is "cancelled", so its scores cover only some samples; complete it with inspect eval-retry`)
	case "error":
		return errors.New(`run status is "error"; complete it with inspect eval-retry`)
	}
	return fmt.Errorf("run has not finished: status is %.20q", status)
}

// buildResult combines the samples that were read with the log's header.
func (r *logReader) buildResult(header map[string]gjson.Result) (builder.Result, error) {
	if err := validateStatus(header["status"].Str); err != nil {
		return builder.Result{}, err
	}
	entries := header["results"].Get("scores").Array()
	if len(entries) == 0 {
		return builder.Result{}, errors.New("run has no scores; add them with inspect score")
	}

	b := r.builder
	eval := header["eval"].Map()
	b.Date, _ = schema.ParseDate(eval["created"].Str) // Build defaults a zero date.
	epochCount := max(1, int(eval["config"].Get("epochs").Int()))
	completedCount := int(header["results"].Get("completed_samples").Int())
	if len(b.Trials) < completedCount {
		b.AddNote("log contains %d of the run's %d samples; imported only its aggregate scores", len(b.Trials), completedCount)
		b.Trials = nil
	}

	template := scorecard.Score{Model: eval["model"].Str, Task: eval["task"].Str, N: completedCount / epochCount}
	trialMetrics, firstScorer := r.addScorerEntries(template, entries)
	isGraded := r.gradingScorers[firstScorer]
	higherIsBetter, known := b.FindDirection(trialMetrics[firstScorer], firstScorer)
	if (higherIsBetter || !known) && (isGraded || !strutil.ContainsWord(firstScorer, "f1")) {
		builder.AssignVerdicts(b.Trials, firstScorer, isGraded)
	}

	r.labelTrials(template, trialMetrics)
	hasResult := func(trial scorecard.Case) bool { return len(trial.Scores) > 0 || trial.Verdict != "" }
	if len(b.Trials) > 0 && !slices.ContainsFunc(b.Trials, hasResult) {
		b.AddNote("no metric is the mean of the samples' scores; imported only the aggregate scores")
		b.Trials = nil
	}
	return b.Build()
}

// addScorerEntries adds the scores of results.scores. trialMetrics maps each scorer to the metric name of its values.
func (r *logReader) addScorerEntries(
	template scorecard.Score, entries []gjson.Result,
) (trialMetrics map[string]string, firstScorer string) {
	trialMetrics = map[string]string{}
	for i, entry := range entries {
		name := entry.Get("name").Str
		scorer := cmp.Or(entry.Get("scorer").Str, name)
		r.addJudgeDigest(template.Task, scorer, entry.Get("params"))
		if name != scorer && name != "" {
			scorer += "/" + name
		}

		score := template
		score.Slice = scorer
		// A scorer with several epoch reducers has one entry for each.
		_, isExtraReducer := trialMetrics[scorer]
		if isExtraReducer {
			score.Slice += "/" + entry.Get("reducer").Str
		}
		if count := entry.Get("scored_samples"); count.Type == gjson.Number {
			score.N = int(count.Int())
		}

		meanMetric := r.addMetrics(score, entry.Get("metrics"), r.gradingScorers[scorer])
		if i == 0 {
			firstScorer = scorer
			trialMetrics[scorer] = meanMetric
		} else if !isExtraReducer && meanMetric != "" {
			trialMetrics[scorer] = builder.QualifyMetric(meanMetric, scorer)
		}
	}
	return trialMetrics, firstScorer
}

// labelTrials sets each trial's model and task, and renames its scores from scorers to metrics. It drops the scores of
// scorers that have no mean metric.
func (r *logReader) labelTrials(template scorecard.Score, trialMetrics map[string]string) {
	for i := range r.builder.Trials {
		trial := &r.builder.Trials[i]
		trial.Model, trial.Task = template.Model, template.Task
		for j := range trial.Scores {
			trial.Scores[j].Metric = trialMetrics[trial.Scores[j].Metric]
		}
		trial.Scores = slices.DeleteFunc(trial.Scores, func(score scorecard.CaseScore) bool { return score.Metric == "" })
	}
}

// addJudgeDigest adds the digest of a scorer's params, which include its grading model and template, to the manifest.
func (r *logReader) addJudgeDigest(task, scorer string, params gjson.Result) {
	if r.builder.Manifest == nil {
		r.builder.Manifest = schema.Extra{}
	}
	digest := builder.ComputeDigest(builder.CanonicalizeJSON(cmp.Or(params.Raw, "{}")))
	r.builder.Manifest["judge:"+task+":"+scorer] = []byte(builder.QuoteJSON(digest))
}

// addMetrics adds one scorer's metrics, and returns the name of the metric that is the mean of its values, or "".
func (r *logReader) addMetrics(template scorecard.Score, metrics gjson.Result, isGraded bool) (meanMetric string) {
	stderr := metrics.Get("stderr.value")
	if !stderr.Exists() {
		stderr = metrics.Get("bootstrap_stderr.value")
	}

	metrics.ForEach(func(name, metric gjson.Result) bool {
		if strutil.ContainsWord(name.Str, "stderr std var variance") {
			return true
		}
		score := template
		score.Metric = name.Str
		score.Value = input.GetNumberOrNaN(metric.Get("value"))
		if score.Metric == "accuracy" || score.Metric == "mean" {
			meanMetric = cmp.Or(meanMetric, score.Metric)
			score.Stderr = new(input.GetNumberOrNaN(stderr))
			if isGraded {
				r.builder.DeclareDirection(score.Metric, score.Slice, true)
			}
		}
		r.builder.AddScore(score)
		return true
	})
	return meanMetric
}
