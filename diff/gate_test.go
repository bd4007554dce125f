package diff_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer"
)

func runGate(
	t *testing.T, baseline, candidate *scorecard.Scorecard, policyJSON string, history ...*scorecard.Scorecard,
) diff.Comparison {
	t.Helper()
	var policy diff.Policy
	if err := json.Unmarshal([]byte("{"+policyJSON+"}"), &policy); err != nil {
		t.Fatal(err)
	}
	comparison, err := diff.Gate(baseline, candidate, history, policy)
	if err != nil {
		t.Fatal(err)
	}
	return comparison
}

// assertVerdict compares the verdict and the first reason's rule with expected, as in "regressed floor".
func assertVerdict(t *testing.T, comparison diff.Comparison, expected string) {
	t.Helper()
	if actual := fmt.Sprint(comparison.Verdict, " ", comparison.Reasons[0].Rule); actual != expected {
		t.Errorf("verdict and rule = %s, expected %s:\n%s", actual, expected, renderReport(t, comparison, diff.Text))
	}
}

func assertNear(t *testing.T, name string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance) {
		t.Errorf("%s = %v, expected %v", name, actual, expected)
	}
}

const passVerdict = "pass pass"

func TestGate_CaseResultsDetermineVerdictAndRule(t *testing.T) {
	// 50 cases that always pass, with 1 trial and with 3 trials.
	const stable1, stable3 = "s:p*50 ", "s:ppp*50 "
	repeatRuns := func(times int, runs ...string) []string { return slices.Repeat(runs, times) }
	for name, c := range map[string]struct {
		baseline, candidate, policy, expected string
		history                               []string
	}{
		"broken case with one trial": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:f",
			expected: "inconclusive broke",
		},
		"broken case with two trials": {
			baseline: stable1 + "a:pp", candidate: stable1 + "a:ff",
			expected: "inconclusive broke",
		},
		"fixed and broken case": {
			baseline: stable1 + "a:p b:f", candidate: stable1 + "a:f b:p",
			expected: "inconclusive broke",
		},
		"many broken cases": {
			baseline: stable1 + "a:p*6", candidate: stable1 + "a:f*6",
			expected: "regressed significant",
		},
		"collapse in stable suite": {
			baseline: stable3 + "a:ppp", candidate: stable3 + "a:fff",
			expected: "regressed collapsed",
		},
		"collapse in flaky suite": {
			baseline: stable3 + "a:ppp b:ppf*9", candidate: stable3 + "a:fff b:pfp*9",
			expected: passVerdict,
		},
		"outage leaves one trial": {
			baseline: stable3 + "a:ppp", candidate: stable3 + "a:fuu",
			expected: "inconclusive broke",
		},
		"stable cases become flaky": {
			baseline: stable3 + "a:ppp*9 b:ppf*20 c:pff*20", candidate: stable3 + "a:ppf*9 b:pff*20 c:ppf*20",
			expected: "regressed steadiness",
		},
		"new flakiness with net gain": {
			baseline: stable3 + "a:ppp*9 c:fff*20", candidate: stable3 + "a:ppf*9 c:ppf*20",
			expected: passVerdict,
		},
		"new flakiness within tolerance": {
			baseline: stable3 + "a:ppp*9", candidate: stable3 + "a:ppf*9",
			policy:   `"tolerances": {"pass_rate": "6%"}`,
			expected: passVerdict,
		},
		"more trials reveal flakiness": {
			baseline: stable1 + "a:p*8", candidate: stable1 + "a:pppppppppf*8",
			expected: passVerdict,
		},
		"real drop with fewer trials": {
			baseline: "a:ppppp*50 b:ppppp*8", candidate: "a:pp*50 b:pf*8",
			expected: "regressed significant",
		},
		"large drop in few cases": {
			baseline: "a:ppp*4", candidate: "a:ppf*4",
			expected: "inconclusive large-drop",
		},

		"unmeasured case": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:u",
			expected: "not_comparable missing-cases",
		},
		"outage with allowChangedCases": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:u",
			policy:   `"allowChangedCases": true`,
			expected: "not_comparable missing-cases",
		},
		"outage within maxMissingCases": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:u",
			policy:   `"maxMissingCases": "2%"`,
			expected: passVerdict,
		},
		"all cases unmeasured": {
			baseline: stable1, candidate: "s:u*50",
			policy:   `"maxMissingCases": "100%", "maxMissingScores": 1`,
			expected: "not_comparable empty",
		},
		"empty baseline": {
			baseline: "s:u*50", candidate: stable1,
			expected: "not_comparable empty",
		},
		"some trials unmeasured": {
			baseline: stable3, candidate: "s:ppu*50",
			expected: passVerdict,
		},
		"most trials unmeasured": {
			baseline: stable3, candidate: "s:puu*50",
			expected: "inconclusive unmeasured",
		},
		"baseline mostly unmeasured": {
			baseline: "a:p s:u*50", candidate: "a:p s:f*50",
			expected: "inconclusive unmeasured",
		},
		"new cases unmeasured": {
			baseline: "a:p", candidate: "a:p s:u*50",
			expected: "inconclusive unmeasured",
		},
		"cases unmeasured on both sides": {
			baseline: stable1 + "a:u*99", candidate: stable1 + "a:u*99",
			expected: passVerdict,
		},
		"disjoint cases": {
			baseline: stable1, candidate: "t:p*50",
			policy:   `"allowChangedCases": true`,
			expected: "not_comparable nothing-in-common",
		},
		"removed case": {
			baseline: stable1 + "a:f", candidate: stable1,
			expected: "not_comparable missing-cases",
		},
		"edited case": {
			baseline: stable1 + "a:p#x", candidate: stable1 + "a:p#y",
			expected: "not_comparable changed-cases",
		},
		"edits and removals allowed": {
			baseline: stable1 + "a:p*9#x b:p", candidate: stable1 + "a:f*9#y",
			policy:   `"allowChangedCases": true`,
			expected: passVerdict,
		},
		"regression with new passing cases": {
			baseline: "a:p*6 b:f*6", candidate: stable1 + "a:f*6 b:f*6",
			expected: "regressed significant",
		},
		"critical case breaks": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:f",
			policy:   `"critical": ["code:a*"]`,
			expected: "regressed critical",
		},
		"critical case mostly fails": {
			baseline: stable1 + "a:ppppp", candidate: stable1 + "a:pffff",
			policy:   `"critical": ["a"]`,
			expected: "regressed critical",
		},
		"critical case is missing": {
			baseline: stable1 + "a:p", candidate: stable1,
			policy:   `"critical": ["a"], "allowChangedCases": true`,
			expected: "not_comparable critical",
		},
		"misspelled critical case": {
			baseline: stable1, candidate: stable1,
			policy:   `"critical": ["a"]`,
			expected: "not_comparable policy",
		},
		"floor covers new cases": {
			baseline: stable1, candidate: stable1 + "a:f*9",
			policy:   `"floors": {"pass_rate": 0.9}`,
			expected: "regressed floor",
		},
		"score equals floor": {
			baseline: "a:p*9 b:f", candidate: "a:p*9 b:f",
			policy:   `"floors": {"pass_rate": 0.9}`,
			expected: passVerdict,
		},
		"case is flaky in history": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:f",
			history:  repeatRuns(5, stable1+"a:p", stable1+"a:f"),
			expected: passVerdict,
		},
		"baseline above history": {
			baseline: "s:p*8 a:p*2", candidate: "s:p*8 a:f*2",
			history:  repeatRuns(3, "s:p*8 a:p*2", "s:p*8 a:f*2", "s:p*8 a:f*2"),
			expected: passVerdict,
		},
		"collapse with stable history": {
			baseline: stable1 + "a:p b:p*20", candidate: stable1 + "a:f b:p*20",
			history:  repeatRuns(5, stable1+"a:p b:p*20", stable1+"a:p b:f*20"),
			expected: "regressed collapsed",
		},
		"history too short": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:f",
			history:  repeatRuns(2, stable1+"a:p"),
			expected: "inconclusive collapsed",
		},
		"fixed case breaks again": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:f",
			history:  append(repeatRuns(6, stable1+"a:f"), repeatRuns(4, stable1+"a:p")...),
			expected: "inconclusive relapsed",
		},
		"history of edited case": {
			baseline: stable1 + "a:p#y", candidate: stable1 + "a:f#y",
			history:  repeatRuns(5, stable1+"a:p#x", stable1+"a:f#x"),
			expected: "inconclusive broke",
		},
		"history contains candidate": {
			baseline: stable1 + "a:p", candidate: stable1 + "a:f",
			history:  append(repeatRuns(10, stable1+"a:p"), stable1+"a:f"),
			expected: "regressed collapsed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var history []*scorecard.Scorecard
			for _, run := range c.history {
				history = append(history, parseScorecard("m", run))
			}
			comparison := runGate(t, parseScorecard("m", c.baseline), parseScorecard("m", c.candidate), c.policy, history...)
			assertVerdict(t, comparison, c.expected)
		})
	}
}

