package table

import (
	"strings"

	"github.com/evalloop/evalloop/scorecard"
)

// isMissing reports whether text is empty, or a missing-value marker of pandas, R, SQL or a spreadsheet.
func isMissing(text string) bool {
	if text == "" || text[0] >= '0' && text[0] <= '9' {
		return text == ""
	}
	switch strings.ToLower(text) {
	case "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", `\n`,
		"#n/a", "#div/0!", "#value!", "#num!", "#ref!":
		return true
	}
	return false
}

// parseVerdict returns the verdict that text denotes, or "" if text is not a verdict.
func parseVerdict(text string) scorecard.Verdict {
	if len(text) > 2 && (text[0] == '0' || text[0] == '1') && strings.IndexByte(".,eE", text[1]) >= 0 {
		// Reduce "1.0" and "1.00E+00" to "1".
		switch strings.TrimRight(strings.TrimLeft(text[1:], ".,0"), "0") {
		case "", "e+", "E+", "e", "E":
			text = text[:1]
		default:
			return ""
		}
	}
	if len(text) > len("unmeasured") {
		return ""
	}

	switch strings.ToLower(text) {
	case "1", "pass", "passed", "true", "yes", "y", "correct", "✓", "✔", "✅", "wahr", "vrai", "verdadero":
		return scorecard.Pass
	case "0", "fail", "failed", "false", "no", "n", "incorrect", "wrong", "✗", "✘", "❌", "falsch", "faux", "falso":
		return scorecard.Fail
	case "unmeasured", "error", "errored", "timeout", "skip", "skipped":
		return scorecard.Unmeasured
	}
	return ""
}

// parseVerdictColumn parses text as parseVerdict does, and additionally accepts the words that are verdicts only in the
// verdict column.
func parseVerdictColumn(text string) scorecard.Verdict {
	switch strings.ToLower(text) {
	case "ok", "success", "succeeded":
		return scorecard.Pass
	case "ko", "nok", "failure":
		return scorecard.Fail
	}
	return parseVerdict(text)
}

func isVerdict(text string) bool { return parseVerdict(text) != "" }

func isResult(text string) bool {
	return !isMissing(text) && parseVerdict(text) != scorecard.Unmeasured
}
