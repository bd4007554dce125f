package registry

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/scorecard"
)

const oneCase = `"cases":[{"model":"a","task":"t","id":"c1","trial":1,"verdict":"pass"}]`

func TestRefs_EveryFormResolvesToItsVersion(t *testing.T) {
	f := newFixture(t)
	f.expectStatus(404, "GET /scorecards/s@2", "")
	first := f.pushScorecard(newScorecard("s", 1))
	f.assertEqual(f.getPath("/scorecards/s").body, newScorecard("s", 1))
	f.assertEqual(f.pushScorecard(newScorecard("s", 2)).getField("version"), "2")
	for range 2 {
		for ref, number := range map[string]int{first.getField("scorecardId"): 1, "s@1": 1, "s@2": 2, "s": 2} {
			f.assertEqual(f.getPath("/scorecards/"+ref).body, newScorecard("s", number))
		}
		f.restartService()
	}
	for _, ref := range []string{"other", "s@3", "sc_91f2ab"} {
		f.assertContains(f.expectStatus(404, "GET /scorecards/"+ref, "").getField("error.message"), ref)
	}
	f.assertContains(f.expectStatus(404, "GET /scorecards/s@production", "").getField("error.message"),
		`no label "production"`)
	f.expectStatus(404, "GET /candidates/"+first.getField("scorecardId"), "")
	f.assertEqual(f.pushScorecard(newScorecard("s", 1)).getField("version"), "3")
}

func TestPush_DuplicateOfNewestVersionIsDeduplicated(t *testing.T) {
	f := newFixture(t)
	first := f.pushScorecard(addMembers(newScorecard("s", 1), `"note":{"a":[{"x":12345678901234567890,"y":"é"}],"b":2}`))
	duplicate := f.expectStatus(200, "POST /scorecards",
		"\ufeff{\r\n"+`"note": {"b": 2, "a": [ {"y": "\u00e9", "x": 12345678901234567890} ]},
		"scores": [{"n": 100, "value": 1.0, "model": "a", "task": "t", "metric": "m",
			"higherIsBetter": true, "measuredAt": "2026-10-30"}],
		"generatedAt": "2026-10-30", "source": "s", "schema": "model-scorecard/1"}`)
	f.assertEqual(duplicate.body, first.body)
	f.assertContains(f.getPath("/scorecards/s").body, "12345678901234567890")
}

func TestPush_DateOnlyChangeIsDeduplicatedForLiveScorecardAndCandidates(t *testing.T) {
	f := newFixture(t)
	for _, test := range []struct {
		request, document string
		status            int
	}{
		{"POST /scorecards", newScorecard("s", 1), 201},
		{"POST /scorecards", newScorecard(scorecard.LiveSource, 1), 200},
		{"POST /candidates", buildCandidates("a"), 200},
	} {
		f.expectStatus(201, test.request, test.document)
		f.expectStatus(test.status, test.request,
			strings.Replace(test.document, "2026-10-30", "2026-10-31T08:00:00Z", 1))
	}
	remeasured := strings.ReplaceAll(newScorecard(scorecard.LiveSource, 1), "2026-10-30", "2026-10-31")
	f.assertEqual(f.pushScorecard(remeasured).getField("version"), "2")
}

func TestGetScorecard_IncludesCasesOnlyWhenRequested(t *testing.T) {
	f := newFixture(t)
	document := addMembers(newScorecard("s", 1), oneCase)
	digest := f.pushScorecard(document).getField("digest")
	withoutCases := f.getPath("/scorecards/s")
	withCases := f.getPath("/scorecards/s?cases=true")
	f.assertEqual(withoutCases.body, newScorecard("s", 1))
	f.assertEqual(f.getPath("/feed?refs=s").getField("scorecards.0.scorecard"), withoutCases.body)
	f.assertEqual(withCases.body, document)
	f.assertEqual(digest, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(withCases.body))))

	f.expectStatus(304, "GET /scorecards/s", "", "If-None-Match", `"other", W/`+withoutCases.etag)
	f.expectStatus(304, "GET /scorecards/s?cases=true", "", "If-None-Match", withCases.etag)
	f.expectStatus(200, "GET /scorecards/s?cases=true", "", "If-None-Match", withoutCases.etag)
	f.pushScorecard(strings.Replace(document, `"pass"`, `"fail"`, 1))
	f.expectStatus(200, "GET /scorecards/s", "", "If-None-Match", withoutCases.etag)

	card, err := f.client.GetScorecard(t.Context(), "s", true)
	requireNoError(t, err)
	f.assertEqual(string(card.Cases[0].Verdict), "fail")
	record, err := f.client.GetRecord(t.Context(), "s@1")
	requireNoError(t, err)
	f.assertEqual(fmt.Sprintln(record.Status, record.Version, record.Digest,
		record.Scores, record.Cases, record.GeneratedAt, record.CreatedAt),
		fmt.Sprintln("succeeded", 1, digest, 1, 1, "2026-10-30", epoch))
}

