// Package schedule computes when a schedule fires, and which candidate models it measures.
package schedule

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A container image may have no time zone database.

	"github.com/robfig/cron/v3"

	"github.com/evalloop/evalloop/schema"
)

// allHoursMask has one bit for each hour of cron.SpecSchedule.Hour.
const allHoursMask = 1<<24 - 1

// Cron is a cron expression in a time zone.
type Cron struct {
	schedule cron.Schedule
	location *time.Location
}

// Parse parses a five-field cron expression, or a descriptor such as "@daily" or "@every 6h". An empty timeZone
// means UTC. The error is a schema.Problems.
func Parse(expression, timeZone string) (Cron, error) {
	var problems schema.Problems
	location, err := time.LoadLocation(timeZone)
	// "Local" is rejected because it can differ between replicas.
	if err != nil || timeZone == "Local" {
		problems.Add("timeZone", `must be an IANA time zone such as "Africa/Lagos" or "UTC", not %.60q`, timeZone)
	}
	schedule, err := parseExpression(strings.TrimSpace(expression))
	if err != nil {
		problems.Add("cron", "%v", err)
	}
	return Cron{schedule: schedule, location: location}, problems.Err()
}

func parseExpression(expression string) (cron.Schedule, error) {
	if strings.Contains(expression, "TZ=") {
		return nil, fmt.Errorf("expression %.60q must not contain TZ=; set timeZone instead", expression)
	}
	schedule, err := cron.ParseStandard(expression)
	if err != nil {
		return nil, fmt.Errorf(`%.60q is not a cron expression such as "30 2 * * *", "@daily" or "@every 6h": %.200s`,
			expression, err.Error())
	}
	if interval, err := time.ParseDuration(strings.TrimPrefix(expression, "@every ")); err == nil && interval < time.Second {
		return nil, fmt.Errorf("interval in %.60q must be at least 1s", expression)
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("expression %q matches no date", expression)
	}
	return schedule, nil
}

// Next returns the first firing time that is later than after, in UTC.
func (c Cron) Next(after time.Time) time.Time {
	next := c.schedule.Next(after.In(c.location))
	// When daylight saving time ends, an hour repeats. An expression with specific hours must fire, and spend, once.
	if spec, isSpec := c.schedule.(*cron.SpecSchedule); isSpec && spec.Hour&allHoursMask != allHoursMask {
		for c.isRepeatedWallTime(next) {
			next = c.schedule.Next(next)
		}
	}
	return next.UTC()
}

// isRepeatedWallTime reports whether the wall clock time of t already occurred before the last UTC offset change.
func (c Cron) isRepeatedWallTime(t time.Time) bool {
	transition, _ := t.ZoneBounds()
	_, previousOffset := transition.Add(-time.Second).In(c.location).Zone()
	_, offset := t.Zone()
	return !transition.IsZero() && t.Sub(transition) < time.Duration(previousOffset-offset)*time.Second
}

// CatchUp coalesces all firings from due to now into one. It returns the number of firings that are skipped, and the
// first firing time after now. due must not be later than now.
func (c Cron) CatchUp(due, now time.Time) (missedCount int, next time.Time) {
	if interval, isInterval := c.schedule.(cron.ConstantDelaySchedule); isInterval {
		elapsedIntervals := now.Sub(due) / interval.Delay
		return int(elapsedIntervals), due.Add((elapsedIntervals + 1) * interval.Delay)
	}
	for next = c.Next(due); !next.IsZero() && !next.After(now); next = c.Next(next) {
		missedCount++
	}
	return missedCount, next
}
