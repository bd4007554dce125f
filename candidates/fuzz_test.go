package candidates_test

import (
	"testing"
	"time"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/internal/testkit"
)

func FuzzParse(f *testing.F) {
	const head = `{"schema":"model-candidates/1","source":"app","generatedAt":"2027-01-02",`
	today := time.Date(2027, 1, 3, 0, 0, 0, 0, time.UTC)
	testkit.FuzzDocuments(f, func(data []byte) (*candidates.Candidates, error) { return candidates.Parse(data, today) },
		head+`"models":[{"id":"a/b:free","provider":"openrouter","roles":["paid"],"x":{"y":1.5}},`+
			`{"id":"\u00e9","provider":"local","roles":["fallback"]}]}`,
		head+`"models":[],"note":null}`,
	)
}
