package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/scorecard"
)

// maxMeasureOptions bounds the size of the dropdown. The parameter measure can still select any other measure.
const maxMeasureOptions = 1000

// measure is a combination of task, metric, language and slice on which a scorecard's models are ranked.
type measure struct {
	// Name is unique within the scorecard, and is the value of the parameter measure.
	Name string
	// Options holds the names of the scorecard's measures, including this one.
	Options []string

	key scorecard.Key
	// isLive is true for the live scorecard, whose slices are providers and are ranked against each other.
	isLive bool
}

// selectMeasure returns the measure of card with the given name, or the first measure if requestedName is "".
func selectMeasure(card *scorecard.Scorecard, requestedName string) (measure, error) {
	m := measure{isLive: card.Source == scorecard.LiveSource}
	seen := map[scorecard.Key]bool{}
	nameCounts := map[string]int{}
	for _, score := range card.Scores {
		key := m.getMeasureKey(score)
		if seen[key] {
			continue
		}
		seen[key] = true

		query := scorecard.Query{Task: score.Task, Metric: score.Metric, Language: score.Language}
		if !m.isLive {
			query.Slice = score.Slice
		}
		// A language and a slice with the same value format identically, so repeated names get a suffix.
		name := query.String()
		nameCounts[name]++
		if nameCounts[name] > 1 {
			name = fmt.Sprintf("%s #%d", name, nameCounts[name])
		}

		if m.Name == "" && (requestedName == "" || requestedName == name) {
			m.Name = name
			m.key = key
		}
		if len(m.Options) < maxMeasureOptions || name == m.Name {
			m.Options = append(m.Options, name)
		}
	}

	if m.Name == "" && requestedName != "" {
		return m, httpserver.NewError(http.StatusNotFound, "this scorecard version has no measure %.200q", requestedName)
	}
	return m, nil
}

// getMeasureKey returns the key of score without the fields that identify a leaderboard row.
func (m measure) getMeasureKey(score scorecard.Score) scorecard.Key {
	key := score.Key()
	key.Model = ""
	if m.isLive {
		key.Slice = ""
	}
	return key
}

// formatModelName returns the model of score, with its provider in the live scorecard.
func (m measure) formatModelName(score scorecard.Score) string {
	if m.isLive {
		return formatDeployment(score.Model, score.Slice)
	}
	return score.Model
}

// rankScores returns the scores of card on this measure, best first.
func (m measure) rankScores(card *scorecard.Scorecard) []scorecard.Score {
	isOtherMeasure := func(score scorecard.Score) bool { return m.getMeasureKey(score) != m.key }
	scores := scorecard.DeduplicateScores(slices.DeleteFunc(slices.Clone(card.Scores), isOtherMeasure))
	if len(scores) == 0 {
		return nil
	}

	higherIsBetter := scores[0].HigherIsBetter
	slices.SortStableFunc(scores, func(a, b scorecard.Score) int {
		if higherIsBetter {
			return cmp.Compare(b.Value, a.Value)
		}
		return cmp.Compare(a.Value, b.Value)
	})
	return scores
}

// measureHeader is a scorecardHeader with a selected measure.
type measureHeader struct {
	scorecardHeader
	Measure measure
}

// loadScorecard fills h from the parameters ref and measure, and returns the scorecard without its cases.
func (h *measureHeader) loadScorecard(r *pageRequest, currentTab string) (*scorecard.Scorecard, error) {
	if err := h.loadHeader(r, currentTab); err != nil {
		return nil, err
	}
	card, err := r.getScorecard(h.Record.ID(), false)
	if err != nil {
		return nil, err
	}
	h.Measure, err = selectMeasure(card, r.GetParam("measure"))
	return card, err
}
