package diff

import (
	"slices"
	"strings"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/scorecard"
)

// addImportNotes copies a side's import notes into the comparison, because the verdict depends on their assumptions.
func (g *gate) addImportNotes(sideName string, s side) {
	const maxNotes, maxNoteLength = 20, 600
	notes := slices.DeleteFunc(slices.Clone(s.card.ImportNotes), func(note scorecard.ImportNote) bool {
		return note.Model != "" && s.onlyModel != "" && !strings.EqualFold(note.Model, s.onlyModel)
	})

	for _, note := range notes[:min(len(notes), maxNotes)] {
		scope := ""
		hasOtherTask := func(score scorecard.Score) bool { return score.Task != note.Task }
		if note.Task != "" && slices.ContainsFunc(s.scores, hasOtherTask) {
			scope = " on " + phrase.QuoteName(note.Task)
		}
		if note.Model != "" && s.onlyModel == "" {
			scope += " for " + phrase.QuoteName(note.Model)
		}
		g.addNote("Import note of the %s%s: %.*q.", sideName, scope, maxNoteLength, note.Text)
	}
	if len(notes) > maxNotes {
		g.addNote("The %s has %s in its importNotes.", sideName, phrase.FormatCount(len(notes)-maxNotes, "more note"))
	}
}
