package scorecard

import (
	"slices"
	"strings"

	"github.com/evalloop/evalloop/schema"
)

// ImportNote records data that an importer omitted, or an assumption that it made.
type ImportNote struct {
	// Model and Task limit the results that the note applies to. An empty field matches any value.
	Model string       `json:"model,omitempty"`
	Task  string       `json:"task,omitempty"`
	Text  string       `json:"text"`
	Extra schema.Extra `json:"-"`
}

// maxMergedNotes limits the base notes that a merge keeps, so that repeated merges do not grow the list without bound.
const maxMergedNotes = 1000

// MarshalJSON encodes the note, including unknown fields.
func (n ImportNote) MarshalJSON() ([]byte, error) {
	type fields ImportNote
	return schema.MarshalWithExtra(fields(n), n.Extra)
}

func (n ImportNote) buildScopeKey() Key {
	return Key{Model: strings.ToLower(n.Model), Task: strings.ToLower(n.Task)}
}

func readImportNote(entry schema.Field) (note ImportNote) {
	entry.ForEachMember([]string{"text"}, func(field schema.Field) {
		switch field.Key {
		case "model":
			note.Model = field.ReadOptionalName()
		case "task":
			note.Task = field.ReadOptionalName()
		case "text":
			note.Text = field.ReadString()
		default:
			field.StoreInExtra(&note.Extra)
		}
	})
	return note
}

// mergeNotes returns the base notes that apply to a score which update does not replace, and then update's notes.
func mergeNotes(base, update *Scorecard) []ImportNote {
	if len(base.ImportNotes) == 0 {
		return update.ImportNotes
	}

	type noteKey struct {
		scope Key
		text  string
	}
	updateNotes := map[noteKey]bool{}
	for _, note := range update.ImportNotes {
		updateNotes[noteKey{note.buildScopeKey(), note.Text}] = true
	}

	remainingScopes := findRemainingScopes(base.Scores, update.Scores)
	var kept []ImportNote
	for _, note := range base.ImportNotes {
		scope := note.buildScopeKey()
		if remainingScopes[scope] && !updateNotes[noteKey{scope, note.Text}] {
			kept = append(kept, note)
		}
	}
	return slices.Concat(kept[max(0, len(kept)-maxMergedNotes):], update.ImportNotes)
}

// findRemainingScopes returns every note scope that contains a base score which update does not replace.
func findRemainingScopes(base, update []Score) map[Key]bool {
	replaced := map[Key]bool{}
	for _, score := range update {
		replaced[score.Key()] = true
	}

	scopes := map[Key]bool{}
	for _, score := range base {
		if key := score.Key(); !replaced[key] {
			for _, scope := range []Key{{}, {Model: key.Model}, {Task: key.Task}, {Model: key.Model, Task: key.Task}} {
				scopes[scope] = true
			}
		}
	}
	return scopes
}
