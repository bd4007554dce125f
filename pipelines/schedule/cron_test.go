package schedule

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestCron_NextHandlesTimeZonesAndDaylightSaving(t *testing.T) {
	for _, test := range []struct{ expression, timeZone, after, expected string }{
		{"0 9 * * *", "Africa/Lagos", "2027-01-04T08:00:00Z", "01-05 08:00, 01-06 08:00, 01-07 08:00"},
		{"@every 90m", "", "2027-01-04T08:00:00Z", "01-04 09:30, 01-04 11:00, 01-04 12:30"},
		// In New York, 01:30 occurs twice on 7 November, and 02:30 does not occur on 14 March.
		{"30 1 * * *", "America/New_York", "2027-11-06T00:00:00Z", "11-06 05:30, 11-07 05:30, 11-08 06:30"},
		{"30 * * * *", "America/New_York", "2027-11-07T05:00:00Z", "11-07 05:30, 11-07 06:30, 11-07 07:30"},
		{"30 2 * * *", "America/New_York", "2027-03-13T00:00:00Z", "03-13 07:30, 03-15 06:30, 03-16 06:30"},
	} {
		parsed, err := Parse(test.expression, test.timeZone)
		if err != nil {
			t.Fatal(err)
		}
		next, _ := time.Parse(time.RFC3339, test.after)
		var firings []string
		for range 3 {
			next = parsed.Next(next)
			firings = append(firings, next.Format("01-02 15:04"))
		}
		if actual := strings.Join(firings, ", "); actual != test.expected {
			t.Errorf("firings of %q in %q = %s, expected %s", test.expression, test.timeZone, actual, test.expected)
		}
	}
}

func TestParse_RejectsInvalidExpressionOrTimeZone(t *testing.T) {
	for _, test := range []struct{ expression, timeZone, expected string }{
		{"", "", "cron: "},
		{"61 * * * *", "", "above maximum"},
		{"* * * * * *", "", "exactly 5 fields"},
		{"0 0 30 2 *", "", "matches no date"},
		{"TZ=UTC", "", "set timeZone instead"},
		{"@every 5ms", "", "at least 1s"},
		{"@every -1h", "", "at least 1s"},
		{"@daily", "Mars/Olympus", "timeZone: "},
		{"@daily", "Local", "timeZone: "},
	} {
		if _, err := Parse(test.expression, test.timeZone); !strings.Contains(fmt.Sprint(err), test.expected) {
			t.Errorf("Parse(%q, %q) error = %v, expected it to contain %q", test.expression, test.timeZone, err, test.expected)
		}
	}
}

func TestCron_CatchUpCountsEveryMissedFiring(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, expression := range []string{"@every 10m", "*/10 * * * *"} {
		parsed, _ := Parse(expression, "Europe/Berlin")
		start := time.Date(2027, 10, 1, 0, 0, 0, 0, time.UTC)
		now := start
		due := parsed.Next(start)
		firingCount := 0
		for range 1000 {
			now = now.Add(time.Duration(random.IntN(7200)) * time.Second)
			if !due.After(now) {
				var missedCount int
				missedCount, due = parsed.CatchUp(due, now)
				firingCount += 1 + missedCount
			}
		}
		if expected := int(now.Sub(start) / (10 * time.Minute)); firingCount != expected {
			t.Errorf("%q: fired and missed count = %d, expected %d", expression, firingCount, expected)
		}
	}
}
