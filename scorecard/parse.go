package scorecard

import (
	"slices"
	"time"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard/internal/intern"
)

var (
	requiredScorecardKeys = []string{"source", "generatedAt", "scores"}
	requiredScoreKeys     = []string{"model", "task", "metric", "value", "higherIsBetter", "n", "measuredAt"}
	requiredCaseKeys      = []string{"model", "task", "id"}
)

// Parse decodes and validates a scorecard. The error is a schema.Problems that lists every problem. Dates may be at
// most schema.MaxClockSkew after now. If the document has cases and no scores, Parse derives the scores.
func Parse(data []byte, now time.Time) (*Scorecard, error) {
	return readDocument(schema.OpenDocument(data, schema.Scorecard, now))
}

// ParseText parses and validates text, which is already UTF-8, as Parse does. It avoids a copy of the document.
func ParseText(text string, now time.Time) (*Scorecard, error) {
	return readDocument(schema.OpenDocumentText(text, schema.Scorecard, now))
}

// UnmarshalJSON calls Parse with the current time.
func (c *Scorecard) UnmarshalJSON(data []byte) error {
	card, err := Parse(data, time.Now())
	if err == nil {
		*c = *card
	}
	return err
}

func readDocument(reader *schema.Reader, root schema.Field, openErr error) (*Scorecard, error) {
	if openErr != nil {
		return nil, openErr
	}

	card := &Scorecard{}
	// Rows that are invalid on their own are excluded from cross-row validation.
	invalidScores, invalidCases := map[int]bool{}, map[int]bool{}
	root.ForEachMember(requiredScorecardKeys, func(field schema.Field) {
		switch field.Key {
		case "schema":
		case "source":
			card.Source = field.ReadName()
		case "generatedAt":
			card.GeneratedAt = field.ReadDate()
		case "scores":
			card.Scores = readRows(reader, field, readScore, invalidScores)
		case "cases":
			if !field.IsNull() {
				card.Cases = readRows(reader, field, new(caseReader).readCase, invalidCases)
			}
		case "importNotes":
			if !field.IsNull() {
				field.ForEachElement(func(entry schema.Field) {
					card.ImportNotes = append(card.ImportNotes, readImportNote(entry))
				})
			}
		case "manifest":
			if !field.IsNull() {
				field.ForEachMember(nil, func(member schema.Field) { member.StoreInExtra(&card.Manifest) })
			}
		default:
			field.StoreInExtra(&card.Extra)
		}
	})

	validateScoreConsistency(card.Scores, invalidScores, &reader.Problems)
	groups := GroupByCase(card.Cases)
	assignTrialNumbers(card.Cases, groups, invalidCases, &reader.Problems)
	if len(card.Scores) == 0 && len(reader.Problems) == 0 {
		card.Scores = DeriveScoresFromGroups(card.Cases, groups, card.GeneratedAt)
		validateFiniteMeans(card.Scores, &reader.Problems)
	}
	if err := reader.Problems.Err(); err != nil {
		return nil, err
	}
	return card, nil
}

// readRows calls readRow for each element of list, and adds the indexes of rows with problems to invalidRows.
func readRows[T any](
	reader *schema.Reader, list schema.Field, readRow func(*schema.Reader, schema.Field) T, invalidRows map[int]bool,
) []T {
	const minSampleRows, minRowBytes = 32, 48
	var rows []T
	bytesRead := 0
	list.ForEachElement(func(entry schema.Field) {
		// Extrapolate the capacity from the mean row size. Growing with append would copy each row about five times.
		if len(rows) == cap(rows) && len(rows) >= minSampleRows {
			remainingRows := (list.Size() - bytesRead) / max(minRowBytes, bytesRead/len(rows))
			rows = slices.Grow(rows, remainingRows+len(rows)/4)
		}
		bytesRead += entry.Size()

		problemCount := len(reader.Problems)
		rows = append(rows, readRow(reader, entry))
		if len(reader.Problems) > problemCount {
			invalidRows[len(rows)-1] = true
		}
	})
	return rows
}

