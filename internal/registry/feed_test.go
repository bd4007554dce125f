package registry

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard"
)

// startPoll starts a long poll with the current ETag of refs, and returns after the registry has registered it.
func (f *fixture) startPoll(refs string) <-chan response {
	etag := f.getPath("/feed?wait=5m&refs=" + refs).etag
	pending := make(chan response, 1)
	f.waitForPolls(0)
	go func() { pending <- f.sendRequest("GET /feed?wait=5m&refs="+refs, "", "If-None-Match", etag) }()
	f.waitForPolls(1)
	return pending
}

func TestFeed_PollReturnsOnlyWhenItsRefsChange(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(newScorecard("s", 1))
	f.pushScorecard(newScorecard("pinned", 1))
	pending := f.startPoll("s,pinned@1")
	f.pushScorecard(newScorecard("other", 1))
	f.pushScorecard(newScorecard("pinned", 2))
	f.expectStatus(200, "POST /scorecards", newScorecard("s", 1))
	f.expectStatus(201, "POST /scorecards?draft=true", newScorecard("s", 7))
	f.expectStatus(201, "POST /scorecards", newScorecard("s", 8), "X-Tenant", "acme")
	f.pushScorecard(newScorecard("s", 2))
	actual := <-pending
	f.assertEqual(actual.getField("scorecards.#.[ref,version]"), `[["s",2],["pinned@1",1]]`)
	f.assertEqual(actual.getField("scorecards.0.scorecard"), newScorecard("s", 2))
	f.assertEqual(actual.getField("missing"), "[]")
}

func TestFeed_PollReturnsWhenMissingRefIsCreated(t *testing.T) {
	f := newFixture(t)
	f.assertEqual(f.getPath("/feed?refs=s,s@2,s,s@production").body,
		`{"scorecards":[],"missing":["s","s@2","s@production"]}`)
	for number, ref := range []string{"s", "s@2"} {
		pending := f.startPoll(ref + ",absent")
		f.pushScorecard(newScorecard("s", number))
		f.assertEqual((<-pending).getField("[scorecards.#.ref,missing]"), `[["`+ref+`"],["absent"]]`)
	}
}

func TestFeed_ETagStaysValidAcrossRestart(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(newScorecard("s", 1))
	feed, err := f.client.PollFeed(t.Context(), []string{"s"}, "", time.Minute)
	requireNoError(t, err)
	pending := f.startPoll("s")
	f.restartService()
	f.assertEqual(fmt.Sprint((<-pending).status), "304")
	changed, err := f.client.PollFeed(t.Context(), []string{"s"}, feed.ETag, time.Millisecond)
	if changed != nil || err != nil {
		t.Errorf("PollFeed = %+v, %v; expected no change", changed, err)
	}
	if count := f.components.cache.CountWatchedRefs(); count != 0 {
		t.Errorf("%d refs are still watched, expected 0", count)
	}
}

// A lost wake-up or a stale cache entry would leave a poll blocked before the last version.
func TestFeed_VersionsAreMonotonicUnderConcurrentWrites(t *testing.T) {
	skipInShortMode(t)
	f := newFixture(t)
	const (
		writerCount     = 3
		pushesPerWriter = 30
	)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			var actual response
			for lastVersion := int64(0); lastVersion < writerCount*pushesPerWriter; {
				actual = f.expectStatus(200, "GET /feed?refs=s&wait=1m", "", "If-None-Match", actual.etag)
				if actual.status != 200 {
					return
				}
				version := gjson.Get(actual.body, "scorecards.0.version").Int()
				if version <= lastVersion && lastVersion > 0 {
					t.Errorf("feed returned version %d after version %d", version, lastVersion)
				}
				lastVersion = version
			}
		})
	}
	for writer := range writerCount {
		group.Go(func() {
			for i := range pushesPerWriter {
				written := gjson.Get(f.pushScorecard(newScorecard("s", writer*pushesPerWriter+i)).body, "version").Int()
				if read := gjson.Get(f.getPath("/scorecards/s/record").body, "version").Int(); read < written {
					t.Errorf("read version %d after writing %d", read, written)
				}
			}
		})
	}
	group.Wait()
}

func TestRefs_DownsampledReturns410AndUnknownReturns404(t *testing.T) {
	f := newFixture(t)
	const live = scorecard.LiveSource
	id := f.pushScorecard(newScorecard(live, 1)).getField("scorecardId")
	draft := f.expectStatus(201, "POST /scorecards?draft=true", newScorecard(live, 1)).getField("scorecardId")
	f.pushScorecard(newScorecard(live, 2))
	f.pushScorecard(newScorecard("s", 1))
	f.pushScorecard(newScorecard("s", 2))
	pending := f.startPoll(id + "," + live + "@1")

	f.elapsed.Store(int64(61 * time.Minute))
	f.components.listJobs()[0].Run(t.Context())
	f.assertContains((<-pending).getField("missing"), id)
	f.assertContains(f.getPath("/metrics").body, "evalloop_registry_versions_thinned_total 1\n")
	for range 2 {
		for _, path := range []string{id, id + "/record", live + "@1", "diff?candidate=s&baseline=" + id} {
			f.assertContains(f.expectStatus(410, "GET /scorecards/"+path, "").body, "downsampled")
		}
		for _, ref := range []string{live, live + "@2", draft, "s@1"} {
			f.getPath("/scorecards/" + ref)
		}
		f.expectStatus(404, "GET /scorecards/"+live+"@3", "")
		f.expectStatus(404, "GET /scorecards/sc_"+strings.Repeat("0", len(id)-3), "")
		f.expectStatus(404, "GET /scorecards/"+id, "", "X-Tenant", "acme")
		f.restartService()
	}
	f.assertEqual(f.pushScorecard(newScorecard(live, 3)).getField("version"), "3")
}
