package faults

import (
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

func TestRandomKills_CauseNoLossOrDuplication(t *testing.T) {
	setUpFaultTest(t)
	for name, engines := range map[string]topology{"embedded NATS": {}, "external NATS": {natsNodeCount: 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newDeployment(t, engines).startWorkload()
			killRandomProcesses(w.listBackends(), selectByRunLength(9, 100))
			w.stopAndAudit()
		})
	}
}

// killRandomProcesses kills each of processes once per round, in random order, until it has made killCount kills.
func killRandomProcesses(processes []*fleet.Process, killCount int) {
	random := newSeededRand()
	for killIndex := range killCount {
		if killIndex%len(processes) == 0 {
			random.Shuffle(len(processes), func(i, j int) { processes[i], processes[j] = processes[j], processes[i] })
		}

		process := processes[killIndex%len(processes)]
		process.Launch()
		sleepRandomly(random, 700*time.Millisecond)
		process.Kill()
		sleepRandomly(random, 300*time.Millisecond)

		// One time in three nothing is restarted, so the next kill may overlap this outage or interrupt a recovery.
		if random.IntN(3) > 0 {
			fleet.Start(processes...)
		}
	}
}
