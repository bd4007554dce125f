package scorecard

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Model is an entry of a list to be ranked.
type Model struct {
	ID string `json:"id"`
	// Provider selects the model's live scores. If it is empty, the query's Slice selects them.
	Provider string `json:"provider,omitempty"`
	// Alias is the model's id in scorecards, if that differs from ID.
	Alias string `json:"alias,omitempty"`
}

// variantSuffixes are OpenRouter's suffixes that select how one model is served. Any other suffix, such as Ollama's
// ":8b", identifies a different model.
var variantSuffixes = []string{"free", "nitro", "floor", "online", "extended", "exacto", "thinking", "batch"}

// StripVariantSuffix returns id without OpenRouter's variant suffixes, such as ":free".
func StripVariantSuffix(id string) string {
	for {
		colon := strings.LastIndexByte(id, ':')
		if colon < 0 || !slices.Contains(variantSuffixes, strings.ToLower(id[colon+1:])) {
			return id
		}
		id = id[:colon]
	}
}

// scoreMatch is a score that applies to a model.
type scoreMatch struct {
	score *Score
	index *Index
	// slice is score.Slice. For a live score that was selected by provider, it is the query's slice instead, so that
	// different providers do not make the slice ambiguous.
	slice string
	// distance is 0 for the model's id, 1 for its alias, and 2 or 3 for those without variant suffixes.
	distance int
}

// findMatches returns the scores of model that match query, whether or not they are eligible.
func findMatches(indexes []*Index, query Query, model Model) []scoreMatch {
	ids := [...]string{model.ID, model.Alias, StripVariantSuffix(model.ID), StripVariantSuffix(model.Alias)}
	var matches []scoreMatch
	for _, index := range indexes {
		isLive := index.Source == LiveSource
		for distance, id := range ids {
			if id == "" || slices.Contains(ids[:distance], id) || (isLive && distance > 0) {
				continue
			}
			for _, score := range index.lookUpScores(id, query) {
				if !query.MatchesScore(score) {
					continue
				}
				slice := score.Slice
				if isLive && model.Provider != "" {
					if !strings.EqualFold(slice, model.Provider) {
						continue
					}
					slice = query.Slice
				}
				matches = append(matches, scoreMatch{score, index, slice, distance})
			}
		}
	}
	return matches
}

// selectBestMatch returns the element of matches with the smallest distance. Ties are broken by the largest N, then the
// latest date, then the source name.
func selectBestMatch(matches []scoreMatch) scoreMatch {
	return slices.MinFunc(matches, func(a, b scoreMatch) int {
		return cmp.Or(
			cmp.Compare(a.distance, b.distance),
			compareEvidence(a.score, b.score),
			cmp.Compare(a.index.Source, b.index.Source),
		)
	})
}

// IsMeasured reports whether model has a score that matches query and meets its MinN and MaxAgeDays. Any empty field
// of query, including Task and Metric, matches any value. Live scores do not measure quality, so they count only if
// query has a Task or a Metric.
func IsMeasured(indexes []*Index, query Query, model Model, now time.Time) bool {
	acceptsLive := query.Task != "" || query.Metric != ""
	return slices.ContainsFunc(findMatches(selectLatestVersions(indexes), query, model), func(m scoreMatch) bool {
		return query.isEligible(m.score, now) && (m.index.Source != LiveSource || acceptsLive)
	})
}
