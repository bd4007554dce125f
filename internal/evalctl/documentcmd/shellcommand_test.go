package documentcmd

import (
	"testing"

	"github.com/evalloop/evalloop/candidates"
)

func TestPrefixFormatter_QuotesModelIDAsOneArgumentOrRejectsIt(t *testing.T) {
	const rejected = ""
	for id, expected := range map[string]string{
		"acme/new:free": "eval acme/new:free",
		"a $(b); c":     "eval 'a $(b); c'",
		"a!!":           "eval 'a!!'",
		"it's!-1":       `eval 'it'\''s!-1'`,
		"a!\nb":         rejected,
		"--out=x":       rejected,
	} {
		actual, err := newPrefixFormatter("eval")(candidates.Model{ID: id})
		if (err != nil) != (expected == rejected) || err == nil && actual != expected {
			t.Errorf("command for %q = %q, error %v; expected %q", id, actual, err, expected)
		}
	}
}
