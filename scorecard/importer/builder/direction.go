package builder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// metricKey is a metric within a slice. An empty slice means every slice.
type metricKey struct{ metric, slice string }

func newMetricKey(metric, slice string) metricKey {
	return metricKey{strings.ToLower(metric), strings.ToLower(slice)}
}

// DeclareDirection records the direction that the file gives for metric in slice, or in every slice if that is empty.
func (b *Builder) DeclareDirection(metric, slice string, higherIsBetter bool) {
	b.declaredDirections[newMetricKey(metric, slice)] = higherIsBetter
}

// FindDeclaredDirection returns the direction that DeclareDirection recorded for exactly this metric and slice.
func (b *Builder) FindDeclaredDirection(metric, slice string) (higherIsBetter, found bool) {
	higherIsBetter, found = b.declaredDirections[newMetricKey(metric, slice)]
	return higherIsBetter, found
}

// FindDirection returns a metric's direction from the first source that has it: the options, the file's declaration,
// the name, and then the options' "*".
func (b *Builder) FindDirection(metric, slice string) (higherIsBetter, known bool) {
	key := newMetricKey(metric, slice)
	scorer := ""
	if b.SlicesAreScorers {
		scorer = key.slice
	}

	for _, name := range []string{scorer, key.metric} {
		if higherIsBetter, known = b.Options.FindDirection(name); known {
			return higherIsBetter, true
		}
	}
	for _, key := range []metricKey{key, {metric: key.metric}} {
		if higherIsBetter, known = b.declaredDirections[key]; known {
			return higherIsBetter, true
		}
	}
	for _, name := range []string{key.metric, scorer} {
		if higherIsBetter, known = scorecard.InferDirection(name); known {
			return higherIsBetter, true
		}
	}
	return b.Options.FindDirection("*")
}

// FindDirection returns the direction that o.HigherIsBetter or o.LowerIsBetter gives to name.
func (o *Options) FindDirection(name string) (higherIsBetter, known bool) {
	matchesName := func(entry string) bool { return strings.EqualFold(strings.TrimSpace(entry), name) }
	higherIsBetter = slices.ContainsFunc(o.HigherIsBetter, matchesName)
	return higherIsBetter, name != "" && (higherIsBetter || slices.ContainsFunc(o.LowerIsBetter, matchesName))
}

// ResolveAssumedDirections replaces the assumed directions in scores with those that the options give.
func (o *Options) ResolveAssumedDirections(scores []scorecard.Score) error {
	for i := range scores {
		score := &scores[i]
		for _, name := range []string{score.Metric, "*"} {
			if higherIsBetter, known := o.FindDirection(name); known && score.DirectionAssumed {
				score.HigherIsBetter = higherIsBetter
				score.DirectionAssumed = false
			}
		}
	}
	return o.validateDirections()
}

func (o *Options) validateDirections() error {
	for _, name := range o.LowerIsBetter {
		if higherIsBetter, _ := o.FindDirection(name); higherIsBetter {
			return fmt.Errorf("--higher-is-better and --lower-is-better both list %q", name)
		}
	}
	return nil
}

// resolveDirections sets HigherIsBetter on every score. A metric of unknown direction is an error.
func (b *Builder) resolveDirections() error {
	if err := b.Options.validateDirections(); err != nil {
		return err
	}

	resolved := map[metricKey]bool{}
	higherIsBetterMetrics := map[string]bool{}
	unknownMetrics := map[string]bool{}
	for i := range b.Scores {
		score := &b.Scores[i]
		key := metricKey{strings.ToLower(score.Metric), score.Slice}
		higherIsBetter, known := resolved[key]
		if !known {
			if higherIsBetter, known = b.FindDirection(score.Metric, score.Slice); !known {
				unknownMetrics[score.Metric] = true
			}
			resolved[key] = higherIsBetter
		}
		score.HigherIsBetter = higherIsBetter
		score.DirectionAssumed = false
		if higherIsBetter {
			higherIsBetterMetrics[key.metric] = true
		}
	}
	if len(unknownMetrics) > 0 {
		return fmt.Errorf("unknown metric direction for %s; list each in --higher-is-better or --lower-is-better",
			strutil.FormatList(slices.Sorted(maps.Keys(unknownMetrics))))
	}

	// A scorecard allows one direction for each metric, so the "mean" of a lower-is-better scorer needs its own name.
	for i := range b.Scores {
		if score := &b.Scores[i]; !score.HigherIsBetter && higherIsBetterMetrics[strings.ToLower(score.Metric)] {
			score.Metric = QualifyMetric(score.Metric, score.Slice)
		}
	}
	return nil
}