func TestPush_DraftDoesNotChangeSource(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(newScorecard("s", 1))
	feed := f.getPath("/feed?refs=s")
	draft := f.expectStatus(201, "POST /scorecards?draft=true&merge=true", buildScorecard("s", buildScore("b", "t", 2)))
	f.assertEqual(draft.getField("version"), "")
	f.assertEqual(f.getPath("/scorecards/"+draft.getField("scorecardId")).getField("scores.#.model"), `["a","b"]`)
	f.expectStatus(304, "GET /feed?refs=s", "", "If-None-Match", feed.etag)
	f.assertEqual(f.pushScorecard(newScorecard("s", 2)).getField("version"), "2")

	f.expectStatus(201, "POST /scorecards?draft=true", newScorecard("only-drafts", 1))
	f.expectStatus(404, "GET /scorecards/only-drafts", "")
}

func TestMerge_ConcurrentMergesPreserveAllScores(t *testing.T) {
	skipInShortMode(t)
	f := newFixture(t)
	const writerCount = 20
	var writers sync.WaitGroup
	for writer := range writerCount {
		model := fmt.Sprint("model-", writer)
		document := addMembers(buildScorecard("s", buildScore(model, "t", 1)),
			strings.Replace(oneCase, `"a"`, `"`+model+`"`, 1))
		writers.Go(func() { f.expectStatus(201, "POST /scorecards?merge=true", document) })
	}
	writers.Wait()
	for version := 1; version <= writerCount; version++ {
		f.assertEqual(f.getPath(fmt.Sprintf("/scorecards/s@%d/record", version)).getField("[scores,cases]"),
			fmt.Sprintf("[%d,%[1]d]", version))
	}
	f.expectStatus(200, "POST /scorecards?merge=true", buildScorecard("s", buildScore("model-3", "t", 1)))
	rejection := f.expectStatus(400, "POST /scorecards?merge=true",
		strings.Replace(newScorecard("s", 1), "true", "false", 1))
	f.assertEqual(rejection.getField("error.problems.0.path"), "scores[0].higherIsBetter")
}

func TestMerge_UsesPrecedingVersionAsBase(t *testing.T) {
	skipInShortMode(t)
	f := newFixture(t)
	f.pushScorecard(newScorecard("s", -1))
	merged := make([]response, 20)
	var writers sync.WaitGroup
	for i := range merged {
		writers.Go(func() { f.pushScorecard(newScorecard("s", i)) })
		writers.Go(func() {
			merged[i] = f.expectStatus(201, "POST /scorecards?merge=true",
				buildScorecard("s", buildScore("b", "t", float64(i))))
		})
	}
	writers.Wait()
	for _, merge := range merged {
		record, err := f.client.GetRecord(t.Context(), merge.getField("scorecardId"))
		requireNoError(t, err)
		f.assertEqual(f.getPath("/scorecards/"+record.ID()).getField("scores.0"),
			f.getPath(fmt.Sprint("/scorecards/s@", record.Version-1)).getField("scores.0"))
	}
}

