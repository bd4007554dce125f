// Package plot computes the layout of SVG charts. Positions are percentages of the drawing area, so that a chart scales
// to any width while its text keeps a fixed size.
package plot

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// Percent is a position or a length, as a percentage of the drawing area.
type Percent float64

func (p Percent) String() string { return p.formatUnitless() + "%" }

func (p Percent) formatUnitless() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) }

// Tick is a labelled position on an axis.
type Tick struct {
	Position Percent
	Label    string
}

// Axis is a linear scale from values to positions.
type Axis struct {
	Ticks []Tick
	// start and end are the values at 0% and 100%.
	start, end float64
}

// maxMagnitude bounds the values of an axis, so that end-start cannot overflow.
const maxMagnitude = 1e300

// NewAxis returns an axis that spans values, with about five ticks at round numbers.
func NewAxis(formatLabel func(float64) string, values ...float64) Axis {
	low, high := 0.0, 1.0
	if len(values) > 0 {
		low, high = clampMagnitude(slices.Min(values)), clampMagnitude(slices.Max(values))
	}
	if magnitude := max(math.Abs(low), math.Abs(high)); magnitude < 1/maxMagnitude {
		low, high = 0, 1
	} else if high-low < magnitude*1e-9 {
		low, high = low-magnitude/10, high+magnitude/10
	}

	step := roundUpStep((high - low) / 5)
	firstTick, lastTick := math.Floor(low/step), math.Ceil(high/step)
	axis := Axis{start: firstTick * step, end: lastTick * step}
	for i := range int(lastTick-firstTick) + 1 {
		value := (firstTick + float64(i)) * step
		axis.addTick(value, formatLabel(value))
	}
	return axis
}

func clampMagnitude(value float64) float64 { return min(max(value, -maxMagnitude), maxMagnitude) }

// roundUpStep rounds step up to 1, 2 or 5 times a power of ten.
func roundUpStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, factor := range []float64{1, 2, 5} {
		if step <= factor*power {
			return factor * power
		}
	}
	return 10 * power
}

// NewSymmetricAxis returns an axis from -extent to extent, without ticks.
func NewSymmetricAxis(extent float64) Axis {
	extent = max(clampMagnitude(extent), 1/maxMagnitude)
	return Axis{start: -extent, end: extent}
}

const day = 24 * time.Hour

var timeSteps = []time.Duration{15 * time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour, day, 2 * day, 7 * day, 21 * day}

// NewTimeAxis returns an axis in Unix seconds, with ticks at round times in UTC.
func NewTimeAxis(from, to time.Time) Axis {
	step := 90 * day
	if i := slices.IndexFunc(timeSteps, func(step time.Duration) bool { return to.Sub(from) < 5*step }); i >= 0 {
		step = timeSteps[i]
	}
	layout := "15:04"
	if step >= day {
		layout = "Jan 2"
	}

	axis := Axis{start: float64(from.Unix()), end: float64(to.Unix())}
	for t := from.Add(step - 1).Truncate(step); !t.After(to); t = t.Add(step) {
		axis.addTick(float64(t.Unix()), t.UTC().Format(layout))
	}
	return axis
}

// NewCategoryAxis returns an axis with a band of equal width for each label. The value i is the centre of band i.
func NewCategoryAxis(labels []string) Axis {
	const maxTicks = 6
	axis := Axis{start: -0.5, end: float64(len(labels)) - 0.5}
	stride := (len(labels) + maxTicks - 1) / maxTicks
	for i := len(labels) - 1; i >= 0; i -= stride {
		axis.addTick(float64(i), labels[i])
	}
	return axis
}

func (a *Axis) addTick(value float64, label string) {
	a.Ticks = append(a.Ticks, Tick{Position: a.computePosition(value), Label: label})
}

// computePosition clamps the result to the range from 0% to 100%.
func (a Axis) computePosition(value float64) Percent {
	return Percent(100 * min(max((value-a.start)/(a.end-a.start), 0), 1))
}

// invertDirection converts a to a Y axis, because SVG coordinates increase downwards.
func (a Axis) invertDirection() Axis {
	inverted := Axis{start: a.end, end: a.start}
	for _, tick := range a.Ticks {
		inverted.Ticks = append(inverted.Ticks, Tick{Position: 100 - tick.Position, Label: tick.Label})
	}
	return inverted
}
