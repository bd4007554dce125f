package plot

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"
)

func formatValue(value float64) string { return fmt.Sprint(value) }

func TestNewAxis_PositionsAreBoundedAndMonotonic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64), 1, 3).Draw(t, "values")
		axis := NewAxis(formatValue, values...)
		if tickCount := len(axis.Ticks); tickCount < 2 || tickCount > 8 {
			t.Fatalf("tick count = %d, expected 2 to 8", tickCount)
		}

		firstPosition := axis.computePosition(values[0])
		for _, value := range values {
			position := axis.computePosition(value)
			isInRange := position >= 0 && position <= 100 // False for NaN.
			if !isInRange || (value > values[0] && position < firstPosition) {
				t.Fatalf("position of %v = %v, expected a monotonic position from 0%% to 100%%", value, position)
			}
		}
	})
}

func TestNewLineChart_MissingStepLeavesGap(t *testing.T) {
	chart := NewLineChart(LineChartSpec{
		Series:  []Series{{Points: []Point{{0, 0}, {1, 10}, {3, 5}}}},
		X:       NewCategoryAxis(make([]string, 4)),
		Step:    1,
		FormatX: formatValue,
		FormatY: formatValue,
	})

	expected := Path{Line: "M12.50 100.00L37.50 0.00M87.50 50.00", Markers: "M87.50 50.00h0"}
	if actual := chart.Paths[0]; actual != expected {
		t.Errorf("path = %+v, expected %+v", actual, expected)
	}
}

func TestNewScatterChart_DominatedPointIsNotParetoOptimal(t *testing.T) {
	points := []ScatterPoint{{"best", 1, 9, 5}, {"dominated", 2, 7, 8}, {"cheapest", 3, 5, 1}}
	for _, marker := range NewScatterChart("", points, formatValue, formatValue).Markers {
		if expected := marker.Name != "dominated"; marker.IsParetoOptimal != expected {
			t.Errorf("%s: IsParetoOptimal = %v, expected %v", marker.Name, marker.IsParetoOptimal, expected)
		}
	}
}
