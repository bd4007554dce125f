package scorecard_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

var defaultQuery = scorecard.Query{Task: "t", Metric: "m"}

func newIndex(source string, version int, scores ...scorecard.Score) *scorecard.Index {
	return scorecard.NewIndex(&scorecard.Scorecard{Source: source, Scores: scores}, version)
}

func newSingleSource(scores ...scorecard.Score) []*scorecard.Index {
	return []*scorecard.Index{newIndex("acme", 1, scores...)}
}

// parseModels parses a list such as "a b@provider c=alias".
func parseModels(list string) (parsed []scorecard.Model) {
	for entry := range strings.FieldsSeq(list) {
		var model scorecard.Model
		entry, model.Alias, _ = strings.Cut(entry, "=")
		model.ID, model.Provider, _ = strings.Cut(entry, "@")
		parsed = append(parsed, model)
	}
	return parsed
}

func formatOrder(ranking scorecard.Ranking) string {
	var ids []string
	for _, entry := range ranking.Entries {
		ids = append(ids, entry.ID)
	}
	return strings.Join(ids, " ")
}

func TestRank_OrdersModelsByEligibleScores(t *testing.T) {
	live := []*scorecard.Index{newIndex(scorecard.LiveSource, 1, newScore("a", 1, withSlice("p")),
		newScore("b", 2, withSlice("q")), newScore("c", 3, withSlice("p")))}
	for _, test := range []struct {
		name                 string
		indexes              []*scorecard.Index
		query                scorecard.Query
		list, expected, note string
	}{
		{name: "unmeasured models keep their indexes", indexes: newSingleSource(newScore("a", 1), newScore("b", 2)),
			list: "x a y b", expected: "x b y a"},
		{name: "lower is better", indexes: newSingleSource(newScore("a", 2, setLowerIsBetter),
			newScore("b", 1, setLowerIsBetter)), list: "a b", expected: "b a"},
		{name: "n of 30 is eligible", indexes: newSingleSource(newScore("a", 1), newScore("b", 3, withN(29)),
			newScore("c", 2, withN(30))), list: "a b c", expected: "c b a"},
		{name: "age of 365 days is eligible", indexes: newSingleSource(newScore("a", 1),
			newScore("b", 3, withAgeDays(366)), newScore("c", 2, withAgeDays(365))), list: "a b c", expected: "c b a"},
		{
			name:    "zero minN and maxAgeDays apply",
			indexes: newSingleSource(newScore("a", 1), newScore("b", 3, withAgeDays(1)), newScore("c", 2, withN(0))),
			query:   scorecard.Query{MinN: new(0), MaxAgeDays: new(0)}, list: "a b c", expected: "c b a",
		},
		{name: "larger n takes precedence", indexes: append(newSingleSource(newScore("a", 9), newScore("b", 2)),
			newIndex("other", 1, newScore("a", 1, withN(101), withAgeDays(9)))), list: "a b", expected: "b a"},
		{name: "later date breaks a tie in n", indexes: append(newSingleSource(newScore("a", 9, withAgeDays(1)),
			newScore("b", 2)), newIndex("other", 1, newScore("a", 1))), list: "a b", expected: "b a"},
		{name: "only latest version of a source", indexes: append(newSingleSource(newScore("a", 9, withN(999))),
			newIndex("acme", 2, newScore("a", 1), newScore("b", 2))), list: "a b", expected: "b a"},
		{name: "case-insensitive match", indexes: newSingleSource(newScore("A", 1, withMetric("M")), newScore("b", 2)),
			list: "a B", expected: "B a"},
		{name: "variant uses base model's score", indexes: newSingleSource(newScore("a", 1), newScore("b", 2)),
			list: "a:nitro b:FREE", expected: "b:FREE a:nitro"},
		{name: "exact id takes precedence", indexes: newSingleSource(newScore("a", 9, withN(999)), newScore("a:free", 1),
			newScore("b", 2)), list: "a:free b", expected: "b a:free"},
		{name: "size suffix is not a variant", indexes: newSingleSource(newScore("a", 1), newScore("llama3", 9),
			newScore("llama3:70b", 9)), list: "a llama3:8b", expected: "a llama3:8b"},
		{name: "alias", indexes: newSingleSource(newScore("a", 1), newScore("acme/b", 2)), list: "a b=acme/b:free",
			expected: "b a"},
		{name: "live scores across providers", indexes: live, list: "a@p b@q", expected: "b a"},
		{name: "live score requires same provider", indexes: live, list: "a@p b@p", expected: "a b"},
		{name: "live score ignores aliases and variants", indexes: live, list: "a@p c:free@p d@p=c", expected: "a c:free d"},
		{name: "live scores selected by slice", indexes: live, query: scorecard.Query{Slice: "p"}, list: "a b c",
			expected: "c b a"},
		{name: "single language is selected", indexes: newSingleSource(newScore("a", 1, withLanguage("yo")),
			newScore("b", 2, withLanguage("yo"))), list: "a b", expected: "b a"},
		{name: "empty language is preferred", indexes: newSingleSource(newScore("a", 9, withLanguage("yo")),
			newScore("a", 1), newScore("b", 2)), list: "a b", expected: "b a"},
		{name: "empty slice is preferred", indexes: newSingleSource(newScore("a", 9, withSlice("avg")), newScore("a", 1),
			newScore("b", 2)), list: "a b", expected: "b a"},
		{name: "avg slice is the fallback", indexes: newSingleSource(newScore("a", 9, withSlice("x")),
			newScore("a", 1, withSlice("avg")), newScore("b", 2, withSlice("avg"))), list: "a b", expected: "b a"},
		{
			name: "two languages are not compared", indexes: newSingleSource(newScore("a", 1, withLanguage("yo")),
				newScore("b", 2, withLanguage("ig"))), list: "a b", expected: "a b",
			note: "the scores for t m differ by language; choose one of: ig, yo",
		},
		{
			name: "sources disagree on the direction", indexes: append(newSingleSource(newScore("a", 1)),
				newIndex("other", 0, newScore("b", 2, setLowerIsBetter))), list: "a b", expected: "a b",
			note: "the scores in acme@1 and other disagree on whether a higher m is better",
		},
		{
			name: "all directions are assumed", indexes: newSingleSource(newScore("a", 1, setDirectionAssumed),
				newScore("b", 2, setDirectionAssumed)), list: "a b", expected: "a b",
			note: "no scorecard declares the direction of metric m; push it with --higher-is-better or --lower-is-better",
		},
		{name: "one direction is declared", indexes: newSingleSource(newScore("a", 1, setDirectionAssumed),
			newScore("b", 2)), list: "a b", expected: "b a"},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.query.Task, test.query.Metric = "t", "m"
			ranking := scorecard.Rank(test.indexes, test.query, parseModels(test.list), now)
			assertEqual(t, [2]string{test.expected, test.note}, [2]string{formatOrder(ranking), ranking.Note})
		})
	}
}

