package builder

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// normalizeNames defaults missing names, applies Options.Model, and rejects names that a scorecard cannot contain.
func (b *Builder) normalizeNames() error {
	n := nameNormalizer{options: &b.Options, models: map[string]bool{}}
	n.normalizeName("--model-name", &b.Options.Model, "")
	for i := range b.Scores {
		score := &b.Scores[i]
		n.normalizeModelAndTask(&score.Model, &score.Task)
		n.normalizeName("language", &score.Language, "")
		n.normalizeName("slice", &score.Slice, "")
		n.normalizeName("metric name", &score.Metric, DefaultName)
	}
	for i := range b.Trials {
		trial := &b.Trials[i]
		n.normalizeModelAndTask(&trial.Model, &trial.Task)
		n.normalizeName("case id", &trial.ID, DefaultName)
		for j := range trial.Scores {
			n.normalizeName("metric name", &trial.Scores[j].Metric, DefaultName)
		}
	}

	if b.Options.Model != "" && len(n.models) > 1 {
		return fmt.Errorf("file contains %d models, but --model-name requires exactly one", len(n.models))
	}
	return n.firstErr
}

type nameNormalizer struct {
	options *Options
	// models is the set of the file's own model names, in lower case.
	models   map[string]bool
	firstErr error
	// lastInput and lastOutput memoize normalizeModelAndTask, because consecutive rows usually have the same names.
	lastInput, lastOutput modelAndTask
}

type modelAndTask struct{ model, task string }

func (n *nameNormalizer) normalizeModelAndTask(model, task *string) {
	if names := (modelAndTask{*model, *task}); len(n.models) == 0 || names != n.lastInput {
		n.lastInput = names
		n.normalizeName("model name", model, DefaultName)
		n.normalizeName("task name", task, cmp.Or(n.options.Task, DefaultName))
		n.models[strings.ToLower(*model)] = true
		n.lastOutput = modelAndTask{cmp.Or(n.options.Model, *model), *task}
	}
	*model, *task = n.lastOutput.model, n.lastOutput.task
}

// normalizeName trims *name, converts it to NFC, and replaces it with fallback if it is empty.
// subject names the field in the error.
func (n *nameNormalizer) normalizeName(subject string, name *string, fallback string) {
	if isNormalizedASCII(*name) {
		return
	}
	if !strutil.IsASCII(*name) {
		// Names that are rendered identically must be equal.
		*name = strings.ReplaceAll(norm.NFC.String(strings.ToValidUTF8(*name, "\ufffd")), "\u00a0", " ")
	}
	*name = cmp.Or(strings.TrimSpace(*name), fallback)
	if err := schema.ValidateName(*name); err != nil && n.firstErr == nil {
		n.firstErr = fmt.Errorf("%s %w", subject, err)
	}
}

// isNormalizedASCII reports whether name is short, non-empty, printable ASCII without spaces, and so needs no
// normalization.
func isNormalizedASCII(name string) bool {
	for i := range len(name) {
		if name[i] <= ' ' || name[i] >= unicode.MaxASCII {
			return false
		}
	}
	return name != "" && len(name) <= schema.MaxNameLength
}
