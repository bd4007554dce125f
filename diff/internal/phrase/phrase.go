// Package phrase formats the names, counts and numbers in the gate's messages and reports.
package phrase

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// FormatCount returns count and noun, which it pluralizes with "s".
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// TruncateName limits name to 200 characters. The lists of the JSON report have the full name.
func TruncateName(name string) string {
	const maxRunes = 200
	if runes := []rune(name); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return name
}

// QuoteName returns name truncated and Go-quoted. Apply it to every user-supplied name in a message, because the
// Markdown report identifies names by their quotes.
func QuoteName(name string) string { return strconv.Quote(TruncateName(name)) }

// QuoteNames quotes and joins the first five names, and counts the rest.
func QuoteNames(names []string) string {
	return QuoteNamesFunc(names, func(name string) string { return name })
}

// QuoteNamesFunc calls getName on items and formats the names as QuoteNames does.
func QuoteNamesFunc[T any](items []T, getName func(T) string) string {
	const maxNames = 5
	var names []string
	for _, item := range items[:min(len(items), maxNames)] {
		names = append(names, QuoteName(getName(item)))
	}

	switch {
	case len(items) == 0:
		return "none"
	case len(items) > maxNames:
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-maxNames)
	}
	return strings.Join(names, ", ")
}

// FormatNumber rounds value to the given significant digits, but prints the whole integer part of a value below 1e15.
func FormatNumber(value float64, digits int) string {
	if magnitude := math.Abs(value); magnitude >= math.Pow10(digits)-0.5 && magnitude < 1e15 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.*g", digits, value)
}

// FormatDelta formats value with three significant digits, and with "+" if it is positive.
func FormatDelta(value float64) string {
	if value > 0 {
		return "+" + FormatNumber(value, 3)
	}
	return FormatNumber(value, 3)
}

// FormatPValue returns "p = 0.012", or "p < 0.0001".
func FormatPValue(p float64) string {
	if p < 0.0001 {
		return "p < 0.0001"
	}
	return fmt.Sprintf("p = %.2g", p)
}