func TestGate_ScoresWithoutCasesDetermineVerdictAndTest(t *testing.T) {
	buildScorecard := func(metric string, value, stderr float64) *scorecard.Scorecard {
		row := newScore("m", metric, value, metric != "wer")
		if stderr > 0 {
			row.Stderr = &stderr
		}
		return &scorecard.Scorecard{Scores: []scorecard.Score{row, newScore("m", "other", 1, true)}}
	}
	for _, c := range []struct {
		metric           string
		from, to, stderr float64
		policy           string
		test             diff.Test
		expected         string
	}{
		{"chrf", 50, 49, 0, "", diff.Untested, passVerdict},
		{"chrf", 50, 48.9, 0, "", diff.Untested, "regressed tolerance"},
		{"chrf", -50, -51.1, 0, "", diff.Untested, "regressed tolerance"},
		{"chrf", 50, 48, 0, `"tolerance": 0.05`, diff.Untested, passVerdict},
		{"chrf", 50, 49.9, 0, `"tolerance": 0`, diff.Untested, "regressed tolerance"},
		{"chrf", 50, 10, 0, `"metrics": ["other"]`, diff.Untested, passVerdict},
		{"wer", 0.5, 0.2, 0, "", diff.Untested, passVerdict},
		{"wer", 0, 0.01, 0, "", diff.Untested, "regressed tolerance"},
		{"wer", 0.5, 0.4, 0, `"floors": {"translate:wer": 0.3}`, diff.Untested, "regressed floor"},
		{"accuracy", 0.9, 0.86, 0, "", diff.Untested, "regressed tolerance"},
		{"accuracy", 0.9, 0.86, 0, `"proportions": ["accuracy"]`, diff.Fisher, passVerdict},
		{"success_rate", 0.9, 0.7, 0, "", diff.Fisher, "regressed significant"},
		{"success_rate", 0.5, 0.42, 0, "", diff.Fisher, "inconclusive large-drop"},
		{"wer", 0.1, 0.3, 0, `"proportions": ["wer"]`, diff.Fisher, "regressed significant"},
		{"bleu", 30, 28, 1, "", diff.ZTest, passVerdict},
		{"bleu", 30, 28, 0.5, `"tolerance": "50%"`, diff.ZTest, "regressed significant"},
		{"bleu", 30, 28, 0.5, `"tolerances": {"bleu": "10%"}`, diff.ZTest, passVerdict},
		{"accuracy", 0.9, 45, 0, "", diff.Untested, "inconclusive scale"},
		{"accuracy", 0.05, 0.9, 0, "", diff.Untested, passVerdict},
		{"bleu", 0.9, 4, 0, "", diff.Untested, passVerdict},
		{"wer", 28, 30, 0.5, "", diff.ZTest, "regressed significant"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			comparison := runGate(t, buildScorecard(c.metric, c.from, c.stderr), buildScorecard(c.metric, c.to, c.stderr), c.policy)
			assertVerdict(t, comparison, c.expected)
			if comparison.Scores[0].Test != c.test {
				t.Errorf("Test = %s, expected %s", comparison.Scores[0].Test, c.test)
			}
		})
	}
}

