// Package documentcmd implements the evalctl commands for scorecards and candidates: validate, import, push, get,
// list, rank and missing.
package documentcmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/internal/evalctl/cmdutil"
	"github.com/evalloop/evalloop/internal/evalctl/input"
)

// maxNamesInMessage limits the result of joinDistinctNames.
const maxNamesInMessage = 30

// NewCommands returns the package's commands.
func NewCommands(app *cmdutil.App) []*cobra.Command {
	return []*cobra.Command{
		newValidateCommand(app),
		newImportCommand(app),
		newPushCommand(app),
		newGetCommand(app),
		newListCommand(app),
		newRankCommand(app),
		newMissingCommand(app),
	}
}

// formatRowCounts summarizes a document of the given kind, as in "2 scores, 40 trials".
func formatRowCounts(kind input.Kind, scoreCount, trialCount, modelCount int) string {
	switch {
	case kind == input.KindCandidates:
		return cmdutil.FormatCount(modelCount, "model")
	case trialCount > 0:
		return cmdutil.FormatCount(scoreCount, "score") + ", " + cmdutil.FormatCount(trialCount, "trial")
	}
	return cmdutil.FormatCount(scoreCount, "score")
}

// joinDistinctNames sorts and deduplicates names, and joins the first maxNamesInMessage of them.
func joinDistinctNames(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > maxNamesInMessage {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamesInMessage], ", "), len(names)-maxNamesInMessage)
	}
	return strings.Join(names, ", ")
}
