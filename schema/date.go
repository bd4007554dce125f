package schema

import (
	"fmt"
	"strings"
	"time"
)

// MaxClockSkew is how far in the future a date may be. One day covers time zones and slow clocks.
const MaxClockSkew = 24 * time.Hour

// Date is a day or a timestamp. It is encoded with the precision that it was parsed with.
type Date struct {
	Time    time.Time
	DayOnly bool
}

// NewDay returns the UTC day that contains t.
func NewDay(t time.Time) Date {
	return Date{Time: t.UTC().Truncate(24 * time.Hour), DayOnly: true}
}

// NewTimestamp returns t as a UTC timestamp.
func NewTimestamp(t time.Time) Date {
	return Date{Time: t.UTC()}
}

// timestampLayouts cover timestamps without a zone (Python), without the offset's colon (strftime), without the
// offset's minutes (PostgreSQL), and without seconds.
var timestampLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", "2006-01-02T15:04Z0700", "2006-01-02T15:04Z07",
}

// ParseDate parses an ISO 8601 day or timestamp. A timestamp without a zone is in UTC.
func ParseDate(text string) (Date, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return NewDay(day), nil
	}
	for _, layout := range timestampLayouts {
		timestamp, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		// A negative year would not round-trip through String.
		if err == nil && timestamp.UTC().Year() >= 0 {
			return NewTimestamp(timestamp), nil
		}
	}
	return Date{}, fmt.Errorf("%.60q is not a valid ISO 8601 date; expected a value such as 2026-10-08 or 2026-10-08T09:00:00Z", text)
}

// CountDaysUntil returns the number of UTC midnights between d and now.
func (d Date) CountDaysUntil(now time.Time) int {
	const secondsPerDay = 24 * 60 * 60
	return int((NewDay(now).Time.Unix() - NewDay(d.Time).Time.Unix()) / secondsPerDay)
}

func (d Date) String() string {
	if d.DayOnly {
		return d.Time.Format(time.DateOnly)
	}
	return d.Time.Format(time.RFC3339Nano)
}

// MarshalText encodes d as String does.
func (d Date) MarshalText() ([]byte, error) {
	return []byte(d.String()), nil
}

// UnmarshalText decodes text with ParseDate.
func (d *Date) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDate(string(text))
	return err
}
