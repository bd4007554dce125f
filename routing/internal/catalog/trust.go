package catalog

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/schema"
)

var defaultTrustedLabs = []string{
	"anthropic", "google", "openai", "meta-llama", "mistralai", "nvidia",
	"qwen", "deepseek", "microsoft", "cohere", "x-ai", "amazon",
}

// Trust is the policy that restricts which models may be called. Its Go field names are hashed into
// response cache keys, so renaming a field invalidates the cache.
type Trust struct {
	// Labs lists the labs whose models may be discovered or used as replacements. "*" matches any lab.
	// Nil means the major labs, and an empty list means none.
	Labs []string `yaml:"labs"`
	// Block lists model IDs, labs and globs. Like the fields below, it also applies to configured models.
	Block []string `yaml:"block"`
	// NoTraining rejects a model whose catalog entry says that the provider trains on prompts.
	NoTraining bool `yaml:"noTraining"`
	// MaxRetentionDays rejects a model whose catalog entry says that prompts are retained for longer.
	MaxRetentionDays *int `yaml:"maxRetentionDays"`
}

// Validate adds a problem for each invalid field. path is the policy's path, without a trailing dot.
func (t Trust) Validate(path string, problems *schema.Problems) {
	for i, lab := range t.Labs {
		if lab != "*" && (strings.TrimSpace(lab) == "" || strings.ContainsAny(lab, "/*?,")) {
			problems.Add(fmt.Sprintf("%s.labs[%d]", path, i), `must be a single lab name, such as "meta-llama", or "*"; got %q`, lab)
		}
	}
	for i, rule := range t.Block {
		if _, err := matchGlob(rule, ""); err != nil || strings.TrimSpace(rule) == "" || strings.Contains(rule, ",") {
			problems.Add(fmt.Sprintf("%s.block[%d]", path, i),
				`must be a single model ID, lab or glob, such as "*-preview*"; got %q`, rule)
		}
	}
	if t.MaxRetentionDays != nil && *t.MaxRetentionDays < 0 {
		problems.Add(path+".maxRetentionDays", "must not be negative; got %d", *t.MaxRetentionDays)
	}
}

// FindViolation returns why the policy forbids the model with the given id, or "". model may be nil.
func (t Trust) FindViolation(id string, model *providers.Model) string {
	for _, rule := range t.Block {
		if matchesBlockRule(rule, id, model) {
			return fmt.Sprintf("blocked by %q in trust.block", rule)
		}
	}
	switch {
	case model == nil:
	case t.NoTraining && model.TrainedOn == providers.Yes:
		return "trust.noTraining is set, and the provider trains on this model's prompts"
	case t.MaxRetentionDays != nil && model.RetentionDays != nil && *model.RetentionDays > *t.MaxRetentionDays:
		return fmt.Sprintf("the provider's prompt retention may exceed trust.maxRetentionDays (%d)", *t.MaxRetentionDays)
	}
	return ""
}

func (t Trust) isLabTrusted(lab string) bool {
	trustedLabs := t.Labs
	if trustedLabs == nil {
		trustedLabs = defaultTrustedLabs
	}
	return slices.ContainsFunc(trustedLabs, func(trusted string) bool {
		return trusted == "*" || providers.NormalizeLab(trusted) == lab
	})
}

// matchesBlockRule reports whether rule blocks the model with the given id. An ID rule also matches the model's
// variants, tags and aliases, and a lab rule matches the lab's model families on any host, such as
// "bedrock/claude-haiku-5-5".
func matchesBlockRule(rule, id string, model *providers.Model) bool {
	baseID, _, _ := strings.Cut(id, ":")
	names := []string{id, baseID, providers.InferLab(id), providers.InferLab(path.Base(id))}
	if model != nil {
		names = append(names, model.Lab, model.AliasOf)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		matches, _ := matchGlob(rule, name) // Validate reports a malformed pattern.
		return name != "" && (matches || name == providers.NormalizeLab(rule))
	})
}

// matchGlob reports whether name matches pattern, like path.Match, but case-insensitively and with "*" also matching
// "/".
func matchGlob(pattern, name string) (bool, error) {
	normalizeText := func(text string) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "/", "\x00")
	}
	return path.Match(normalizeText(pattern), normalizeText(name))
}
