package diff

import (
	"fmt"

	"github.com/evalloop/evalloop/diff/internal/phrase"
	"github.com/evalloop/evalloop/scorecard"
)

func quoteCaseIDs(pairs []*casePair) string {
	return phrase.QuoteNamesFunc(pairs, func(p *casePair) string { return p.getFirstTrial().ID })
}

func formatCaseCount(pairs []*casePair) string { return phrase.FormatCount(len(pairs), "case") }

// formatMetric returns the key without its model, as in "translate chrf++ (yo)".
func (k Key) formatMetric() string {
	return scorecard.Query{Task: k.Task, Metric: k.Metric, Language: k.Language, Slice: k.Slice}.String()
}

func (k Key) formatWithModel() string { return k.Model + ": " + k.formatMetric() }

// quoteScoreName returns the quoted name of the score k, without the model if the candidate has only one.
func (g *gate) quoteScoreName(k Key) string {
	if g.candidate.onlyModel != "" {
		return phrase.QuoteName(k.formatMetric())
	}
	return phrase.QuoteName(k.formatMetric()) + " of " + phrase.QuoteName(k.Model)
}

func formatPercent(fraction float64) string {
	return phrase.FormatNumber(clampToFinite(100*fraction), 3) + "%"
}

// describeDrop describes a score that worsened, as in `"f1" fell by 0.1 (20%), from 0.5 to 0.4`.
func (g *gate) describeDrop(s *scorePair) string {
	verb := "fell"
	if s.Delta > 0 {
		verb = "rose"
	}
	percent := ""
	if s.Baseline != 0 {
		percent = " (" + formatPercent(s.computeRelativeDrop()) + ")"
	}
	return fmt.Sprintf("%s %s by %s%s, from %s to %s", g.quoteScoreName(s.Key), verb, phrase.FormatNumber(s.computeDrop(), 3),
		percent, phrase.FormatNumber(s.Baseline, 4), phrase.FormatNumber(s.Candidate, 4))
}

func (c ScoreChange) formatInterval() string {
	if c.Interval == nil {
		return emptyCell
	}
	return phrase.FormatDelta(c.Interval[0]) + " to " + phrase.FormatDelta(c.Interval[1])
}

// describeStatistics returns the p-values and the interval of a tested score.
func (c ScoreChange) describeStatistics() string {
	text := phrase.FormatPValue(*c.P)
	if c.AdjustedP != nil && phrase.FormatPValue(*c.AdjustedP) != text {
		text += ", corrected " + phrase.FormatPValue(*c.AdjustedP)
	}
	if c.Interval != nil {
		text += "; 95% interval " + c.formatInterval()
	}
	return text
}