func TestGate_ReducedSampleSizeIsInconclusiveIfUnderpowered(t *testing.T) {
	buildScorecard := func(metric string, n int) *scorecard.Scorecard {
		row := newScore("m", metric, 0.9, true)
		row.N = n
		return &scorecard.Scorecard{Scores: []scorecard.Score{row}}
	}
	assertVerdict(t, runGate(t, buildScorecard("chrf", 1000), buildScorecard("chrf", 400), ""), "inconclusive fewer-items")
	assertVerdict(t, runGate(t, buildScorecard("chrf", 1000), buildScorecard("chrf", 400), `"allowChangedCases": true`),
		passVerdict)
	assertVerdict(t, runGate(t, buildScorecard("pass_rate", 1000), buildScorecard("pass_rate", 400), ""), passVerdict)
	assertVerdict(t, runGate(t, buildScorecard("pass_rate", 1000), buildScorecard("pass_rate", 10), ""), "inconclusive fewer-items")
	message := runGate(t, buildScorecard("pass_rate", 2), buildScorecard("pass_rate", 2), "").Reasons[0].Message
	if !strings.Contains(message, "too little statistical power") {
		t.Errorf("message = %q, expected it to report low statistical power", message)
	}
}

func TestGate_ContradictoryScoresDoNotOverrideCaseResults(t *testing.T) {
	buildContradiction := func(list string, f1 float64) *scorecard.Scorecard {
		card := parseScorecard("m", list)
		card.Scores[0].Value = 1
		for i := range card.Cases {
			card.Cases[i].Scores = scorecard.CaseScores{{Metric: "f1", Value: f1}}
		}
		return card
	}
	assertVerdict(t, runGate(t, buildContradiction("a:f*50", 1), buildContradiction("a:f*50", 1),
		`"floors": {"pass_rate": 0.8}`), "regressed floor")
	reasons := runGate(t, buildContradiction("a:p*50", 0.9), buildContradiction("a:p*50", 0.1), "").Reasons
	if len(reasons) != 2 || !strings.Contains(reasons[1].Message, `"f1"`) {
		t.Errorf("reasons = %v, expected a second reason that names f1", reasons)
	}
}

