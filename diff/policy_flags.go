package diff

import (
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// AddPolicyFlags defines --policy FILE and one flag for each setting. After the flags are parsed, the returned function
// builds and validates the policy: list flags append to the file's lists, and other flags override its values.
func AddPolicyFlags(flags *pflag.FlagSet) func() (Policy, error) {
	f := &policyFlags{flags: flags}
	flags.StringVar(&f.path, "policy", "", "read the policy from this YAML or JSON `file`")

	f.defineString("baseline-model", "`model` to select from the baseline",
		func(p *Policy) *string { return &p.BaselineModel })
	f.defineString("candidate-model", "`model` to select from the candidate",
		func(p *Policy) *string { return &p.CandidateModel })
	f.defineList("metric", "gate only this `[task:]metric`; repeatable",
		func(p *Policy) *[]string { return &p.Metrics })
	f.defineList("proportion", "treat this `[task:]metric` as a count divided by n; repeatable",
		func(p *Policy) *[]string { return &p.Proportions })
	f.defineList("critical", "critical `[task:]case` pattern, whose failure blocks the gate; repeatable",
		func(p *Policy) *[]string { return &p.Critical })

	f.defineFunc("tolerance",
		"maximum drop as a `[metric=]fraction` of the baseline (default 2%, for untested scores)",
		(*Policy).setTolerance)
	f.defineFunc("floor", "minimum score (maximum if lower is better), as `metric=value`; repeatable", (*Policy).setFloor)
	f.defineFunc("max-missing-cases", "maximum `count` or percentage of the baseline's cases that the candidate may lack",
		func(p *Policy, value string) error { return p.MaxMissingCases.UnmarshalText([]byte(value)) })
	f.defineFunc("max-missing-scores", "maximum `count` or percentage of the baseline's scores that the candidate may lack",
		func(p *Policy, value string) error { return p.MaxMissingScores.UnmarshalText([]byte(value)) })
	f.defineFunc("k", "also report pass@k and pass^k for this `number` of trials", (*Policy).setK)

	f.defineBool("allow-changed-cases", "exclude edited and removed cases",
		func(p *Policy) *bool { return &p.AllowChangedCases })
	f.defineBool("allow-inconclusive", "do not block on an inconclusive result",
		func(p *Policy) *bool { return &p.AllowInconclusive })
	f.defineBool("allow-missing-baseline", "pass if the baseline ref has no version yet",
		func(p *Policy) *bool { return &p.AllowMissingBaseline })
	return f.buildPolicy
}

// policyFlags defers each flag's effect, because --policy may follow the flags that override it.
type policyFlags struct {
	flags     *pflag.FlagSet
	path      string
	overrides []func(*Policy) error
}

// defineFunc defines the flag name, whose value is later passed to apply. During parsing it calls apply on an empty
// policy, so that pflag reports an invalid value.
func (f *policyFlags) defineFunc(name, usage string, apply func(p *Policy, value string) error) {
	f.flags.Func(name, usage, func(value string) error {
		f.overrides = append(f.overrides, func(p *Policy) error { return apply(p, value) })
		return apply(&Policy{}, value)
	})
}

func (f *policyFlags) defineString(name, usage string, getField func(*Policy) *string) {
	f.defineFunc(name, usage, func(p *Policy, value string) error {
		*getField(p) = value
		return nil
	})
}

func (f *policyFlags) defineList(name, usage string, getField func(*Policy) *[]string) {
	f.defineFunc(name, usage, func(p *Policy, value string) error {
		list := getField(p)
		*list = append(*list, value)
		return nil
	})
}

func (f *policyFlags) defineBool(name, usage string, getField func(*Policy) *bool) {
	value := f.flags.Bool(name, false, usage)
	f.overrides = append(f.overrides, func(p *Policy) error {
		if f.flags.Changed(name) {
			*getField(p) = *value
		}
		return nil
	})
}

func (f *policyFlags) buildPolicy() (policy Policy, err error) {
	if f.flags.Changed("policy") {
		if policy, err = ReadPolicy(f.path); err != nil {
			return policy, err
		}
	}
	for _, override := range f.overrides {
		if err := override(&policy); err != nil {
			return policy, err
		}
	}
	return policy, policy.collectProblems()
}

// parseMetricAmount parses "metric=amount" or "amount". It splits at the last "=", because a metric may contain one.
func parseMetricAmount(value string) (metric string, amount Amount, err error) {
	separator := strings.LastIndexByte(value, '=')
	err = amount.UnmarshalText([]byte(value[separator+1:]))
	return value[:max(separator, 0)], amount, err
}

func (p *Policy) setTolerance(value string) error {
	metric, amount, err := parseMetricAmount(value)
	if metric == "" {
		p.Tolerance = &amount
	} else {
		p.Tolerances = copyWithEntry(p.Tolerances, metric, amount)
	}
	return err
}

func (p *Policy) setFloor(value string) error {
	metric, amount, err := parseMetricAmount(value)
	if err != nil || metric == "" || amount.Percent {
		return errors.New("expected METRIC=NUMBER on the metric's own scale, as in pass_rate=0.9")
	}
	p.Floors = copyWithEntry(p.Floors, metric, amount.Number)
	return nil
}

func (p *Policy) setK(value string) (err error) {
	p.K, err = strconv.Atoi(value)
	return err
}

func copyWithEntry[V any](m map[string]V, key string, value V) map[string]V {
	copied := map[string]V{}
	maps.Copy(copied, m)
	copied[key] = value
	return copied
}
