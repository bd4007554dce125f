package scorecard_test

import (
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
)

func FuzzParse(f *testing.F) {
	const head = `{"schema":"model-scorecard/1","source":"s","generatedAt":"2027-01-02T10:00:00Z",`
	today := time.Date(2027, 1, 3, 0, 0, 0, 0, time.UTC)
	testkit.FuzzDocuments(f, func(data []byte) (*scorecard.Scorecard, error) { return scorecard.Parse(data, today) },
		head+`"scores":[{"model":"a/b:free","task":"t","metric":"chrf++","language":"yo","slice":"avg","value":28.1,`+
			`"stderr":1e-2,"higherIsBetter":true,"n":100,"measuredAt":"2027-01-02","x":[null]}]}`,
		head+`"scores":[],"cases":[{"model":"m","task":"t","id":"\u00e9","trial":1,"verdict":"pass","scores":{"accuracy":1}},`+
			`{"model":"m","task":"t","id":"b","trial":2,"verdict":"fail"}]}`,
		"\ufeff"+head+`"scores":[],"manifest":{"judges":"sha256:00"},"note":{"a":"\ud83d\ude00"}}`,
	)
}
