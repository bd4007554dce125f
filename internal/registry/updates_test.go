package registry

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/periodic"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestUpdates_EachNewVersionAndLabelMoveIsPublished(t *testing.T) {
	server, err := bus.StartServer(bus.ServerOptions{
		Listen:   "127.0.0.1:0",
		StoreDir: t.TempDir(),
		Log:      testkit.NewLogger(t),
	})
	requireNoError(t, err)
	t.Cleanup(server.Close)
	connection, err := server.Connect("test", testkit.NewLogger(t))
	requireNoError(t, err)
	t.Cleanup(connection.Close)
	subscription, err := connection.SubscribeSync(client.UpdatesSubject)
	requireNoError(t, err)
	requireNoError(t, connection.Flush())

	f := newFixtureWithConfig(t, newConfig(t.TempDir(), server.URL))
	first := f.pushScorecard(newScorecard("s", 1))
	f.expectStatus(200, "POST /scorecards", newScorecard("s", 1))
	f.expectStatus(201, "POST /scorecards?draft=true", newScorecard("s", 2))
	second := f.expectStatus(201, "POST /candidates", buildCandidates("a"), "X-Tenant", "acme")
	f.expectStatus(200, putProduction, buildPromoteRequest(1))
	f.expectStatus(200, putProduction, buildPromoteRequest(1))
	third := f.pushScorecard(newScorecard("s", 3))
	requireNoError(t, f.Close())

	buildInfo := func(pushed response, source string, version int) client.DocumentInfo {
		return client.DocumentInfo{
			ScorecardID:  pushed.getField("scorecardId"),
			CandidatesID: pushed.getField("candidatesId"),
			Source:       source,
			Version:      version,
			Digest:       pushed.getField("digest"),
		}
	}
	for _, expected := range []client.Update{
		{Tenant: "default", DocumentInfo: buildInfo(first, "s", 1)},
		{Tenant: "acme", DocumentInfo: buildInfo(second, "router", 1)},
		{Tenant: "default", Label: "production", DocumentInfo: buildInfo(first, "s", 1)},
		{Tenant: "default", DocumentInfo: buildInfo(third, "s", 2)},
	} {
		message, err := subscription.NextMsg(time.Minute)
		requireNoError(t, err)
		var actual client.Update
		requireNoError(t, json.Unmarshal(message.Data, &actual))
		f.assertEqual(cmp.Diff(expected, actual), "")
	}
}

// stalledConnection blocks every Publish until unblocked is closed.
type stalledConnection struct {
	publishing periodic.Trigger
	unblocked  chan struct{}
}

func (c stalledConnection) Publish(string, []byte) error {
	c.publishing.Fire()
	<-c.unblocked
	return nil
}

func (stalledConnection) Close() {}

func TestUpdates_StalledConnectionDoesNotBlockWrites(t *testing.T) {
	f := newFixture(t)
	connection := stalledConnection{publishing: periodic.NewTrigger(), unblocked: make(chan struct{})}
	defer close(connection.unblocked)
	f.components.updates.Close()
	f.components.updates = documents.StartUpdatePublisher(connection, f.components.metrics.droppedUpdates.Inc)

	// The first update blocks the publisher. The others leave one free slot in its queue.
	f.components.updates.EnqueueUpdate(client.Update{})
	<-connection.publishing
	for range documents.UpdateQueueSize - 1 {
		f.components.updates.EnqueueUpdate(client.Update{})
	}

	f.pushValues(0, 1, 2)
	f.assertContains(f.getPath("/metrics").body, "evalloop_registry_announcements_dropped_total 2\n")
}