func TestTenants_HeaderSelectsIsolatedNamespace(t *testing.T) {
	f := newFixture(t)
	f.pushScorecard(newScorecard("s", 1))
	acmePush := f.expectStatus(201, "POST /scorecards", newScorecard("s", 2), "X-Everdict-Tenant", "acme")
	f.assertEqual(acmePush.getField("version"), "1")
	f.assertEqual(f.expectStatus(200, "GET /scorecards/"+acmePush.getField("scorecardId"), "", "X-Tenant", "acme").body,
		newScorecard("s", 2))
	f.expectStatus(404, "GET /scorecards/"+acmePush.getField("scorecardId"), "")
	f.assertEqual(f.expectStatus(200, "GET /scorecards/s", "", "X-Tenant", "default").body, newScorecard("s", 1))
	f.assertEqual(f.expectStatus(200, "GET /scorecards", "", "X-Tenant", "third").getField("items"), "[]")
	f.assertEqual(f.expectStatus(200, "GET /feed?refs=s", "", "X-Tenant", "third").getField("missing"), `["s"]`)
	f.expectStatus(400, "GET /scorecards", "", "X-Tenant", "a", "X-Everdict-Tenant", "b")
	f.expectStatus(400, "GET /scorecards", "", "X-Tenant", "")
	f.expectStatus(400, "GET /scorecards", "", "X-Tenant", strings.Repeat("a", access.MaxNameBytes+1))
}

func TestPush_SourceNameIsRejectedOrResolvable(t *testing.T) {
	skipInShortMode(t)
	f := newFixture(t)
	fragments := rapid.SampledFrom([]string{
		"a", "diff", "record", "sc_", "91f2ab", "@", ",", "/", ".", "+",
		" ", "%", "%2F", "?", "#", "&", ";", ":", "é", `"`, "3",
	})
	rapid.Check(t, func(rt *rapid.T) {
		source := strings.Join(rapid.SliceOfN(fragments, 1, 3).Draw(rt, "fragments"), "")
		pushed := f.sendRequest("POST /scorecards", newScorecard(source, 1))
		if pushed.getField("error.problems.0.path") == "source" {
			return
		}
		source = strings.TrimSpace(source)
		for _, ref := range []string{source, source + "@1"} {
			card, readErr := f.client.GetScorecard(t.Context(), ref, false)
			record, recordErr := f.client.GetRecord(t.Context(), ref)
			feed, feedErr := f.client.PollFeed(t.Context(), []string{ref}, "", 0)
			if err := errors.Join(readErr, recordErr, feedErr); err != nil {
				rt.Fatalf("%q: %v", ref, err)
			}
			if card.Source != source || record.ID() != pushed.getField("scorecardId") ||
				len(feed.Scorecards) != 1 || feed.Scorecards[0].DocumentInfo != record.DocumentInfo {
				rt.Fatalf("ref %q resolves to record %+v and feed %+v, expected %s", ref, record, feed, pushed.body)
			}
		}
	})
	for _, source := range []string{"chrf++", "team/suite", "diffs", "sc_nightly", "My eval"} {
		f.pushScorecard(newScorecard(source, 2))
		_, err := f.client.GetScorecard(t.Context(), source, false)
		requireNoError(t, err)
	}
}

