package documentcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/cli"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/schema"
)

type pushCommand struct {
	app    *cmdutil.App
	loader *input.Loader
	pusher *Pusher
	source string
}

func newPushCommand(app *cmdutil.App) *cobra.Command {
	c := &pushCommand{app: app, loader: input.NewLoader(app), pusher: NewPusher(app)}
	command := &cobra.Command{
		Use:   "push FILE...",
		Short: "Store scorecards and candidates in the registry",
		Long: `Store each file as the next version of its source, and print its ref. Every file is
validated before any is stored. A FILE may be a URL, or - for standard input.
Another tool's results are imported first, and require --source.

Routers follow a source's newest version, so a scorecard that lacks one of that
version's tasks or languages requires --merge or --replace.`,
		Example: `  evalctl push scorecard.json
  evalctl push --source my-eval inspect-log.eval
  evalctl push --merge --source my-eval yoruba.json igbo.json
  evalctl diff my-eval "$(evalctl push --draft pull-request.json)"`,
		Args: cmdutil.RequireMinArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return c.pushFiles(command.Context(), args) },
	}

	flags := command.Flags()
	flags.StringVar(&c.source, "source", "", "override each file's source")
	flags.BoolVar(&c.pusher.Draft, "draft", false, "store as a draft: it has an id and no version, and routers do not load it")
	flags.BoolVar(&c.pusher.Merge, "merge", false, "add the scores to the source's newest version")
	flags.BoolVar(&c.pusher.Replace, "replace", false, "store the scorecard even if it removes a task or language")
	c.loader.AddImportFlags(command)
	command.MarkFlagsMutuallyExclusive("merge", "replace")
	return command
}

func (c *pushCommand) pushFiles(ctx context.Context, args []string) error {
	docs, err := c.loadDocuments(ctx, args)
	if err != nil {
		return fmt.Errorf("%w\nNo document was stored", err)
	}

	for i, doc := range docs {
		stored, err := c.pusher.PushDocument(ctx, doc)
		if err != nil {
			return fmt.Errorf("%s: %w\n%d of %s stored before this error", doc.Name, err, i, cmdutil.FormatCount(len(docs), "file"))
		}
		if c.pusher.Draft {
			c.app.Logf("%s is stored as a draft of %s", doc.Name, stored.Source)
		} else {
			c.app.Logf("%s is stored as version %d of %s, with the id %s", doc.Name, stored.Version, stored.Source, stored.ID())
		}
		if err := cmdutil.WriteLines(c.app.Stdout(), stored.Ref()); err != nil {
			return err
		}
	}
	return nil
}

// loadDocuments loads the documents that args identify. It validates each file alone, and then against the version that
// it would follow.
func (c *pushCommand) loadDocuments(ctx context.Context, args []string) ([]input.Document, error) {
	var docs []input.Document
	var errs []error
	for _, argument := range args {
		doc, err := c.loader.ImportDocument(ctx, argument)
		if err == nil {
			c.loader.LogImportNotes(doc)
			err = c.applyFlags(doc)
		}
		docs = append(docs, doc)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, cli.NewInputError(err)
	}

	for _, doc := range docs {
		if err := c.pusher.ValidateAgainstNewest(ctx, doc); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// applyFlags sets the source of doc from --source, and rejects flags that do not apply to doc.
func (c *pushCommand) applyFlags(doc input.Document) error {
	if doc.Kind() == input.KindCandidates && c.pusher.Merge {
		return fmt.Errorf("%s is %s; --merge applies only to scorecards", doc.Name, doc.Kind())
	}
	if c.source != "" {
		doc.SetSource(c.source)
	} else if doc.IsImported {
		return fmt.Errorf("%s is in another tool's format, which has no source; set --source", doc.Name)
	}
	if err := errors.Join(schema.ValidateName(doc.Source()), client.ValidateSource(doc.Source())); err != nil {
		return fmt.Errorf("%s: source: %w", doc.Name, err)
	}
	return nil
}
