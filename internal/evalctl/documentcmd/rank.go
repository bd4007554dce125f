package documentcmd

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

func newRankCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "rank SCORECARD --task TASK --metric METRIC MODEL...",
		Short: "Order models by a scorecard, as a router would",
		Long: `Print the models in the order in which a router would try them, one id per line.
Models with a score are sorted among their own positions; the others keep their positions.
SCORECARD is a file, a URL, a ref, or - for standard input.`,
		Example: `  evalctl rank scorecard.json --task translate --metric chrf++ --language yo acme/small acme/large
  evalctl rank lodestone-live --task availability --metric success_rate --explain acme/small acme/large`,
		Args: cmdutil.RequireMinArgs(2),
	}
	query := addQueryFlags(command)
	format := cmdutil.AddFormatFlag(command, cmdutil.FormatText, cmdutil.FormatJSON)
	explain := command.Flags().Bool("explain", false, "print the reason for each model's rank")

	command.RunE = func(command *cobra.Command, args []string) error {
		doc, err := input.NewLoader(app).LoadDocument(command.Context(), args[0], input.Options{Kind: input.KindScorecard})
		if err != nil {
			return err
		}
		if query.Task == "" || query.Metric == "" {
			return cli.NewInputError(fmt.Errorf("--task and --metric are required; %s measures: %s", doc.Name, formatTaskMetrics(doc.Scorecard)))
		}

		ranking := rankModels(doc, *query, args[1:], app.Now())
		if ranking.Note != "" {
			app.Logf("the order is unchanged: %s", ranking.Note)
		}
		if *format == cmdutil.FormatJSON {
			return schema.WriteJSON(app.Stdout(), ranking)
		}
		return cmdutil.WriteLines(app.Stdout(), formatRanking(ranking, *explain)...)
	}
	return command
}

// formatTaskMetrics lists the distinct task and metric pairs of card.
func formatTaskMetrics(card *scorecard.Scorecard) string {
	var pairs []string
	for _, score := range card.Scores {
		pairs = append(pairs, scorecard.Query{Task: score.Task, Metric: score.Metric}.String())
	}
	return cmp.Or(joinDistinctNames(pairs), "nothing")
}

// rankModels ranks modelIDs by the scores in doc that match query. It sets the ranking's Note if too few models have a
// usable score for the order to change.
func rankModels(doc input.Document, query scorecard.Query, modelIDs []string, now time.Time) scorecard.Ranking {
	models := make([]scorecard.Model, len(modelIDs))
	for i, id := range modelIDs {
		models[i].ID = id
	}
	ranking := scorecard.Rank([]*scorecard.Index{scorecard.NewIndex(doc.Scorecard, doc.Version)}, query, models, now)

	scoredCount := 0
	for _, entry := range ranking.Entries {
		if entry.Evidence != nil {
			scoredCount++
		}
	}
	if ranking.Note == "" && scoredCount < min(2, len(models)) {
		ranking.Note = cmp.Or(
			explainEmptyMatch(doc.Scorecard.Scores, query),
			fmt.Sprintf("%s has a usable score for %d of the %s; use --explain for details",
				doc.Name, scoredCount, cmdutil.FormatCount(len(models), "model")),
		)
	}
	return ranking
}

func formatRanking(ranking scorecard.Ranking, includeReasons bool) []string {
	idWidth := 0
	for _, entry := range ranking.Entries {
		idWidth = max(idWidth, len(entry.ID))
	}

	lines := make([]string, len(ranking.Entries))
	for i, entry := range ranking.Entries {
		lines[i] = entry.ID
		if includeReasons {
			lines[i] = fmt.Sprintf("%-*s  %s", idWidth, entry.ID, entry.Reason)
		}
	}
	return lines
}
