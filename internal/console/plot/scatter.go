package plot

import (
	"math"
	"slices"
)

// ScatterPoint is a model's quality and its cost, in money or time. A lower Rank and a lower Cost are better.
type ScatterPoint struct {
	Name          string
	Rank          int
	Quality, Cost float64
}

// ScatterChart is the layout of points with cost on the X axis and quality on the Y axis.
type ScatterChart struct {
	Title   string
	X, Y    Axis
	Markers []Marker
}

// Marker is the layout of one point.
type Marker struct {
	ScatterPoint
	X, Y Percent
	Text string
	// IsParetoOptimal is true if no other point dominates this one in rank and cost.
	IsParetoOptimal bool
	// HasLabel is false if the label would overlap another marker or label.
	HasLabel bool
	// IsLabelLeft is true if the label is to the left of the marker.
	IsLabelLeft bool
}

// NewScatterChart computes the layout of points. If two labels overlap, the earlier point keeps its label.
func NewScatterChart(title string, points []ScatterPoint, formatCost, formatQuality func(float64) string) ScatterChart {
	costs := []float64{0}
	var qualities []float64
	for _, point := range points {
		costs = append(costs, point.Cost)
		qualities = append(qualities, point.Quality)
	}
	chart := ScatterChart{
		Title: title,
		X:     NewAxis(formatCost, costs...),
		Y:     NewAxis(formatQuality, qualities...).invertDirection(),
	}

	for _, point := range points {
		x := chart.X.computePosition(point.Cost)
		chart.Markers = append(chart.Markers, Marker{
			ScatterPoint:    point,
			X:               x,
			Y:               chart.Y.computePosition(point.Quality),
			Text:            formatQuality(point.Quality) + " at " + formatCost(point.Cost),
			IsParetoOptimal: !slices.ContainsFunc(points, point.isDominatedBy),
			IsLabelLeft:     x > 50,
		})
	}

	for i, marker := range chart.Markers {
		others := slices.Concat(chart.Markers[:i], chart.Markers[i+1:])
		chart.Markers[i].HasLabel = !slices.ContainsFunc(others, marker.hasLabelOverlap)
	}
	return chart
}

func (p ScatterPoint) isDominatedBy(other ScatterPoint) bool {
	return other.Rank <= p.Rank && other.Cost <= p.Cost && (other.Rank < p.Rank || other.Cost < p.Cost)
}

// hasLabelOverlap reports whether the label of m would overlap the marker or the label of other.
func (m Marker) hasLabelOverlap(other Marker) bool {
	const labelHeight, labelWidth = 7, 45 // In percent of the drawing area.
	if math.Abs(float64(other.Y-m.Y)) >= labelHeight {
		return false
	}

	// distance is positive in the direction in which the label extends.
	distance := other.X - m.X
	if m.IsLabelLeft {
		distance = -distance
	}
	overlapsMarker := distance > 0 && distance < labelWidth
	overlapsLabel := other.HasLabel && (other.IsLabelLeft == m.IsLabelLeft || distance < 2*labelWidth)
	return overlapsMarker || overlapsLabel
}