func TestGate_StatisticsMatchReferenceValues(t *testing.T) {
	paired := runGate(t, parseScorecard("m", "a:p*59 b:f*6 c:p*16 d:f*80"), parseScorecard("m", "a:p*59 b:p*6 c:f*16 d:f*80"), "")
	assertVerdict(t, paired, "regressed significant")
	assertNear(t, "McNemar's p", 2**paired.Scores[0].P, 0.052479, 5e-7)
	assertNear(t, "Tango's lower bound", paired.Scores[0].Interval[0], -0.1240, 5e-5)

	parsePassCounts := func(counts string) *scorecard.Scorecard {
		var list string
		for i, count := range counts {
			list += fmt.Sprintf("c%d:%s ", i, "ppppffff"[4-(count-'0'):][:4])
		}
		return parseScorecard("m", list)
	}
	assertNear(t, "the sign-flip p", *runGate(t, parsePassCounts("442434244324041"), parsePassCounts("443422111203020"),
		"").Scores[0].P, 0.003418, 5e-7)

	tauBench := parseScorecard("m", "a:ffff*14 b:pfff*12 c:ppff*10 d:pppf*4 e:pppp*10")
	rates := runGate(t, tauBench, tauBench, "").Trials
	for i, expected := range [][2]float64{{0.42, 0.42}, {0.5667, 0.273}, {0.66, 0.22}, {0.72, 0.2}} {
		assertNear(t, "pass@k", rates[i].Candidate.Any, expected[0], 5e-5)
		assertNear(t, "pass^k", rates[i].Candidate.All, expected[1], 5e-4)
	}
	if _, err := diff.Gate(tauBench, tauBench, nil, diff.Policy{K: 5}); err == nil {
		t.Error("Gate accepted k=5 for cases with 4 trials, expected an error")
	}
}

