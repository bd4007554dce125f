package documentcmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/scorecard"
)

// modelFormatter returns the output line of `evalctl missing` for one model.
type modelFormatter func(candidates.Model) (string, error)

// newPrefixFormatter formats a model as the shell command prefix followed by the model's quoted ID.
func newPrefixFormatter(prefix string) modelFormatter {
	return func(model candidates.Model) (string, error) {
		if strings.HasPrefix(model.ID, "-") {
			return "", fmt.Errorf(`model id %q starts with "-", so the command would parse it as an option`, model.ID)
		}
		quotedID, err := quoteShellArgs(model.ID)
		return prefix + " " + quotedID, err
	}
}

// newRunCommandFormatter formats a model as the `evalctl run` command that measures it with the run file at path.
func newRunCommandFormatter(path string, globalFlags *pflag.FlagSet) (modelFormatter, error) {
	args := []string{"evalctl", "run", path, "--push", "--merge"}
	// The run must push to the registry and tenant that were searched. The token is never printed.
	for _, name := range []string{"registry", "tenant", "ca"} {
		if flag := globalFlags.Lookup(name); flag.Changed {
			args = append(args, "--"+name, flag.Value.String())
		}
	}
	prefix, err := quoteShellArgs(args...)
	if err != nil {
		return nil, err
	}

	return func(model candidates.Model) (string, error) {
		quotedModel, err := quoteShellArgs(model.Provider + "/" + model.ID)
		return prefix + " --pin model=" + quotedModel, err
	}, nil
}

// restrictQueryToRunFile sets the task and language of query to those of the run file at path, so that a model is no
// longer missing after its run. It rejects a file whose scores could not match query.
func restrictQueryToRunFile(ctx context.Context, app *cmdutil.App, path string, query *scorecard.Query) error {
	file, err := input.LoadRunFile(path, []string{"model=any/candidate"})
	if err != nil {
		return err
	}
	file.Env.Now = app.Now
	request := file.Request
	plan, err := pipelines.Prepare(ctx, request, file.Env)
	switch {
	case err != nil:
		return fmt.Errorf("validating run file %s with harness.model pinned to a candidate: %w", path, err)
	case request.Source == "":
		return fmt.Errorf(`%s has no "source", so its scorecards would be drafts, which this command ignores`, path)
	case request.Model != "":
		return fmt.Errorf("%s would publish every candidate's scores as %q; remove its top-level model", path, request.Model)
	}

	query.Task = cmp.Or(query.Task, plan.TaskName())
	query.Language = cmp.Or(query.Language, request.Language)
	if !strings.EqualFold(query.Task, plan.TaskName()) || !strings.EqualFold(query.Language, request.Language) || query.Slice != "" {
		measured := scorecard.Query{Task: plan.TaskName(), Language: request.Language}
		return fmt.Errorf("%s measures %s; omit --task, --language and --slice", path, measured)
	}

	if caseCount := plan.CountTrials() / cmp.Or(request.Trials, pipelines.DefaultTrials); caseCount < *query.MinN {
		app.Logf("%s has %s, but a usable score requires %d; see --min-n", path, cmdutil.FormatCount(caseCount, "case"), *query.MinN)
	}
	return nil
}

// quoteShellArgs quotes each of args for a POSIX shell, and joins them with spaces.
func quoteShellArgs(args ...string) (string, error) {
	quotedArgs := make([]string, len(args))
	for i, arg := range args {
		quoted, err := syntax.Quote(arg, syntax.LangPOSIX)
		if err != nil {
			return "", fmt.Errorf("cannot quote %q for a shell command: %w", arg, err)
		}
		// syntax.Quote targets scripts. In an interactive shell, "!" triggers history expansion outside single quotes.
		if strings.Contains(arg, "!") {
			quoted = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		quotedArgs[i] = quoted
	}
	return strings.Join(quotedArgs, " "), nil
}
