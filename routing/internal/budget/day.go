package budget

import "time"

// epochDay is the number of UTC days since 1970-01-01.
type epochDay int64

const secondsPerDay = 24 * 60 * 60

func toEpochDay(t time.Time) epochDay {
	return epochDay(t.Unix() / secondsPerDay)
}

func (d epochDay) getStart() time.Time {
	return time.Unix(int64(d)*secondsPerDay, 0).UTC()
}

func (d epochDay) getNextDayStart() time.Time {
	return (d + 1).getStart()
}

func (d epochDay) getNextMonthStart() time.Time {
	year, month, _ := d.getStart().Date()
	return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
}
