package documentcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/scorecard"
)

// addQueryFlags adds the flags that select scores, and sets the command's PreRunE to validate them.
func addQueryFlags(command *cobra.Command) *scorecard.Query {
	query := &scorecard.Query{}
	flags := command.Flags()
	flags.StringVar(&query.Task, "task", "", "the scores' task, such as translate")
	flags.StringVar(&query.Metric, "metric", "", "the scores' metric, such as chrf++")
	flags.StringVar(&query.Language, "language", "", "the scores' language, such as yo")
	flags.StringVar(&query.Slice, "slice", "", "the scores' slice, such as avg; for live scores, the provider")
	query.MinN = flags.Int("min-n", scorecard.DefaultMinN, "minimum sample size of a usable score")
	query.MaxAgeDays = flags.Int("max-age-days", scorecard.DefaultMaxAgeDays, "maximum age of a usable score, in days")

	command.PreRunE = func(*cobra.Command, []string) error {
		if *query.MinN < 0 || *query.MaxAgeDays < 0 {
			return errors.New("--min-n and --max-age-days must not be negative")
		}
		return nil
	}
	return query
}

// explainEmptyMatch returns a message for the first of the task, metric, language and slice of query that no score
// has, with the values that do exist. It returns "" if a score matches query.
func explainEmptyMatch(scores []scorecard.Score, query scorecard.Query) string {
	if len(scores) == 0 {
		return "the selected scorecards contain no scores"
	}

	var partialQuery scorecard.Query
	for _, field := range []struct {
		name, requested string
		filter          *string
		getValue        func(scorecard.Score) string
	}{
		{"task", query.Task, &partialQuery.Task, func(s scorecard.Score) string { return s.Task }},
		{"metric", query.Metric, &partialQuery.Metric, func(s scorecard.Score) string { return s.Metric }},
		{"language", query.Language, &partialQuery.Language, func(s scorecard.Score) string { return s.Language }},
		{"slice", query.Slice, &partialQuery.Slice, func(s scorecard.Score) string { return s.Slice }},
	} {
		var available []string
		for i := range scores {
			if value := field.getValue(scores[i]); value != "" && partialQuery.MatchesScore(&scores[i]) {
				available = append(available, value)
			}
		}

		isAvailable := slices.ContainsFunc(available, func(value string) bool { return strings.EqualFold(value, field.requested) })
		switch {
		case field.requested == "" || isAvailable:
			*field.filter = field.requested
		case len(available) == 0:
			return fmt.Sprintf("the matching scores have no %s; omit --%[1]s", field.name)
		default:
			return fmt.Sprintf("no score has the %s %q; choose one of: %s", field.name, field.requested, joinDistinctNames(available))
		}
	}
	return ""
}
