package pipelines

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/schema"
)

// validatePlan adds the plan's validation errors to problems, which already holds those from resolving the request.
func (p *Plan) validatePlan(problems *schema.Problems) {
	p.request.validateAnswerSource(problems)
	if p.callsHarness() {
		addProblems(problems, "harness", p.harness.ValidateHost(p.env.Host))
	}
	if p.rescore == nil {
		p.validateTraceSources(problems)
	}
	if p.dataset != nil {
		p.validateCases(problems)
		p.validateTrialCounts(problems)
	}
	if p.rescore != nil && len(*problems) == 0 {
		p.validateStoredAnswers(problems)
	}
}

func (p *Plan) validateTraceSources(problems *schema.Problems) {
	names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(p.env.Sources)), ", "), "none")
	if name := p.request.Pull; name != "" && p.env.Sources[name] == nil {
		problems.Add("", "unknown trace source %q; configured sources: %s", name, names)
	}
	if _, isSink := p.env.Sources[p.request.Sink].(trace.Sink); p.request.Sink != "" && !isSink {
		problems.Add("sink", "trace source %q is unknown or does not support export; configured sources: %s", p.request.Sink, names)
	}
}

func (p *Plan) validateCases(problems *schema.Problems) {
	for i := range p.dataset.Cases {
		c := &p.dataset.Cases[i]
		if p.harness != nil {
			if err := p.harness.ValidateCase(c); err != nil {
				problems.Add(fmt.Sprintf("dataset.cases[%d]", i), "case %q: %v", c.ID, err)
			}
		}
		for _, j := range p.judges {
			if err := j.definition.ValidateCase(c); err != nil {
				problems.Add(fmt.Sprintf("dataset.cases[%d]", i), "judge %q cannot grade case %q: %v", j.name, c.ID, err)
			}
		}
	}
}

func (p *Plan) validateTrialCounts(problems *schema.Problems) {
	if trialCount := p.CountTrials(); trialCount > MaxTotalTrials {
		problems.Add("trials", "total trial count %d exceeds the limit of %d", trialCount, MaxTotalTrials)
	}

	traceCounts := map[string]int{}
	for i, t := range p.request.Traces {
		traceCounts[t.CaseID]++
		if p.FindCase(t.CaseID) == nil {
			problems.Add(fmt.Sprintf("traces[%d].caseId", i), "the dataset has no case %q", t.CaseID)
		} else if traceCounts[t.CaseID] == MaxTrials+1 {
			problems.Add(fmt.Sprintf("traces[%d].caseId", i), "case %q exceeds the limit of %d traces", t.CaseID, MaxTrials)
		}
	}
}

// addProblems adds err at path. If err is a schema.Problems, path is prefixed to the path of each of its problems.
func addProblems(problems *schema.Problems, path string, err error) {
	nested, isProblems := errors.AsType[schema.Problems](err)
	if err != nil && !isProblems {
		problems.Add(path, "%v", err)
	}
	for _, problem := range nested {
		problems.Add(strings.Trim(path+"."+problem.Path, "."), "%s", problem.Message)
	}
}
