package judge

import (
	"cmp"
	"math/big"
	"regexp"
	"strings"
)

const (
	// Models separate thousands with a comma, its LaTeX forms, or a non-breaking or thin space.
	thousandsSyntax = `(?:,|\{,\}|\\,|[\x{a0}\x{2009}\x{202f}])`
	// A hyphen after a letter or a digit, as in "10-20", is not a minus sign.
	signSyntax = `(?:\B[-−–][$€£]?)?`
	// The exponent has at most 3 digits, which limits the cost of exact arithmetic.
	decimalSyntax = `(?:\d{1,3}(?:` + thousandsSyntax + `\d{3})+\b(?:\.\d+)?|\d+(?:\.\d+)?|\B\.\d+)(?:[eE][-+]?\d{1,3}\b)?`

	latexFractionSyntax = `\\[dt]?frac\{` + signSyntax + decimalSyntax + `\}\{` + decimalSyntax + `\}`
	numeralSyntax       = signSyntax + `(?:` + latexFractionSyntax + `|` + decimalSyntax + `(?:/` + decimalSyntax + `)?)`

	maxNumeralBytes = 1000
)

var (
	numeralPattern         = regexp.MustCompile(numeralSyntax)
	anchoredNumeralPattern = regexp.MustCompile(`^` + numeralSyntax + `$`)
	formattingPattern      = regexp.MustCompile(thousandsSyntax + `|\\[dt]?frac\{|[$€£}]`)
	operatorReplacer       = strings.NewReplacer("−", "-", "–", "-", "}{", "/")
)

// parseNumber parses text as exactly one number, and returns nil if it is not one. The result is rational, so that 0.4
// is within 0.1 of 0.3 and large integers keep every digit.
func parseNumber(text string) *big.Rat {
	if len(text) > maxNumeralBytes || !anchoredNumeralPattern.MatchString(text) {
		return nil
	}

	unformatted := strings.TrimPrefix(formattingPattern.ReplaceAllString(operatorReplacer.Replace(text), ""), "--")
	numeratorText, denominatorText, _ := strings.Cut(unformatted, "/")
	numerator, _ := new(big.Rat).SetString(numeratorText)
	denominator, _ := new(big.Rat).SetString(cmp.Or(denominatorText, "1"))
	if numerator == nil || denominator == nil || denominator.Sign() == 0 {
		return nil
	}
	return numerator.Quo(numerator, denominator)
}