func TestGate_RecordedInspectLogsMatchReferenceVerdicts(t *testing.T) {
	importLog := func(id string) *scorecard.Scorecard {
		paths, _ := filepath.Glob(testkit.GetSharedDataPath(t, "evals", "inspect", "n100-*", "*_"+id+"*.eval"))
		result, err := importer.ImportFile(strings.Join(paths, ""), importer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return result.Scorecard
	}
	for id, expected := range map[string]string{"A2Ld8PcX": "inconclusive: 5 broke, 3 fixed, p [0.363281]",
		"TrR56PVX": "regressed: 15 broke, 3 fixed, p [0.003769]"} {
		c := runGate(t, importLog("CzDPvkoo"), importLog(id), "")
		var gated []float64
		for _, row := range c.Scores {
			if row.Verdict != "" {
				gated = append(gated, *row.AdjustedP)
			}
		}
		if actual := fmt.Sprintf("%s: %d broke, %d fixed, p %.6f", c.Verdict, len(c.Cases.Broke), len(c.Cases.Fixed),
			gated); actual != expected {
			t.Errorf("log %s: summary = %s, expected %s", id, actual, expected)
		}
	}
}

func TestGate_ScoresAreMatchedToCasesByValue(t *testing.T) {
	buildScorecard := func(list string, percent, other float64) *scorecard.Scorecard {
		return &scorecard.Scorecard{Cases: parseTrials("m", list), Scores: []scorecard.Score{
			{Model: "m", Task: "code", Metric: "accuracy", Slice: "match", Value: percent, N: 50, HigherIsBetter: true},
			{Model: "m", Task: "code", Metric: "pass_rate", Value: other, N: 1000, HigherIsBetter: true},
		}}
	}
	c := runGate(t, buildScorecard("a:p*43 b:p*7", 100, 0.5), buildScorecard("a:p*43 b:f*7", 86, 0.5), "")
	assertVerdict(t, c, "regressed significant")
	actual := fmt.Sprintln(c.Scores[0].Test, c.Scores[1].Test, *c.Scores[0].AdjustedP > *c.Scores[0].P)
	if actual != "mcnemar fisher true\n" {
		t.Errorf("tests and Holm correction = %s, expected mcnemar fisher true", actual)
	}
	assertVerdict(t, runGate(t, buildScorecard("a:p*50", 100, 0.5), buildScorecard("a:p*50", 100, 0.3), ""),
		"regressed significant")
}

func TestGate_ContinuousScoresArePairedByCase(t *testing.T) {
	buildRun := func(shift float64, cases int) *scorecard.Scorecard {
		all := parseTrials("m", "a:p*40")
		for i := range cases {
			all[i].Scores = scorecard.CaseScores{{Metric: "latency_ms",
				Value: 1000 + 100*float64(i) + shift*(1+math.Sin(float64(i)))}}
		}
		return deriveScorecard(all)
	}
	assertVerdict(t, runGate(t, buildRun(0, 40), buildRun(5, 40), ""), "regressed significant")
	assertVerdict(t, runGate(t, buildRun(0, 40), buildRun(-5, 40), ""), passVerdict)
	assertVerdict(t, runGate(t, buildRun(0, 40), buildRun(0, 30), ""), "not_comparable missing-cases")
	assertVerdict(t, runGate(t, buildRun(0, 40), buildRun(5, 30), `"metrics": ["pass_rate"]`), passVerdict)
}

func TestGate_ConflictingManifestsAreNotComparable(t *testing.T) {
	buildWithManifest := func(manifest, list string) *scorecard.Scorecard {
		card := parseScorecard("m", list)
		if err := json.Unmarshal([]byte("{"+manifest+"}"), &card.Manifest); err != nil {
			t.Fatal(err)
		}
		return card
	}
	const judges, manifestConflict = `"judges": {"a": "1", "b": "2"}`, "not_comparable manifest"
	for manifest, expected := range map[string]string{
		`"judges": {"b":"2", "a":"1"}, "harness": "new"`: passVerdict,
		`"judges": {"a": "1", "b": "3"}`:                 manifestConflict,
		``:                                               manifestConflict,
		judges + `, "cases": "new"`:                      manifestConflict,
	} {
		assertVerdict(t, runGate(t, buildWithManifest(judges+`, "harness": "old", "cases": "old"`, "a:p"),
			buildWithManifest(manifest, "a:p"), ""), expected)
	}
	assertVerdict(t, runGate(t, buildWithManifest(`"cases": "old"`, "a:p#x"),
		buildWithManifest(`"cases": "new"`, "a:p#x b:p#y"), ""), passVerdict)

	history := []*scorecard.Scorecard{buildWithManifest(`"judges": 0`, "a:p"), parseScorecard("other", "a:p")}
	c := runGate(t, buildWithManifest(judges, "a:p"), buildWithManifest(judges, "a:f"), "", history...)
	if c.History != 0 || len(c.Notes) != 2 {
		t.Errorf("History = %d, Notes = %q; expected 0 runs and 2 notes", c.History, c.Notes)
	}
}

func TestGate_PolicySelectsModelsAndAllowsMissingBaseline(t *testing.T) {
	both := deriveScorecard(append(parseTrials("good", "a:p*9"), parseTrials("bad", "a:f*9")...))
	assertVerdict(t, runGate(t, both, both, `"baselineModel": "good", "candidateModel": "BAD"`), "regressed significant")
	assertVerdict(t, runGate(t, both, parseScorecard("good", "a:p*9"), ""), "not_comparable missing-scores")
	assertVerdict(t, runGate(t, both, parseScorecard("new", "a:p*9"), `"baselineModel": "good"`), passVerdict)
	if _, err := diff.Gate(nil, both, nil, diff.Policy{}); !errors.Is(err, diff.ErrNoBaseline) {
		t.Errorf("Gate with nil baseline: error = %v, expected ErrNoBaseline", err)
	}
	assertVerdict(t, runGate(t, nil, both, `"allowMissingBaseline": true`), passVerdict)
	assertVerdict(t, runGate(t, nil, &scorecard.Scorecard{}, `"allowMissingBaseline": true`), "not_comparable empty")
	if (diff.Comparison{}).ExitCode() != 2 {
		t.Error("ExitCode of the zero Comparison is not 2")
	}
}

func TestReadPolicy_ParsesYAMLAndJSONAndRejectsInvalidValues(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gate.yaml")
	readPolicy := func(text string) (diff.Policy, error) {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return diff.ReadPolicy(path)
	}
	policy, err := readPolicy("\ufefftolerance: 0\r\ntolerances: {chrf++: 5 %}\r\nmaxMissingCases: 3\r\n" +
		"critical: [17]\r\nfloors: {wer: 0.3}\r\n")
	encoded, _ := json.Marshal(policy)
	const expected = `{"tolerance":0,"tolerances":{"chrf++":"5%"},"floors":{"wer":0.3},"critical":["17"],"maxMissingCases":3}`
	if err != nil || string(encoded) != expected {
		t.Fatalf("policy = %s, error = %v; expected %s", encoded, err, expected)
	}
	if reread, err := readPolicy(string(encoded)); err != nil || !cmp.Equal(policy, reread) {
		t.Errorf("policy from JSON = %+v, error = %v; expected %+v", reread, err, policy)
	}
	for text, expected := range map[string]string{
		"": "empty", "k: 1\n---\nk: 2": "one YAML document", "tolerance: lots": "neither a number",
		"maxMissingCases: 0.1": "count or a percentage",
		"floors: {a: .nan}":    "finite", "metrics: ['']": "empty name", "floors:\n  acc:\n": "floors.acc: has no value",
		"floors: {a: 90%}": "such as 0.9", "max_missing_cases: 1": "line 1: field max_missing_cases is unknown",
		"critical: a":     "as a list",
		"floors:\n\ta: 1": "line 2 is indented with a tab", "k:\u00a01\ntolerance: 1%": "line 1 has a no-break space",
		"```yaml\nk: 1\n```": "fence",
	} {
		if _, err := readPolicy(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("policy %q: error = %v, expected it to contain %q", text, err, expected)
		}
	}
}

func TestGate_RandomInputReturnsSerializableComparison(t *testing.T) {
	value := rapid.SampledFrom([]float64{0, 1, 0.5, -3, 1e-300, 1e300, -1e307})
	side := rapid.Custom(func(t *rapid.T) *scorecard.Scorecard {
		var cases []scorecard.Case
		for _, model := range rapid.SampledFrom([][]string{{"m"}, {"m", "n"}}).Draw(t, "models") {
			cases = append(cases, parseTrials(model,
				strings.Join(rapid.SliceOf(rapid.StringMatching(`[a-c]:[pfus]{1,3}(#[xy])?`)).Draw(t, "cases"), " "))...)
		}
		for i := range cases {
			cases[i].Scores = scorecard.CaseScores{{Metric: rapid.SampledFrom([]string{"f1", "loss",
				"pass_rate"}).Draw(t, "metric"), Value: value.Draw(t, "value")}}
		}
		card := deriveScorecard(cases)
		for i := range card.Scores {
			if rapid.IntRange(0, 3).Draw(t, "restated") == 0 || math.IsInf(card.Scores[i].Value, 0) {
				card.Scores[i].Value, card.Scores[i].Stderr = value.Draw(t, "score"), new(math.Abs(value.Draw(t, "stderr")))
			}
		}
		return card
	})
	rapid.Check(t, func(t *rapid.T) {
		policy := diff.Policy{AllowChangedCases: true, MaxMissingCases: diff.Amount{Number: 9},
			MaxMissingScores: diff.Amount{Number: 9}}
		comparison, err := diff.Gate(side.Draw(t, "baseline"), side.Draw(t, "candidate"),
			rapid.SliceOfN(side, 0, 2).Draw(t, "history"), policy)
		encoded, encodeErr := schema.Marshal(comparison)
		var decoded diff.Comparison
		if err := errors.Join(err, encodeErr, json.Unmarshal(encoded, &decoded)); err != nil || !cmp.Equal(comparison, decoded) {
			t.Fatalf("JSON round trip: error = %v, difference:\n%s", err, cmp.Diff(comparison, decoded))
		}
		if !comparison.IsBlocking() && len(comparison.Scores) == 0 || strings.Contains(string(encoded), "NaN") {
			t.Fatalf("comparison passes without scores, or contains NaN: %s", encoded)
		}
	})
}

func TestGate_InsignificantCollapseReportsRequiredTrials(t *testing.T) {
	for flaky, expected := range map[int]int{5: 4, 20: 5, 200: 7} {
		buildRun := func(trials int, outcome string) *scorecard.Scorecard {
			// A pass rate of 0.5 maximizes the probability of a collapse by chance.
			return parseScorecard("m", fmt.Sprintf("s:%s*50 collapsing:%s b:%s*%d",
				strings.Repeat("p", trials), strings.Repeat(outcome, trials), strings.Repeat("pf", trials)[:trials], flaky))
		}
		comparison := runGate(t, buildRun(3, "p"), buildRun(3, "f"), "")
		assertVerdict(t, comparison, passVerdict)
		for _, format := range []diff.Format{diff.Text, diff.Markdown, diff.JUnit, diff.JSON} {
			pattern := regexp.MustCompile(fmt.Sprintf(`collapsing.*\. A conclusive result requires %d trials per side`, expected))
			if report := renderReport(t, comparison, format); !pattern.MatchString(report) {
				t.Errorf("with %d flaky cases, the report lacks the case and %d trials:\n%s", flaky, expected, report)
			}
		}
		assertVerdict(t, runGate(t, buildRun(comparison.TrialsToDecide, "p"), buildRun(comparison.TrialsToDecide, "f"),
			""), "regressed collapsed")
	}
}

func TestGate_ReportIncludesImportNotesOfComparedModel(t *testing.T) {
	imported, err := importer.ImportBytes("file", []byte("id,passed,cached\na,1,true\nb,1,false\n"), importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	imported.Scorecard.ImportNotes = append(imported.Scorecard.ImportNotes,
		scorecard.ImportNote{Text: "ask @admin"}, scorecard.ImportNote{Model: "another", Text: "not compared"})
	var stored scorecard.Scorecard
	if data, err := json.Marshal(imported.Scorecard); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatalf("scorecard %s does not round-trip through JSON: %v", data, err)
	}
	report := renderReport(t, runGate(t, &stored, &stored, ""), diff.Markdown)
	for text, expected := range map[string]bool{
		"Import note of the baseline: `cases with only a cached response": true,
		"Import note of the candidate: `ask @admin`":                      true, "not compared": false,
	} {
		if strings.Contains(report, text) != expected {
			t.Errorf("report contains %q = %t, expected %t:\n%s", text, !expected, expected, report)
		}
	}
}
