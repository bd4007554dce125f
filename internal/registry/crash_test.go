package registry

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/registry/pgtest"
)

// The environment variables that configure the child process.
const (
	childDataDirVariable  = "REGISTRY_TEST_CHILD_DATA"
	childNATSVariable     = "REGISTRY_TEST_CHILD_NATS"
	childAgentVariable    = "REGISTRY_TEST_AGENT"
	childDatabaseVariable = "REGISTRY_TEST_DATABASE"
)

// serveRegistryUntilKilled is the main function of the child process. It exits by itself only if its parent has exited.
func serveRegistryUntilKilled(dataDir string) {
	cfg := newConfig(dataDir, os.Getenv(childNATSVariable))
	cfg = addAgentConfig(cfg, os.Getenv(childAgentVariable), "http://127.0.0.1:0")
	cfg.Registry.Database = os.Getenv(childDatabaseVariable)
	cfg.Registry.RunLease = 5 * time.Second
	service, err := Start(cfg, slog.New(slog.DiscardHandler), func() time.Time { return epoch })
	if err != nil {
		panic(err)
	}
	fmt.Println(service.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

// startChild starts a registry in a child process. The fixture supports only requests.
func startChild(t *testing.T, dataDir, natsURL string, environment ...string) (*fixture, *exec.Cmd) {
	skipInShortMode(t)
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append([]string{childDataDirVariable + "=" + dataDir, childNATSVariable + "=" + natsURL},
		environment...)
	child.Stderr = t.Output()
	_, err := child.StdinPipe()
	requireNoError(t, err)
	output, err := child.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, child.Start())

	address, err := bufio.NewReader(output).ReadString('\n')
	requireNoError(t, err)
	return &fixture{Service: &Service{URL: strings.TrimSpace(address)}, t: t}, child
}

func TestPush_AcknowledgedVersionsAreDurableAfterSIGKILL(t *testing.T) {
	dataDir := t.TempDir()
	natsURL := startUnreachableNATS(t)
	var mu sync.Mutex
	acknowledged := map[string]string{}
	for round := 1; round <= 4; round++ {
		remote, child := startChild(t, dataDir, natsURL)
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := 0; ; i++ {
					document := addMembers(newScorecard("s", i*100+round*10+writer), oneCase)
					actual := remote.sendRequest("POST /scorecards", document)
					if actual.status != 201 {
						return
					}
					mu.Lock()
					acknowledged[actual.getField("scorecardId")] = document
					acknowledged["s@"+actual.getField("version")] = document
					// The other writers still have requests in flight.
					if len(acknowledged) >= round*50 {
						_ = child.Process.Kill() // Another writer may have killed it already.
					}
					mu.Unlock()
				}
			})
		}
		writers.Wait()
		_ = child.Process.Kill() // It is still alive if the writers failed for another reason.
		if err := child.Wait(); err == nil || len(acknowledged) < round*50 {
			t.Fatalf("child exited with %v after %d refs; expected a kill after %d", err, len(acknowledged), round*50)
		}
	}
	f := newFixtureWithConfig(t, newConfig(dataDir, natsURL))
	for ref, document := range acknowledged {
		f.assertEqual(f.getPath("/scorecards/"+ref+"?cases=true").body, document)
	}
	// Versions that were committed but never acknowledged must be complete too.
	for version := gjson.Get(f.getPath("/scorecards/s/record").body, "version").Int(); version > 0; version-- {
		f.assertContains(f.getPath(fmt.Sprintf("/scorecards/s@%d?cases=true", version)).body, oneCase)
	}
}

// On PostgreSQL the second registry is a replica that runs throughout, and must not acquire the run until the first
// registry is killed.
func TestRun_FinishedTrialsAreDurableAfterSIGKILL(t *testing.T) {
	pgtest.ForEachDatabase(t, func(t *testing.T, database string) {
		const (
			caseCount     = 300
			finishedCount = 120
			concurrency   = 4
		)
		agent := startAgent(t)
		dataDir := t.TempDir()
		natsURL := startUnreachableNATS(t)
		agent.blockCallsFrom(finishedCount + 1)
		first, child := startChild(t, dataDir, natsURL,
			childAgentVariable+"="+agent.url, childDatabaseVariable+"="+database)
		const format = `{"source":"s","concurrency":%d,"harness":%s,"dataset":%s}`
		run := first.expectStatus(202, "POST /scorecards",
			fmt.Sprintf(format, concurrency, agentHarness, buildDataset(caseCount)))
		agent.waitForCalls(t, finishedCount+concurrency)
		cfg := addAgentConfig(newConfig(dataDir, natsURL), agent.url, "http://127.0.0.1:0")
		cfg.Registry.Database = database
		var second *fixture
		if database != "" {
			second = newFixtureWithConfig(t, cfg)
		}
		first.waitForField(getRecordPath(run), "progress.done", fmt.Sprint(finishedCount))
		requireNoError(t, child.Process.Kill())
		_ = child.Wait() // The error only reports the kill.
		agent.unblockCalls()
		if second == nil {
			second = newFixtureWithConfig(t, cfg)
		}
		second.assertEqual(second.waitForRun(run).getField("[status,version,progress.resumed,progress.passed]"),
			fmt.Sprintf(`["succeeded",1,%d,%d]`, finishedCount, caseCount))
		second.assertEqual(fmt.Sprint(agent.countCalls()), fmt.Sprint(caseCount+concurrency))
	})
}
