package scorecard

import "strings"

// FindLiveIndex returns the latest index whose source is LiveSource, or nil.
func FindLiveIndex(indexes []*Index) (live *Index) {
	for _, index := range indexes {
		if index.Source == LiveSource && (live == nil || index.isNewerThan(live)) {
			live = index
		}
	}
	return live
}

// FindLiveScore returns the score of model at its provider that matches query, or nil. It ignores query.MinN and
// query.MaxAgeDays. The receiver is the result of FindLiveIndex, and may be nil.
func (ix *Index) FindLiveScore(query Query, model Model) *Score {
	if ix == nil {
		return nil
	}
	for _, score := range ix.lookUpScores(model.ID, query) {
		if query.MatchesScore(score) && strings.EqualFold(score.Slice, model.Provider) {
			return score
		}
	}
	return nil
}
