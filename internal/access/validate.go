package access

import (
	"slices"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Validate adds the token's problems, with paths that start with prefix. A limit that
// the role would ignore is a problem, because the operator expects it to apply.
func (t *Token) Validate(prefix string, problems *schema.Problems) {
	validateName := func(key, text string) {
		if !IsValidName(text) || text != strings.TrimSpace(text) {
			problems.Add(prefix+key, "must be 1 to %d bytes of printable text, without leading or trailing spaces", MaxNameBytes)
		}
	}
	validateName("name", t.Name)
	validateName("tenant", t.Tenant)
	if t.Caller != "" {
		validateName("caller", t.Caller)
	}
	if !slices.Contains(Roles, t.Role) {
		problems.Add(prefix+"role", "must be %s, not %.40q", formatRoles(Roles), t.Role)
		return
	}
	if t.Role == Collector && t.Tenant != DefaultTenant {
		problems.Add(prefix+"tenant", "must be %q for a collector, since live data belongs to that tenant", DefaultTenant)
	}
	if t.Role != Application && (t.Caller != "" || t.Profiles != nil || t.Spend != nil) {
		problems.Add(prefix+"role", "must be application if the token sets caller, profiles or spend")
	}
	if t.Profiles != nil && (len(t.Profiles) == 0 || slices.Contains(t.Profiles, "")) {
		problems.Add(prefix+"profiles", "must not be empty; omit it to allow every profile")
	}
	if t.Spend != nil {
		t.Spend.Validate(prefix+"spend.", problems)
		if *t.Spend == (spend.Limits{}) {
			problems.Add(prefix+"spend", "must set dailyUsd or monthlyUsd")
		}
	}
	t.validateSources(prefix+"sources", problems)
}

func (t *Token) validateSources(path string, problems *schema.Problems) {
	switch {
	case t.Role == Evaluator && len(t.Sources) == 0:
		problems.Add(path, `must list the sources that the evaluator may write, such as my-eval, "team-*" or "*"`)
	case t.Role != Evaluator && t.Role != Router && t.Sources != nil:
		problems.Add(path, "is allowed only for the evaluator and router roles")
	}
	for _, source := range t.Sources {
		switch err := client.ValidateSource(source); {
		case err != nil:
			problems.Add(path, "%v", err)
		case source == "" || strings.Contains(strings.TrimSuffix(source, "*"), "*"):
			problems.Add(path, "%q must be a source name, or a prefix followed by *", source)
		case source == scorecard.LiveSource:
			problems.Add(path, "cannot include %s, which only a collector writes", source)
		}
	}
}
