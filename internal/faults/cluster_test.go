package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
)

const spendPoolSuffix = "_pool"

// replicatedStreamSuffixes identifies the event stream and the routers' key-value buckets.
var replicatedStreamSuffixes = []string{eventStreamName, spendPoolSuffix, "_callers", "_catalogues", "_circuits", "_rates", "_cache"}

func TestNATSCluster_LeaderKillLosesNoData(t *testing.T) {
	setUpFaultTest(t)
	w := newDeployment(t, topology{natsNodeCount: 3}).startWorkload()
	js := w.connectJetStream()

	for round := range selectByRunLength(2, 10) {
		suffix := []string{eventStreamName, spendPoolSuffix}[round%2]
		leader := w.findLeader(w.waitForReplicas(js)[suffix])
		leader.Kill()
		killedAt := time.Now()
		w.waitForProgress()
		t.Logf("the workload recovered %.1f s after the leader of %s was killed", time.Since(killedAt).Seconds(), suffix)
		fleet.Start(leader)
	}

	w.waitForReplicas(js)
	w.stopAndAudit()
}

// waitForReplicas waits until each stream in replicatedStreamSuffixes has a leader and two current followers.
// It returns their cluster state by suffix.
func (d *deployment) waitForReplicas(js jetstream.JetStream) map[string]*jetstream.ClusterInfo {
	d.t.Helper()
	clusters := map[string]*jetstream.ClusterInfo{}
	testkit.WaitUntil(d.t, fmt.Sprint("three replicas are current for each of ", replicatedStreamSuffixes), func() bool {
		ctx, cancel := context.WithTimeout(d.t.Context(), 10*time.Second)
		defer cancel()

		clear(clusters)
		for stream := range js.ListStreams(ctx).Info() {
			if stream.Config.Replicas != 3 {
				d.t.Fatalf("stream %s has %d replicas, expected 3", stream.Config.Name, stream.Config.Replicas)
			}
			for _, suffix := range replicatedStreamSuffixes {
				if strings.HasSuffix(stream.Config.Name, suffix) && isFullyReplicated(stream.Cluster) {
					clusters[suffix] = stream.Cluster
				}
			}
		}
		time.Sleep(100 * time.Millisecond)
		return len(clusters) == len(replicatedStreamSuffixes)
	})
	return clusters
}

func isFullyReplicated(cluster *jetstream.ClusterInfo) bool {
	return cluster != nil && cluster.Leader != "" && len(cluster.Replicas) == 2 &&
		cluster.Replicas[0].Current && cluster.Replicas[1].Current
}

func (d *deployment) findLeader(cluster *jetstream.ClusterInfo) *fleet.Process {
	index := slices.IndexFunc(d.natsAddresses, func(address string) bool { return fleet.FormatNodeName(address) == cluster.Leader })
	return d.natsNodes[index]
}

func TestRegistryReplicas_PostgreSQLRestartLosesNoData(t *testing.T) {
	setUpFaultTest(t)
	postgresURL, pgCtlPath := startPostgreSQL(t)
	w := newDeployment(t, topology{postgresURL: postgresURL}).startWorkload()
	random := newSeededRand()

	for round := range selectByRunLength(2, 20) {
		sleepRandomly(random, time.Second)
		// The mode "immediate" is a crash: the next start must recover from the write-ahead log.
		mode := []string{"immediate", "fast"}[round%2]
		if output, err := exec.Command(pgCtlPath, "restart", "-m", mode).CombinedOutput(); err != nil {
			t.Fatalf("pg_ctl restart -m %s: %v: %s", mode, err, output)
		}
		w.waitForProgress()

		replica := w.registries[round%2]
		replica.Kill()
		w.waitForProgress()
		fleet.Start(replica)
	}

	w.stopAndAudit()
}

// startPostgreSQL starts a dedicated server, because restarting a shared one would break other tests.
func startPostgreSQL(t *testing.T) (url, pgCtlPath string) {
	const exitCodeNotInstalled = 127
	// cat keeps the script, and so the server, running until stdin is closed.
	script := exec.Command("../../.ci/with-postgres", "sh", "-c", `echo "$EVALLOOP_POSTGRES $EVALLOOP_PG_CTL" && cat`)
	script.Stderr = t.Output()
	stdin := must(script.StdinPipe())
	stdout := must(script.StdoutPipe())
	must(0, script.Start())

	if _, err := fmt.Fscanln(bufio.NewReader(stdout), &url, &pgCtlPath); err != nil {
		if exitErr, ok := errors.AsType[*exec.ExitError](script.Wait()); ok && exitErr.ExitCode() == exitCodeNotInstalled {
			t.Skip("PostgreSQL is not installed")
		}
		t.Fatalf("PostgreSQL did not start: reading its URL: %v", err)
	}
	t.Cleanup(func() {
		if err := errors.Join(stdin.Close(), script.Wait()); err != nil {
			t.Error(err)
		}
	})
	return url, pgCtlPath
}
