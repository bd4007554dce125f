package documentcmd

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

// listEntry is one stored document in the output of list.
type listEntry struct {
	Kind input.Kind `json:"kind"`
	Ref  string     `json:"ref"`
	client.Record
}

func newListCommand(app *cmdutil.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "list [SOURCE]",
		Short: "List the registry's sources, or one source's versions",
		Long:  "List the newest version of each source in the registry, by name, or the versions of SOURCE, newest first.",
		Example: `  evalctl list
  evalctl list my-eval --drafts --format json`,
		Args: cmdutil.NewArgCountValidator(0, 1),
	}
	var kind input.Kind
	var options client.ListOptions
	format := cmdutil.AddTableFormatFlag(command)
	input.AddKindFlag(command, &kind, "list only this kind of document")
	command.Flags().BoolVar(&options.Drafts, "drafts", false, "list drafts instead of versions")
	limit := cmdutil.AddLimitFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.Source = args[0]
		}
		options.Newest = options.Source == "" && !options.Drafts
		entries, err := listDocuments(command.Context(), app, kind, options, *limit)
		if err != nil {
			return err
		}

		entries = app.TruncateRows(entries, *limit, options.Newest)
		if len(entries) == 0 {
			app.Logf("no documents found; store one with `evalctl push FILE`")
		}
		return buildDocumentTable(entries).Write(app.Stdout(), *format, entries)
	}
	return command
}

// listDocuments returns the stored documents, sorted by source if options.Newest is set, and otherwise by creation
// time, newest first. The result has more than limit entries if the registry does.
func listDocuments(
	ctx context.Context, app *cmdutil.App, kindFilter input.Kind, options client.ListOptions, limit int,
) ([]listEntry, error) {
	options.Limit = min(limit+1, client.MaxPageSize)
	entries := []listEntry{}
	for _, kind := range []input.Kind{input.KindScorecard, input.KindCandidates} {
		if kindFilter != input.KindAny && kindFilter != kind {
			continue
		}
		records, err := app.FetchPages(ctx, limit, func(ctx context.Context, registry *client.Registry, cursor string) (client.Page, error) {
			options.Cursor = cursor
			if kind == input.KindCandidates {
				return registry.ListCandidates(ctx, options)
			}
			return registry.ListScorecards(ctx, options)
		})
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			entries = append(entries, listEntry{Kind: kind, Ref: record.Ref(), Record: record})
		}
	}

	// This order must match the registry's. Otherwise the fetched pages would not contain the first limit entries.
	slices.SortStableFunc(entries, func(a, b listEntry) int {
		if options.Newest {
			return strings.Compare(a.Source, b.Source)
		}
		return b.CreatedAt.Compare(a.CreatedAt)
	})
	return entries, nil
}

func buildDocumentTable(entries []listEntry) *cmdutil.Table {
	table := &cmdutil.Table{Columns: []string{"kind", "source", "version", "id", "stored", "contents"}}
	for _, entry := range entries {
		var version any = "draft"
		if !entry.Draft {
			version = entry.Version
		}
		counts := formatRowCounts(entry.Kind, entry.Scores, entry.Cases, entry.Models)
		table.AddRow(string(entry.Kind), entry.Source, version, entry.ID(), entry.CreatedAt.UTC().Format(time.RFC3339), counts)
	}
	return table
}
