package schedule

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// DefaultMaxAgeDays is the age beyond which a score is stale, so that its model is measured again.
const DefaultMaxAgeDays = 30

// digestKey is the extra member of a score that holds its sweep's Digest.
const digestKey = "measuredWith"

// Sweep is one evaluation that is run on many candidate models, so that their scores are comparable.
type Sweep struct {
	Task     string `json:"task"`
	Language string `json:"language,omitempty"`
	// Digest is a hash of the cases, the judges, and the harness without its model.
	Digest string `json:"seal"`
}

// Subject is a model that a sweep measures.
type Subject struct {
	// Name is the model name in published scores.
	Name string `json:"name"`
	// Route is PROVIDER/MODEL.
	Route string `json:"route"`
}

func (s Sweep) matchesScore(score scorecard.Score) bool {
	return strings.EqualFold(score.Task, s.Task) && strings.EqualFold(score.Language, s.Language)
}

// isOutdated reports whether score is from a sweep of the same task and language that had a different Digest.
func (s Sweep) isOutdated(score scorecard.Score) bool {
	digest := score.Extra[digestKey]
	return s.matchesScore(score) && digest != nil && string(digest) != strconv.Quote(s.Digest)
}

// RemoveOutdatedScores returns a copy of published without the scores and cases from earlier versions of the sweep.
// It keeps the scores that no sweep produced.
func (s Sweep) RemoveOutdatedScores(published *scorecard.Scorecard) *scorecard.Scorecard {
	outdatedModels := map[string]bool{}
	for _, score := range published.Scores {
		if s.isOutdated(score) {
			outdatedModels[score.Key().Model] = true
		}
	}

	current := *published
	current.Scores = slices.DeleteFunc(slices.Clone(current.Scores), s.isOutdated)
	current.Cases = slices.DeleteFunc(slices.Clone(current.Cases), func(trial scorecard.Case) bool {
		return strings.EqualFold(trial.Task, s.Task) && outdatedModels[strings.ToLower(trial.Model)]
	})
	return &current
}

// ListUnmeasured returns the models that have one of roles, or any role if roles is empty, and no score in published
// that is at most maxAgeDays old. Models without a score come first, then those with the oldest scores. A model with
// several providers is listed once, with a free provider if it has one.
func (s Sweep) ListUnmeasured(
	models []candidates.Model, roles []string, published *scorecard.Scorecard, maxAgeDays int, now time.Time,
) []Subject {
	lastMeasured := s.findLastMeasuredDates(published)
	selected := map[string]candidates.Model{}
	for _, model := range models {
		name := strings.ToLower(cmp.Or(model.Alias, model.ID))
		measuredAt, hasScore := lastMeasured[name]
		if !hasAnyRole(model, roles) || hasScore && measuredAt.CountDaysUntil(now) <= maxAgeDays {
			continue
		}
		if existing, isDuplicate := selected[name]; !isDuplicate || isFree(model) && !isFree(existing) {
			selected[name] = model
		}
	}

	names := slices.SortedFunc(maps.Keys(selected), func(a, b string) int {
		return cmp.Or(lastMeasured[a].Time.Compare(lastMeasured[b].Time), cmp.Compare(a, b))
	})
	var subjects []Subject
	for _, name := range names {
		model := selected[name]
		subjects = append(subjects, Subject{Name: cmp.Or(model.Alias, model.ID), Route: model.Provider + "/" + model.ID})
	}
	return subjects
}

// findLastMeasuredDates returns the date of each model's newest score that is not outdated.
func (s Sweep) findLastMeasuredDates(published *scorecard.Scorecard) map[string]schema.Date {
	dates := map[string]schema.Date{}
	for _, score := range published.Scores {
		name := score.Key().Model
		if s.matchesScore(score) && !s.isOutdated(score) && score.MeasuredAt.Time.After(dates[name].Time) {
			dates[name] = score.MeasuredAt
		}
	}
	return dates
}

// hasAnyRole reports whether model has one of roles, or roles is empty. A role also matches by its list name, so "free"
// matches "free:fast".
func hasAnyRole(model candidates.Model, roles []string) bool {
	return len(roles) == 0 || slices.ContainsFunc(model.Roles, func(role string) bool {
		listName, _, _ := strings.Cut(role, ":")
		return slices.Contains(roles, role) || slices.Contains(roles, listName)
	})
}

func isFree(model candidates.Model) bool {
	return slices.ContainsFunc(model.Roles, func(role string) bool { return strings.HasPrefix(role, "free") })
}

// TagScores adds the sweep's Digest to each score of card.
func (s Sweep) TagScores(card *scorecard.Scorecard) {
	for i := range card.Scores {
		extra := schema.Extra{digestKey: []byte(strconv.Quote(s.Digest))}
		maps.Copy(extra, card.Scores[i].Extra)
		card.Scores[i].Extra = extra
	}
}
