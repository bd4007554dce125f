package documentcmd

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/stats"
)

type missingCommand struct {
	app           *cmdutil.App
	loader        *input.Loader
	query         *scorecard.Query
	format        *cmdutil.Format
	runFilePath   string
	commandPrefix string
}

func newMissingCommand(app *cmdutil.App) *cobra.Command {
	c := &missingCommand{app: app, loader: input.NewLoader(app)}
	command := &cobra.Command{
		Use:   "missing CANDIDATES [SCORECARD...]",
		Short: "List the candidates without a usable score, or the commands that measure them",
		Long: `Print the models that a router can call and that have no usable score: one id per line or,
with --run or --command, the shell command that measures each.
Each argument is a file, a URL, a ref, or - for standard input. Without a SCORECARD,
the newest version of every source in the registry is used.`,
		Example: `  evalctl missing lodestone --run capitals.yaml
  evalctl missing lodestone --task translate --language yo --command "python eval.py --model"
  evalctl missing candidates.json scorecard.json`,
		Args: cmdutil.RequireMinArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.printMissingModels(command.Context(), args[0], args[1:])
		},
	}
	c.query = addQueryFlags(command)
	c.format = cmdutil.AddFormatFlag(command, cmdutil.FormatText, cmdutil.FormatJSON)
	command.Flags().StringVar(&c.runFilePath, "run", "",
		"print a command that runs this run `file` on each model; its task and language select the scores")
	command.Flags().StringVar(&c.commandPrefix, "command", "", "print this `command` for each model, followed by its id")
	command.MarkFlagsMutuallyExclusive("run", "command", "format")
	return command
}

func (c *missingCommand) printMissingModels(ctx context.Context, candidatesArg string, scorecardArgs []string) error {
	formatLine, err := c.selectFormatter(ctx)
	if err != nil {
		return cli.NewInputError(err)
	}
	doc, err := c.loader.LoadDocument(ctx, candidatesArg, input.Options{Kind: input.KindCandidates})
	if err != nil {
		return err
	}

	var missing []candidates.Model
	if len(scorecardArgs) == 0 {
		missing, err = c.findMissingModelsInRegistry(ctx, candidatesArg, *doc.Candidates)
	} else {
		missing, err = c.findMissingModels(*doc.Candidates, scorecardArgs, func(argument string) (*scorecard.Scorecard, error) {
			doc, err := c.loader.LoadDocument(ctx, argument, input.Options{Kind: input.KindScorecard})
			return doc.Scorecard, err
		})
	}
	if err != nil {
		return err
	}

	c.app.Logf("no usable score for %d of %s", len(missing), cmdutil.FormatCount(len(doc.Candidates.Models), "candidate"))
	if *c.format == cmdutil.FormatJSON {
		return schema.WriteJSON(c.app.Stdout(), schema.EnsureNonNil(missing))
	}
	if c.runFilePath == "" && c.commandPrefix == "" && len(missing) > 0 {
		c.app.Logf("use --run FILE or --command TEXT to print the commands that measure these models")
	}
	return c.printModels(missing, formatLine)
}

func (c *missingCommand) selectFormatter(ctx context.Context) (modelFormatter, error) {
	switch {
	case c.runFilePath != "":
		if err := restrictQueryToRunFile(ctx, c.app, c.runFilePath, c.query); err != nil {
			return nil, err
		}
		return newRunCommandFormatter(c.runFilePath, c.app.GlobalFlags())
	case c.commandPrefix != "":
		return newPrefixFormatter(c.commandPrefix), nil
	}
	return func(model candidates.Model) (string, error) { return model.ID, nil }, nil
}

// findMissingModelsInRegistry returns the candidates without a usable score in the newest version of any source. It
// downloads those scorecards only if the candidates are not in the registry, or to explain why no score matches.
func (c *missingCommand) findMissingModelsInRegistry(
	ctx context.Context, argument string, all candidates.Candidates,
) ([]candidates.Model, error) {
	if input.IsRef(argument) {
		response, err := c.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.MissingModels, error) {
			return registry.ListMissingModels(ctx, argument, *c.query, nil)
		})
		if err != nil || len(response.Models) < len(all.Models) {
			return response.Models, cli.NewInputError(err)
		}
	}

	entries, err := listDocuments(ctx, c.app, input.KindScorecard, client.ListOptions{Newest: true}, cmdutil.NoLimit)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, entry := range entries {
		if entry.Source != scorecard.LiveSource || stats.IsLiveTask(c.query.Task) {
			ids = append(ids, entry.ID())
		}
	}
	return c.findMissingModels(all, ids, func(id string) (*scorecard.Scorecard, error) {
		card, err := c.app.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (*scorecard.Scorecard, error) {
			return registry.GetScorecard(ctx, id, false)
		})
		return card, cli.NewInputError(err)
	})
}

// findMissingModels returns the candidates without a usable score. It applies one scorecard at a time, so that two
// files with the same source are both used.
func (c *missingCommand) findMissingModels(
	remaining candidates.Candidates, names []string, loadScorecard func(name string) (*scorecard.Scorecard, error),
) ([]candidates.Model, error) {
	var distinctScores []scorecard.Score // one for each task, metric, language and slice
	seen := map[scorecard.Key]bool{}
	for _, name := range names {
		card, err := loadScorecard(name)
		if err != nil {
			return nil, err
		}
		remaining.Models = remaining.FindMissing([]*scorecard.Index{scorecard.NewIndex(card, 0)}, *c.query, c.app.Now())

		for _, score := range card.Scores {
			score.Model = ""
			if key := score.Key(); !seen[key] {
				seen[key] = true
				distinctScores = append(distinctScores, score)
			}
		}
	}

	if explanation := explainEmptyMatch(distinctScores, *c.query); explanation != "" {
		c.app.Logf("%s", explanation)
	}
	return remaining.Models, nil
}

func (c *missingCommand) printModels(models []candidates.Model, formatLine modelFormatter) error {
	var lines []string
	for _, model := range deduplicateModels(models) {
		line, err := formatLine(model)
		if err != nil {
			return cli.NewInputError(err)
		}
		lines = append(lines, line)
	}
	return cmdutil.WriteLines(c.app.Stdout(), lines...)
}

// deduplicateModels keeps one entry for each model ID, with a free provider if the model has one.
func deduplicateModels(models []candidates.Model) []candidates.Model {
	var distinct []candidates.Model
	indexByID := map[string]int{}
	for _, model := range models {
		id := model.Key().ID
		if index, found := indexByID[id]; !found {
			indexByID[id] = len(distinct)
			distinct = append(distinct, model)
		} else if hasFreeRole(model) && !hasFreeRole(distinct[index]) {
			distinct[index] = model
		}
	}
	return distinct
}

func hasFreeRole(model candidates.Model) bool {
	return slices.ContainsFunc(model.Roles, func(role string) bool { return strings.HasPrefix(role, "free") })
}