func TestRank_QueryWithoutMetricPreservesInputOrder(t *testing.T) {
	ranking := scorecard.Rank(newSingleSource(newScore("a", 1), newScore("b", 2, withMetric("other"))),
		scorecard.Query{Task: "t"}, parseModels("a b"), now)
	assertEqual(t, [2]string{"a b", "the query requires both a task and a metric"}, [2]string{formatOrder(ranking), ranking.Note})
}

func TestRank_EveryEntryHasReason(t *testing.T) {
	var reasons []string
	for _, entry := range scorecard.Rank(newSingleSource(newScore("a", 1), newScore("b", 2, withN(5)),
		newScore("c", 3, withAgeDays(400))), defaultQuery, parseModels("a:free b c d"), now).Entries {
		reasons = append(reasons, entry.Reason)
	}
	assertEqual(t, []string{
		"t m is 1 (higher is better, n=100, measured 2026-11-10) in acme@1, as a",
		"position unchanged: score in acme@1 has n=5, below minN=30",
		"position unchanged: score in acme@1 is 400 days old, above maxAgeDays=365",
		"position unchanged: no score for t m",
	}, reasons)
}

func TestQueryValidate_ReportsEachInvalidField(t *testing.T) {
	var problems schema.Problems
	defaultQuery.Validate("quality.", &problems)
	scorecard.Query{MinN: new(-1), MaxAgeDays: new(-1)}.Validate("quality.", &problems)
	assertEqual(t, "4 problems:\n  quality.task: is missing\n  quality.metric: is missing\n"+
		"  quality.minN: must not be negative\n  quality.maxAgeDays: must not be negative", problems.Error())
}

