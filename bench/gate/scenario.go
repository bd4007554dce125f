package main

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/scorecard"
)

// scenario is one row of the output.
type scenario struct {
	profile                            suiteProfile
	caseCount, trialCount, historyRuns int
	change                             change
}

// String returns the row's first cells. It also seeds the row's random numbers.
func (s scenario) String() string {
	return fmt.Sprintf("| %s | %d | %d | %d | %s |", s.profile.name, s.caseCount, s.trialCount, s.historyRuns, s.change.name)
}

func listScenarios() (scenarios []scenario) {
	for _, caseCount := range []int{30, 100, 300, 1000} {
		for _, trialCount := range []int{1, 2, 3, 5, 10} {
			scenarios = append(scenarios, scenario{typicalProfile, caseCount, trialCount, 0, noChange})
		}
		scenarios = append(scenarios, scenario{typicalProfile, caseCount, 1, 10, noChange})
	}
	scenarios = append(scenarios, scenario{typicalProfile, 100, 3, 10, noChange})

	for _, profile := range worstCaseProfiles {
		scenarios = append(scenarios,
			scenario{profile, 100, 3, 0, noChange},
			scenario{profile, 100, 5, 0, noChange},
			scenario{profile, 100, 1, 10, noChange})
	}
	for _, change := range []change{uniformDrop, singleBreak} {
		for _, size := range []struct{ trialCount, historyRuns int }{{1, 0}, {3, 0}, {5, 0}, {1, 10}, {3, 10}} {
			scenarios = append(scenarios, scenario{typicalProfile, 100, size.trialCount, size.historyRuns, change})
		}
	}
	return append(scenarios,
		scenario{worstCaseProfiles[0], 100, 5, 0, singleBreak},
		scenario{worstCaseProfiles[0], 100, 1, 10, singleBreak})
}

// alarmRates are the percentages of the simulated suites on which each rule raised an alarm.
type alarmRates struct{ regressed, blocked, twoTests, fisher, unpairedZ float64 }

// runSimulation simulates suiteCount suites and returns each rule's alarm rate. The scenario has a separate random
// stream, so its results do not depend on which other scenarios run.
func (s scenario) runSimulation(seed uint64, suiteCount int) (rates alarmRates, err error) {
	hash := fnv.New64a()
	fmt.Fprint(hash, s)
	random := rand.New(rand.NewPCG(seed, hash.Sum64()))

	runs := make([]*run, s.historyRuns+2)
	cards := make([]*scorecard.Scorecard, len(runs))
	for day := range runs {
		runs[day] = newRun(s.caseCount, s.trialCount, day)
		cards[day] = &runs[day].card
	}
	baseline, candidate := runs[s.historyRuns], runs[s.historyRuns+1]
	countAlarm := func(rate *float64, isAlarm bool) {
		if isAlarm {
			*rate += 100 / float64(suiteCount)
		}
	}

	for range suiteCount {
		passRates := s.profile.samplePassRates(random, s.caseCount)
		for _, r := range runs {
			if r == candidate {
				s.change.apply(passRates)
			}
			r.sampleVerdicts(random, passRates)
		}
		comparison, err := diff.Gate(&baseline.card, &candidate.card, cards[:s.historyRuns], diff.Policy{})
		if err != nil {
			return rates, err
		}
		countAlarm(&rates.regressed, comparison.Verdict == diff.Regressed)
		countAlarm(&rates.blocked, comparison.IsBlocking())
		countAlarm(&rates.twoTests, isRegressedByTwoTests(baseline, candidate))
		countAlarm(&rates.fisher, isRegressedByFisherPerCase(baseline, candidate))
		countAlarm(&rates.unpairedZ, isRegressedByUnpairedZ(baseline, candidate))
	}
	return rates, nil
}

// findMissedTarget describes the target that rates miss, or returns "".
func (s scenario) findMissedTarget(rates alarmRates) string {
	const maxFalseAlarmPercent, minPowerPercent = 5.000001, 88
	isUnchanged := s.change.name == noChange.name
	hasEnoughData := s.caseCount >= 100 && (s.trialCount >= 3 || s.historyRuns >= 10)
	switch {
	case isUnchanged && rates.regressed > maxFalseAlarmPercent:
		return "false alarm rate exceeds 5%"
	case isUnchanged && hasEnoughData && rates.blocked > maxFalseAlarmPercent:
		return "false block rate exceeds 5%"
	case s.change.name == uniformDrop.name && s.caseCount == 100 && s.trialCount == 5 && rates.regressed < minPowerPercent:
		return "power is below 88%"
	}
	return ""
}
