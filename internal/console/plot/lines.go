package plot

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxSeries is the number of series colours in console.css.
const MaxSeries = 8

// Point is the value Y of the step that is centred on X.
type Point struct{ X, Y float64 }

// Series is one line. Points is sorted by X.
type Series struct {
	Name   string
	Points []Point
}

// LineChartSpec is the input of NewLineChart.
type LineChartSpec struct {
	Title  string
	Series []Series
	X      Axis
	// Step is the X distance between adjacent points. A larger distance is drawn as a gap.
	Step             float64
	FormatX, FormatY func(float64) string
	// IncludeY holds values that the Y axis spans regardless of the data, such as 0.
	IncludeY []float64
	// MarkAllPoints draws a marker on every point. By default only isolated points have one.
	MarkAllPoints bool
}

// LineChart is the layout of a line chart.
type LineChart struct {
	Title    string
	X, Y     Axis
	Paths    []Path
	Tooltips []Tooltip
}

// Path holds the SVG path data of one series, in a view box of 100 by 100.
type Path struct{ Name, Line, Markers string }

// Tooltip is the hover area of one step, and its text.
type Tooltip struct {
	X, Width Percent
	Text     string
}

// NewLineChart computes the layout of spec.
func NewLineChart(spec LineChartSpec) LineChart {
	yValues := slices.Clone(spec.IncludeY)
	for _, series := range spec.Series {
		for _, point := range series.Points {
			yValues = append(yValues, point.Y)
		}
	}

	chart := LineChart{
		Title:    spec.Title,
		X:        spec.X,
		Y:        NewAxis(spec.FormatY, yValues...).invertDirection(),
		Tooltips: spec.buildTooltips(),
	}
	for _, series := range spec.Series {
		chart.Paths = append(chart.Paths, spec.buildPath(series, chart.Y))
	}
	return chart
}

func (s LineChartSpec) buildTooltips() []Tooltip {
	linesByX := map[float64][]string{}
	for _, series := range s.Series {
		for _, point := range series.Points {
			linesByX[point.X] = append(linesByX[point.X], s.FormatY(point.Y)+"  "+series.Name)
		}
	}

	var tooltips []Tooltip
	for _, x := range slices.Sorted(maps.Keys(linesByX)) {
		left := s.X.computePosition(x - s.Step/2)
		right := s.X.computePosition(x + s.Step/2)
		text := s.FormatX(x) + "\n" + strings.Join(linesByX[x], "\n")
		tooltips = append(tooltips, Tooltip{X: left, Width: right - left, Text: text})
	}
	return tooltips
}

func (s LineChartSpec) buildPath(series Series, yAxis Axis) Path {
	connectsToPrevious := func(i int) bool {
		return i > 0 && i < len(series.Points) && series.Points[i].X-series.Points[i-1].X <= s.Step
	}

	var line, markers strings.Builder
	for i, point := range series.Points {
		coordinates := s.X.computePosition(point.X).formatUnitless() + " " + yAxis.computePosition(point.Y).formatUnitless()
		command := "M"
		if connectsToPrevious(i) {
			command = "L"
		}
		line.WriteString(command + coordinates)

		if s.MarkAllPoints || (!connectsToPrevious(i) && !connectsToPrevious(i+1)) {
			// Unlike a circle, a zero-length line with round caps is not distorted when the view box is stretched.
			fmt.Fprintf(&markers, "M%sh0", coordinates)
		}
	}
	return Path{Name: series.Name, Line: line.String(), Markers: markers.String()}
}
