package plot

// Bar is the layout of a value and its error bar on a horizontal axis.
type Bar struct {
	Low, Value, High Percent
	GridLines        []Tick
}

// NewBar computes the layout of value and interval. If interval is nil, the error bar has zero length.
func (a Axis) NewBar(value float64, interval *[2]float64) Bar {
	position := a.computePosition(value)
	bar := Bar{Low: position, Value: position, High: position, GridLines: a.Ticks}
	if interval != nil {
		bar.Low = a.computePosition(interval[0])
		bar.High = a.computePosition(interval[1])
	}
	return bar
}