func TestRank_PublishedScorecardIsRankedPerLanguage(t *testing.T) {
	indexes := []*scorecard.Index{scorecard.NewIndex(mustParse(t, testkit.ReadSharedData(t, "scorecards", "naija-eval.json")), 1)}
	const mistral, gemini, sonnet = "mistralai/mistral-small-3.2-24b-instruct", "google/gemini-3.8-flash",
		"anthropic/claude-sonnet-5.5"
	list := []string{mistral, "unmeasured", gemini, sonnet}
	for qualifiers, expected := range map[[2]string][]string{
		{"yo", "avg"}: {sonnet, "unmeasured", gemini, mistral},
		{"ig", "avg"}: {gemini, "unmeasured", sonnet, mistral},
		{"ig", ""}:    {gemini, "unmeasured", sonnet, mistral},
		{"", ""}:      list,
	} {
		q := scorecard.Query{Task: "translate", Metric: "chrf++", Language: qualifiers[0], Slice: qualifiers[1]}
		assertEqual(t, strings.Join(expected, " "),
			formatOrder(scorecard.Rank(indexes, q, parseModels(strings.Join(list, " ")), now)))
	}
}

var idGenerator = rapid.SampledFrom(strings.Fields("a b c d e A a:free b:8b"))

func drawIndexes(t *rapid.T) []*scorecard.Index {
	higher := rapid.Bool().Draw(t, "higher")
	scoreGenerator := rapid.Custom(func(t *rapid.T) scorecard.Score {
		return newScore(idGenerator.Draw(t, "model"), float64(rapid.IntRange(0, 3).Draw(t, "value")),
			withN(rapid.SampledFrom([]int{30, 100, 29}).Draw(t, "n")),
			withAgeDays(rapid.SampledFrom([]int{0, 365, 366}).Draw(t, "age")),
			withSlice(rapid.SampledFrom([]string{"avg", "avg", "x", "y"}).Draw(t, "slice")),
			func(s *scorecard.Score) { s.HigherIsBetter = higher })
	})
	scores := rapid.SliceOfNDistinct(scoreGenerator, 4, 15, scorecard.Score.Key)
	return []*scorecard.Index{newIndex("one", 1, scores.Draw(t, "one")...), newIndex("two", 1, scores.Draw(t, "two")...)}
}

func TestRank_MovesOnlyMeasuredModels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indexes := drawIndexes(t)
		list := parseModels(strings.Join(rapid.SliceOfN(idGenerator, 0, 20).Draw(t, "list"), " "))
		ranking := scorecard.Rank(indexes, defaultQuery, list, now)
		seen := map[int]bool{}
		var previous scorecard.RankedModel
		for i, entry := range ranking.Entries {
			if seen[entry.InputIndex] || list[entry.InputIndex] != entry.Model || entry.Reason == "" {
				t.Fatalf("entry %d is a duplicate, is not from the input, or has no reason: %+v", i, entry)
			}
			seen[entry.InputIndex] = true
			if entry.Evidence == nil {
				if entry.InputIndex != i {
					t.Fatalf("unmeasured %s moved from %d to %d", entry.ID, entry.InputIndex, i)
				}
				continue
			}
			current := entry.Evidence.Score
			if current.N < 30 || current.MeasuredAt.CountDaysUntil(now) > 365 {
				t.Fatalf("%s was ranked by an ineligible score", entry.ID)
			}
			if previous.Evidence != nil {
				last := previous.Evidence.Score
				tied := last.Value == current.Value
				if last.Slice != current.Slice || tied && previous.InputIndex > entry.InputIndex || !tied &&
					(last.Value > current.Value) != current.HigherIsBetter {
					t.Fatalf("entries are out of order: %+v precedes %+v", previous, entry)
				}
			}
			previous = entry
		}
		if len(seen) != len(list) {
			t.Fatalf("ranking has %d entries, expected %d", len(seen), len(list))
		}
	})
}

func TestRank_IsIdempotentForAnySourceOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indexes := drawIndexes(t)
		once := formatOrder(scorecard.Rank(indexes, defaultQuery,
			parseModels(strings.Join(rapid.SliceOf(idGenerator).Draw(t, "list"), " ")), now))
		slices.Reverse(indexes)
		if twice := formatOrder(scorecard.Rank(indexes, defaultQuery, parseModels(once), now)); twice != once {
			t.Fatalf("ranking again changed the order from %s to %s", once, twice)
		}
	})
}