func readScore(reader *schema.Reader, entry schema.Field) (score Score) {
	entry.ForEachMember(requiredScoreKeys, func(field schema.Field) {
		switch field.Key {
		case "model":
			score.Model = field.ReadName()
		case "task":
			score.Task = field.ReadName()
		case "metric":
			score.Metric = field.ReadName()
		case "value":
			score.Value = field.ReadNumber()
		case "higherIsBetter":
			score.HigherIsBetter = field.ReadBool()
		case "directionAssumed":
			score.DirectionAssumed = !field.IsNull() && field.ReadBool()
		case "n":
			score.N = field.ReadCount()
		case "measuredAt":
			score.MeasuredAt = field.ReadDate()
		case "language":
			score.Language = field.ReadOptionalName()
		case "slice":
			score.Slice = field.ReadOptionalName()
		case "stderr":
			if field.IsNull() {
				return
			}
			score.Stderr = new(field.ReadNumber())
			if *score.Stderr < 0 {
				reader.AddProblem("must not be negative; found %v", *score.Stderr)
			}
		default:
			field.StoreInExtra(&score.Extra)
		}
	})
	return score
}

// caseReader interns ids and digests, so that the trials of a case share one copy of each.
type caseReader struct {
	ids intern.Interner[string]
	// digests[i] is the most recent digest of the id at index i.
	digests []string
}

func (c *caseReader) readCase(reader *schema.Reader, entry schema.Field) Case {
	idIndex := -1
	trial := Case{Trial: unnumberedTrial}
	problemCount := len(reader.Problems)
	entry.ForEachMember(requiredCaseKeys, func(field schema.Field) {
		switch field.Key {
		case "model":
			trial.Model = field.ReadName()
		case "task":
			trial.Task = field.ReadName()
		case "id":
			idIndex = c.internID(field)
			trial.ID = c.ids.GetKey(idIndex)
		case "trial":
			trial.Trial = field.ReadCount()
		case "verdict":
			trial.Verdict = readVerdict(reader, field)
		case "scores":
			if !field.IsNull() {
				field.ForEachMember(nil, func(score schema.Field) {
					trial.Scores = append(trial.Scores, CaseScore{score.ReadKeyAsName(), score.ReadNumber()})
				})
			}
		case "digest":
			trial.Digest = c.readDigest(field, idIndex)
		default:
			field.StoreInExtra(&trial.Extra)
		}
	})

	if trial.Verdict == "" && len(trial.Scores) == 0 && len(reader.Problems) == problemCount {
		reader.AddProblem(`has neither a verdict nor scores; use the verdict "unmeasured" for a trial without a result`)
	}
	return trial
}

func readVerdict(reader *schema.Reader, field schema.Field) Verdict {
	verdict := Verdict(field.ReadOptionalName())
	switch verdict {
	case "", Pass, Fail, Unmeasured:
	default:
		reader.AddProblem(`must be "pass", "fail" or "unmeasured", not %.60q`, verdict)
	}
	return verdict
}

// internID returns the index of the id in c.ids. An empty id is validated, and reported, at every occurrence.
func (c *caseReader) internID(id schema.Field) int {
	index, seen := c.ids.Find(id.PeekString())
	if !seen || c.ids.GetKey(index) == "" {
		index = c.ids.Add(id.ReadName())
		c.digests = intern.AppendDoubling(c.digests, "")
	}
	return index
}

// readDigest returns the digest in field, reusing the previous string of the id at idIndex if it is equal. idIndex is
// -1 if "digest" precedes "id".
func (c *caseReader) readDigest(field schema.Field, idIndex int) string {
	if idIndex < 0 {
		return field.ReadOptionalName()
	}
	if c.digests[idIndex] == "" || c.digests[idIndex] != field.PeekString() {
		c.digests[idIndex] = field.ReadOptionalName()
	}
	return c.digests[idIndex]
}