func TestAPI_InvalidInputReturnsFieldErrorWithoutWriting(t *testing.T) {
	skipInShortMode(t)
	f := newFixture(t)
	valid := newScorecard("s", 1)
	tooManyRefs := "r"
	for i := range documents.MaxRefs {
		tooManyRefs += fmt.Sprint(",r", i)
	}
	for _, test := range []struct{ request, body, expected string }{
		{"POST /scorecards", "", "empty"},
		{"POST /scorecards", valid[:40], "line 1"},
		{"POST /scorecards", strings.Replace(valid, "100", "-1", 1), "scores[0].n"},
		{"POST /scorecards", buildCandidates("a"), "model-scorecard/1"},
		{"POST /candidates", valid, "model-candidates/1"},
		{"POST /scorecards", newScorecard("a@b", 1), `source: must not contain "@"`},
		{"POST /scorecards", newScorecard("diff", 1), "is reserved"},
		{"POST /scorecards", newScorecard("sc_91f2ab", 1), "format of a document id"},
		{"POST /scorecards", newScorecard(strings.Repeat("s", 257), 1), "source: is 257 bytes long"},
		{"POST /scorecards?drafts=true",
			valid, "drafts: is not a query parameter of this route; allowed parameters: draft, merge"},
		{"POST /scorecards?draft", valid, "draft: must be true or false"},
		{"POST /scorecards?draft=false&draft=true", valid, "draft: must not be repeated"},
		{"POST /scorecards?draft=true;merge=true", valid, "query string"},
		{"GET /scorecards/s@0", "", "versions start at 1"},
		{"GET /scorecards/s@", "", "not a ref"},
		{"GET /scorecards?limit=1001", "", "limit: must be an integer from 1 to 1000"},
		{"GET /scorecards?cursor=x", "", "cursor"},
		{"GET /scorecards?drafts=true&newest=true", "", "newest"},
		{"GET /scorecards/diff?baseline=s", "", "candidate: is missing"},
		{"GET /candidates/router/missing?minN=-1", "", "minN"},
		{"GET /feed", "", "refs: is missing"},
		{"GET /feed?refs=" + tooManyRefs, "", "limit of 100 refs"},
		{"GET /feed?refs=s&wait=30", "", "wait: must be a duration"},
		{"GET /feed?refs=s&wait=6m", "", "at most 5m"},
		{"POST /order", `[]`, "must be an object"},
		{"POST /order", `{"list":{}}`, `unknown field "list"`},
		{"POST /order", `{"lists":["a"]}`, "lists: must be an object"},
		{"POST /order", `{"lists":{"free":["a",3]}}`, "lists.free[1]: must be a string"},
		{"POST /order", `{"lists":{"free":[{}]}}`, "lists.free[0]: has no id"},
		{"POST /order", `{"lists":{"free":["a"]},"query":{"task":"t"}}`, "query.metric: is missing"},
		{"POST /order", `{"lists":{"free":["a"]},"query":{"minN":"3"}}`, "query.minN: must be a whole number"},
		{"POST /order", `{"lists":{"free":[` + strings.Repeat(`"a",`, 10_000) + `"a"]}}`, "limit of 10000 models"},
	} {
		f.assertContains(f.expectStatus(400, test.request, test.body).getField("error.message"), test.expected)
	}
	f.expectStatus(413, "POST /scorecards",
		addMembers(valid, `"note":"`+strings.Repeat("x", documents.MaxBodyBytes)+`"`))
	for _, list := range []string{"/scorecards", "/scorecards?drafts=true", "/candidates"} {
		f.assertEqual(f.getPath(list).getField("items"), "[]")
	}
	_, err := f.client.GetCandidates(t.Context(), "router")
	if rejection, found := errors.AsType[*client.Error](err); !found || rejection.Status != http.StatusNotFound {
		t.Errorf("GetCandidates error: %v, expected a *client.Error with status 404", err)
	}
}

func TestListDocuments_PaginationReturnsEachRecordOnce(t *testing.T) {
	f := newFixture(t)
	for number := range 3 {
		f.pushScorecard(newScorecard("b", number))
		f.pushScorecard(newScorecard("a", number))
		f.expectStatus(201, "POST /scorecards?draft=true", newScorecard(string(rune('a'+number%2)), number))
	}
	f.pushScorecard(newScorecard("c", 1))
	for options, expected := range map[client.ListOptions]string{
		{}:                          "c1 a3 b3 a2 b2 a1 b1",
		{Source: "b"}:               "b3 b2 b1",
		{Drafts: true}:              "a0 b0 a0",
		{Drafts: true, Source: "a"}: "a0 a0",
		{Newest: true}:              "a3 b3 c1",
		{Newest: true, Source: "b"}: "b3",
	} {
		var actual []string
		for options.Limit = 2; len(actual) == 0 || options.Cursor != ""; {
			page, err := f.client.ListScorecards(t.Context(), options)
			if err != nil || len(page.Items) == 0 {
				t.Fatalf("ListScorecards(%+v) = %v, %v; expected a non-empty page", options, page, err)
			}
			for _, record := range page.Items {
				actual = append(actual, fmt.Sprint(record.Source, record.Version))
			}
			options.Cursor = page.Next
		}
		f.assertEqual(strings.Join(actual, " "), expected)
	}
	f.expectStatus(201, "POST /candidates", buildCandidates("a", "b"))
	page, err := f.client.ListCandidates(t.Context(), client.ListOptions{})
	if err != nil || len(page.Items) != 1 || page.Items[0].Models != 2 || page.Items[0].CandidatesID == "" {
		t.Errorf("ListCandidates = %+v, %v; expected one record with 2 models", page, err)
	}
}
