package table

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/evalloop/evalloop/schema"
)

var (
	// yearLastPattern matches a numeric date whose first two numbers may be in either order.
	yearLastPattern      = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d\d|\d{4})\b`)
	timeOfDayPattern     = regexp.MustCompile(`(?i)[ T,]+(\d\d?:\d\d.*)$`)
	ordinalPattern       = regexp.MustCompile(`(?i)(\d)(st|nd|rd|th)\b`)
	weekdayPattern       = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? `)
	dateSeparatorPattern = regexp.MustCompile(`[-/., ]+`)

	dayLayouts = []string{
		"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006",
		"2 Jan 06", "Jan 2 06", "2006 Jan 2",
	}
	dayLayoutsByOrder = map[string][]string{"dmy": {"2 1 2006", "2 1 06"}, "mdy": {"1 2 2006", "1 2 06"}}
	timeOfDayLayouts  = []string{
		"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04PM",
		"15:04:05 UTC", "15:04:05 GMT", "15:04:05Z07:00", "15:04:05 Z07:00", "15:04:05 Z0700",
	}
)

// readDates parses each distinct cell of the date column, and sets the run's date to the latest.
func (s *sheet) readDates() (map[string]schema.Date, error) {
	column := s.getColumn(dateRole)
	if column < 0 {
		return nil, nil
	}
	order := s.inferDateOrder(column)

	dates := map[string]schema.Date{}
	for i := range s.Rows {
		row := &s.Rows[i]
		text := getCell(row, column)
		if _, seen := dates[text]; seen || isMissing(text) {
			continue
		}

		date, ok := parseDate(text, cmp.Or(order, "dmy"))
		if !ok {
			return nil, s.newCellError(row, column, "is not a valid date; expected a value such as 2026-10-08")
		}
		if order == "" && yearLastPattern.MatchString(text) {
			if monthFirst, _ := parseDate(text, "mdy"); !monthFirst.Time.Equal(date.Time) {
				return nil, s.newCellError(row, column,
					"has an ambiguous day and month order; set --date-order dmy or --date-order mdy")
			}
		}
		if date.Time.After(s.options.Now.Add(schema.MaxClockSkew)) {
			return nil, s.newCellError(row, column, "is more than a day in the future")
		}

		dates[text] = date
		if date.Time.After(s.builder.Date.Time) {
			s.builder.Date = date
		}
	}
	return dates, nil
}

// inferDateOrder returns Options.DateOrder, or the order of the first unambiguous date in column, or "".
func (s *sheet) inferDateOrder(column int) string {
	if s.options.DateOrder != "" {
		return s.options.DateOrder
	}
	if row := s.findRow(column, func(text string) bool { return detectDateOrder(text) != "" }); row != nil {
		return detectDateOrder(getCell(row, column))
	}
	return ""
}

// detectDateOrder returns "dmy" or "mdy" if text is valid in only that order, and "" otherwise. Dot-separated dates are
// always "dmy".
func detectDateOrder(text string) string {
	match := yearLastPattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	first, _ := strconv.Atoi(match[1])
	second, _ := strconv.Atoi(match[3])
	switch {
	case second > 12:
		return "mdy"
	case first > 12 || match[2] == ".":
		return "dmy"
	}
	return ""
}

func parseDate(text, order string) (schema.Date, bool) {
	if date, err := schema.ParseDate(text); err == nil {
		return date, true
	}
	if number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		if date, ok := convertNumberToDate(number); ok {
			return date, true
		}
	}

	dayText, timeOfDay := splitDayAndTime(text)
	for _, dayLayout := range append(dayLayoutsByOrder[order], dayLayouts...) {
		day, err := time.Parse(dayLayout, dayText)
		if err != nil {
			continue
		} else if timeOfDay == "" {
			return schema.NewDay(day), true
		}
		for _, timeLayout := range timeOfDayLayouts {
			if timestamp, err := time.Parse(dayLayout+" "+timeLayout, dayText+" "+timeOfDay); err == nil {
				return schema.NewTimestamp(timestamp), true
			}
		}
	}
	return schema.Date{}, false
}

// splitDayAndTime normalizes both parts of text to the spelling of dayLayouts and timeOfDayLayouts.
func splitDayAndTime(text string) (day, timeOfDay string) {
	day = ordinalPattern.ReplaceAllString(weekdayPattern.ReplaceAllString(text, ""), "$1")
	if match := timeOfDayPattern.FindStringSubmatch(day); match != nil {
		day = strings.TrimSuffix(day, match[0])
		timeOfDay = strings.ToUpper(strings.ReplaceAll(match[1], "\u202f", " "))
	}
	day = strings.Replace(dateSeparatorPattern.ReplaceAllString(day, " "), "Sept ", "Sep ", 1)
	return day, timeOfDay
}

// convertNumberToDate interprets number as a spreadsheet serial date, Unix seconds or Unix milliseconds. For the years
// 2000 to 2099 their ranges do not overlap.
func convertNumberToDate(number float64) (schema.Date, bool) {
	const unixEpochSerialDate, secondsPerDay = 25569, 24 * 60 * 60
	for _, seconds := range []float64{(number - unixEpochSerialDate) * secondsPerDay, number, number / 1000} {
		timestamp := time.Unix(int64(seconds+0.5), 0).UTC()
		if seconds > 0 && seconds < 1e10 && timestamp.Year() >= 2000 && timestamp.Year() < 2100 {
			if day := schema.NewDay(timestamp); day.Time.Equal(timestamp) {
				return day, true
			}
			return schema.NewTimestamp(timestamp), true
		}
	}
	return schema.Date{}, false
}
