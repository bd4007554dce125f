package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard"
)

var (
	// formattingRemover removes what a spreadsheet's number formats add, and the apostrophe that marks a cell as text.
	formattingRemover = strings.NewReplacer(
		"$", "", "€", "", "£", "", " ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "", "−", "-", "%", "")
	numberPattern = regexp.MustCompile(
		`^[-+]?((\d+|\d{1,3}(,\d{3})+)(\.\d*)?|(\d+|\d{1,3}(\.\d{3})+)(,\d*)?|[.,]\d+)([eE][-+]?\d+)?$|^(?i)[-+]?inf(inity)?$`)
	// ambiguousNumberPattern matches a number such as 1,234, whose separator may be for decimals or for thousands.
	ambiguousNumberPattern = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
)

// isPlainNumber reports whether text consists of digits with at most one separator. It is the fast path of number
// parsing.
func isPlainNumber(text string) bool {
	text = strings.TrimPrefix(text, "-")
	separatorCount := 0
	for i := range len(text) {
		if text[i] == '.' || text[i] == ',' {
			separatorCount++
		} else if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return separatorCount <= 1 && len(text) > separatorCount
}

// stripNumberFormatting removes currency signs, percent signs and spaces, and converts "(5)" to "-5".
func stripNumberFormatting(text string) string {
	if trimmed := strings.TrimRight(text, " %"); isPlainNumber(trimmed) {
		return trimmed
	}
	text = formattingRemover.Replace(text)
	if inner, found := strings.CutPrefix(text, "("); found && strings.HasSuffix(inner, ")") {
		return "-" + inner[:len(inner)-1]
	}
	return text
}

func isNumeric(text string) bool {
	text = stripNumberFormatting(text)
	return isPlainNumber(text) || numberPattern.MatchString(text)
}

// detectDecimalSeparator returns the decimal separator that number implies, or 0 if it implies none.
func detectDecimalSeparator(number string) byte {
	last := strings.LastIndexAny(number, ".,")
	switch {
	case last < 0 || len(number)-last == 4 && ambiguousNumberPattern.MatchString(number):
		return 0
	case strings.IndexByte(number, number[last]) == last:
		return number[last]
	case number[last] == ',': // A repeated separator is the thousands separator.
		return '.'
	}
	return ','
}

// inferDecimalSeparator sets decimalSeparator from the options, or from the unambiguous cells if they agree.
func (s *sheet) inferDecimalSeparator() error {
	if s.options.Decimal != "" {
		s.decimalSeparator = map[string]byte{"point": '.', "comma": ','}[s.options.Decimal]
		return nil
	}

	impliesSeparator := func(text string) bool {
		return detectDecimalSeparator(stripNumberFormatting(text)) != 0 && isNumeric(text)
	}
	separators := map[byte]bool{}
	for _, column := range s.resultColumns {
		for _, index := range []int{column.index, column.stderrIndex} {
			if row := s.findRow(index, impliesSeparator); row != nil {
				separators[detectDecimalSeparator(stripNumberFormatting(getCell(row, index)))] = true
			}
		}
		if err := s.validatePercentSigns(column.index); err != nil {
			return err
		}
	}

	if separators['.'] && !separators[','] {
		s.decimalSeparator = '.'
	} else if separators[','] && !separators['.'] {
		s.decimalSeparator = ','
	}
	return nil
}

// validatePercentSigns returns an error if a metric in column mixes values such as "85%" and "90", because "90" could
// mean 90 or 0.9.
func (s *sheet) validatePercentSigns(column int) error {
	metricColumn := s.getColumn(metricRole)
	percentMetrics := map[string]bool{}
	for i := range s.Rows {
		if row := &s.Rows[i]; strings.Contains(row.Cells[column], "%") {
			percentMetrics[getCell(row, metricColumn)] = true
		}
	}
	if len(percentMetrics) == 0 {
		return nil
	}

	for i := range s.Rows {
		row := &s.Rows[i]
		if strings.Contains(row.Cells[column], "%") || !percentMetrics[getCell(row, metricColumn)] {
			continue
		}
		if value, _ := s.readNumber(row, column); value > 1 {
			return s.newCellError(row, column,
				"has no percent sign, but other values of the metric do; add one, or write a fraction from 0 to 1")
		}
	}
	return nil
}

// readNumber parses a result cell. A verdict is 0 or 1, and "85%" is 0.85.
func (s *sheet) readNumber(row *schematable.Row, column int) (float64, error) {
	text := getCell(row, column)
	// Numbers take precedence over verdicts, because "1,000" may be one thousand.
	if !isNumeric(text) {
		switch parseVerdict(text) {
		case scorecard.Pass:
			return 1, nil
		case scorecard.Fail:
			return 0, nil
		}
		return 0, s.newCellError(row, column, "is not a number")
	}

	digits := stripNumberFormatting(text)
	separator := detectDecimalSeparator(digits)
	if separator == 0 && strings.ContainsAny(digits, ".,") {
		separator = s.decimalSeparator
		// "1.234" is ambiguous only in a semicolon-separated file, which suggests a locale with decimal commas.
		if separator == 0 && (s.Separator == ';' || strings.Contains(digits, ",")) {
			return 0, s.newCellError(row, column,
				"has an ambiguous decimal or thousands separator; set --decimal point or --decimal comma")
		}
	}
	if separator == ',' {
		digits = strings.ReplaceAll(strings.ReplaceAll(digits, ".", ""), ",", ".")
	}
	digits = strings.ReplaceAll(digits, ",", "")

	scale := 1.0
	if strings.Contains(text, "%") {
		// Appending an exponent avoids the rounding error of a division.
		if strings.ContainsAny(digits, "eEiI") {
			scale = 0.01
		} else {
			digits += "e-2"
		}
	}
	value, _ := strconv.ParseFloat(digits, 64) // The only possible error is overflow, which returns an infinity.
	return value * scale, nil
}

// readCount parses a non-negative integer, in which a separator before three digits is a thousands separator.
func (s *sheet) readCount(row *schematable.Row, column int) (int, error) {
	digits := stripNumberFormatting(getCell(row, column))
	if len(digits) > 4 && ambiguousNumberPattern.MatchString(digits) {
		hasZeroDecimals := s.decimalSeparator != 0 && strings.HasSuffix(digits, string(rune(s.decimalSeparator))+"000")
		if !hasZeroDecimals {
			digits = digits[:len(digits)-4] + digits[len(digits)-3:]
		}
	}
	if count, err := strconv.ParseUint(digits, 10, 31); err == nil {
		return int(count), nil
	}

	value, err := s.readNumber(row, column)
	if err != nil || value < 0 || value > math.MaxInt32 || value != math.Trunc(value) {
		return 0, s.newCellError(row, column, "is not a non-negative integer")
	}
	return int(value), nil
}
