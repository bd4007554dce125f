package registry

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
)

// outageLogInterval keeps a database outage from flooding the log.
const outageLogInterval = 10 * time.Second

// throttledLog logs at most one error per outageLogInterval.
type throttledLog struct {
	log      *slog.Logger
	throttle rate.Sometimes
}

func newThrottledLog(log *slog.Logger) *throttledLog {
	return &throttledLog{log: log, throttle: rate.Sometimes{Interval: outageLogInterval}}
}

func (l *throttledLog) logError(message string, err error) {
	l.throttle.Do(func() { l.log.Error(message, "error", err) })
}

// logJobError logs message and err through logError. It ignores a nil err, and any error after ctx has ended, which the
// shutdown itself may have caused.
func (l *throttledLog) logJobError(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		l.logError(message, err)
	}
}
