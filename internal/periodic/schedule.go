package periodic

import "time"

// Schedule computes the times of a job's runs. A cron.Schedule implements it.
type Schedule interface {
	// Next returns the first run time after now, or the zero time if there is none.
	Next(now time.Time) time.Time
}

// Every is a Schedule with a fixed interval between the starts of two runs.
type Every time.Duration

// Next implements Schedule.
func (e Every) Next(now time.Time) time.Time {
	return now.Add(time.Duration(e))
}

// Aligned is a Schedule that runs at each multiple of an interval, such as each whole second.
type Aligned time.Duration

// Next implements Schedule.
func (a Aligned) Next(now time.Time) time.Time {
	interval := time.Duration(a)
	return now.Truncate(interval).Add(interval)
}
