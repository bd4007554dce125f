package collector

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

func TestScorecardPublisher_UpdatesRegistryAfterOutageRestartAndExpiry(t *testing.T) {
	skipIfShort(t)
	f := newFixture(t)
	f.registryDown.Store(true)
	js := f.startCollector().connectJetStream(f.NATSURL)
	f.publishLines(js, "1", formatLine(stats.OK, 10)+formatLine(stats.OK, 20))
	testkit.WaitUntil(t, "a push has failed", func() bool {
		return !strings.Contains(f.scrapeMetrics(), "failed_scorecard_posts_total 0")
	})
	f.publishLines(js, "2", formatLine(stats.Failed, 30))
	f.waitUntilStreamDrained(js)

	f.registryDown.Store(false)
	testkit.WaitUntil(t, "the registry has a success rate of 66.7", func() bool {
		return f.lastPushed.Load() != nil && f.lastPushed.Load().Scores[0].Value == 66.7
	})
	before := f.lastPushed.Load().Scores

	f.stopCollector()
	if diff := cmp.Diff(before, must(f.startCollector().newClient().GetScorecard(t.Context())).Scores); diff != "" {
		t.Errorf("scores (-before +after the restart):\n%s", diff)
	}
	f.clockOffset.Store(int64(f.cfg.Collector.MaxAge))
	testkit.WaitUntil(t, "the attempts are older than maxAge", func() bool { return len(f.lastPushed.Load().Scores) == 0 })
}

func TestScorecardPublisher_PushesOnlyChangedScores(t *testing.T) {
	f := newFixture(t)
	store := must(openStore(f.cfg, testkit.NewLogger(t), f.now))
	defer store.Close()
	publisher := &scorecardPublisher{
		live:     &liveScorecard{window: store, maxAge: time.Hour, now: f.now},
		stream:   &eventStream{},
		registry: client.NewRegistry(f.cfg.Registry.URL),
		metrics:  newMetrics(nil, store),
		log:      testkit.NewLogger(t),
	}
	for i, step := range []struct {
		lines     string
		pushCount int64
	}{{"", 0}, {formatLine(stats.OK, 1), 1}, {"", 1}, {formatLine(stats.Skipped, 0), 1}, {formatLine(stats.OK, 1), 2}} {
		var batch warehouse.Batch
		batch.Decode([]byte(step.lines), f.now())
		must(store.Append([]*warehouse.Batch{&batch}))
		publisher.publishScorecardIfChanged(t.Context())
		if actual := f.pushCount.Load(); actual != step.pushCount {
			t.Errorf("step %d: push count = %d, expected %d", i, actual, step.pushCount)
		}
	}
}
