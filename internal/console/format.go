package console

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

func formatCount(count int) string { return humanize.Comma(int64(count)) }

// formatCountOf returns count followed by noun, which is pluralized unless count is 1.
func formatCountOf(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return formatCount(count) + " " + noun
}

func formatNumber(value float64) string { return formatSignificant(value, 4) }

// formatBound formats a bound of a confidence interval.
func formatBound(value float64) string { return formatSignificant(value, 3) }

// formatSignificant rounds value to a number of significant digits. Below 1e15, it keeps all digits of the integer part.
func formatSignificant(value float64, digits int) string {
	switch magnitude := math.Abs(value); {
	case magnitude == 0:
		return "0"
	case magnitude < 1e-9 || magnitude >= 1e15:
		return strconv.FormatFloat(value, 'g', digits, 64)
	case magnitude >= math.Pow10(digits-1):
		return humanize.Comma(int64(math.Round(value)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return humanize.Commaf(rounded)
}

func formatSigned(value float64) string {
	if value > 0 {
		return "+" + formatSignificant(value, 3)
	}
	return formatSignificant(value, 3)
}

func formatPercent(percent float64) string { return formatNumber(percent) + "%" }

// formatFraction formats a value from 0 to 1 as a percentage.
func formatFraction(fraction float64) string { return formatPercent(100 * fraction) }

func formatMilliseconds(ms float64) string {
	if ms >= 1000 {
		return formatSignificant(ms/1000, 3) + " s"
	}
	return formatSignificant(ms, 3) + " ms"
}

func formatUSD(usd float64) string {
	if cents := usd * 100; usd < 0.1 && cents != math.Round(cents) {
		return "$" + formatSignificant(usd, 2)
	}
	return "$" + humanize.FormatFloat("#,###.##", usd)
}

func formatPValue(p float64) string {
	if p < 0.0001 {
		return "< 0.0001"
	}
	return formatSignificant(p, 2)
}

func formatUTC(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

func formatRelativeTime(t, now time.Time) string {
	if age := now.Sub(t); age > -time.Second && age < 5*time.Second {
		return "just now"
	}
	return humanize.RelTime(t, now, "ago", "from now")
}

// formatSentence capitalizes a Go error message and terminates it with a period.
func formatSentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	if size == 0 {
		return ""
	}
	if !strings.ContainsAny(message[len(message)-1:], ".?") {
		message += "."
	}
	return string(unicode.ToUpper(first)) + message[size:]
}

// truncateText limits text to maxRunes runes, including the ellipsis.
func truncateText(maxRunes int, text string) string {
	if utf8.RuneCountInString(text) > maxRunes {
		return fmt.Sprintf("%.*s…", maxRunes-1, text)
	}
	return text
}

// formatJSON unquotes a JSON string, and returns the source text of any other value. It uses encoding/json, which
// accepts invalid UTF-8 in a stored answer.
func formatJSON(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// formatDeployment returns "MODEL at PROVIDER", or only the model if provider is "".
func formatDeployment(model, provider string) string {
	if provider == "" {
		return model
	}
	return model + " at " + provider
}
