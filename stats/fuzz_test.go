package stats

import (
	"encoding/json"
	"slices"
	"testing"
)

func FuzzDecode(f *testing.F) {
	f.Add(`{` + requiredLabels + `,"ms":812}`)
	f.Add(`{"at":"2027-01-02T10:00:00.123+01:00",` + requiredLabels + `,"ms":1.5e2,"status":429,"kind":"rate_limit",` +
		`"router":"r\u00e9","profile":null,"position":2,"final":true}` + "\r\n\n{")
	f.Add("\ufeff" + `{` + requiredLabels + `,"ms":0,"firstTokenMs":3,"promptTokens":4,"completionTokens":5,` +
		`"costUsd":0.000001,"counted":false,"other":[{"a":"}"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, attempt := range decodeText(text).Attempts {
			line := attempt.AppendLine(nil)
			roundTripped := decodeText(string(line))
			if !json.Valid(line) || len(roundTripped.Attempts) != 1 || !slices.Equal(roundTripped.Attempts[0].AppendLine(nil), line) {
				t.Fatalf("an accepted event encodes to %s, which decodes to %+v", line, roundTripped)
			}
		}
	})
}
