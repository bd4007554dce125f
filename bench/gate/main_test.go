package main

import "testing"

func TestGate_MeetsFalseAlarmAndPowerTargetsOn100Cases(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates 3,000 suites")
	}
	for _, s := range []scenario{
		{typicalProfile, 100, 5, 0, noChange},
		{typicalProfile, 100, 1, 10, noChange},
		{typicalProfile, 100, 5, 0, uniformDrop},
	} {
		rates, err := s.runSimulation(1, 1000)
		if target := s.findMissedTarget(rates); err != nil || target != "" {
			t.Errorf("scenario %s missed target %q: rates = %+v, error = %v", s, target, rates, err)
		}
	}
}
