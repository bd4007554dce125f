package registry

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
)

// goldenPath holds the rows that the first release wrote for populateDatabase. Do not regenerate it:
// a difference means that existing databases, digests or webhook receivers are no longer compatible.
const goldenPath = "testdata/stored_rows.golden"

// goldenQueries select a key and a stored value from each row.
var goldenQueries = []struct {
	table, query string
	isCompressed bool
}{
	{"documents", `SELECT id, kind || ' ' || source || '@' || version || ' ' || digest || ' ' || fingerprint || ' ' ||
		generated_at || ' ' || created_at || ' ' || row_count || ' ' || case_count || ' ' || cited FROM documents
		WHERE id NOT IN (SELECT id FROM runs) ORDER BY seq`, false},
	{"parts", `SELECT d.id || ' ' || p.part, p.content FROM parts p JOIN documents d ON d.seq = p.document
		WHERE d.id NOT IN (SELECT id FROM runs) ORDER BY d.seq, p.part`, true},
	{"definitions", `SELECT kind || ' ' || id || ' ' || version || ' ' || digest || ' ' || author, content
		FROM definitions ORDER BY seq`, true},
	{"decisions", `SELECT id || ' ' || verdict, summary FROM decisions ORDER BY seq`, false},
	{"moves", `SELECT source || '@' || label, from_version || ' ' || how || ' ' || reason || ' ' || decision || ' ' ||
		moved_at FROM moves ORDER BY seq`, false},
	{"runs", `SELECT id || ' ' || source || ' ' || draft || ' ' || schedule || ' ' || status || ' ' || root || ' ' ||
		finished_at, state FROM runs ORDER BY seq`, false},
	{"jobs", `SELECT r.id, j.content FROM jobs j JOIN runs r ON r.seq = j.run ORDER BY r.seq`, true},
	{"trials", `SELECT r.id || ' ' || t.case_id || ' ' || t.number || ' ' || t.verdict, t.content
		FROM trials t JOIN runs r ON r.seq = t.run ORDER BY r.seq, t.case_id, t.number`, false},
	{"revisions", `SELECT v.run || ' ' || v.revision, v.scorecard || ' ' || v.scores_digest
		FROM revisions v JOIN runs r ON r.id = v.scorecard ORDER BY r.seq`, false},
	{"items", `SELECT kind || ' ' || id || ' ' || source || ' ' || due, content FROM items ORDER BY kind, id`, false},
}

var (
	randomIDPattern = regexp.MustCompile(`\b(sc|cd|dc|wh)_[0-9a-f]{20}\b`)
	messagePattern  = regexp.MustCompile(`"(reason|error|text)":"[^" ]+ (\\.|[^"\\])*"`)
	durationPattern = regexp.MustCompile(`,"ms":\d+`)
	// The last segment of a trial's request digest hashes the target's URL, whose port is random.
	targetDigestPattern = regexp.MustCompile(`("asked":"\w+/\w+/)\w+`)
)

// normalizeDump numbers random ids in order of appearance, and masks messages and values that vary between runs.
func normalizeDump(dump string) string {
	numbers := map[string]int{}
	dump = randomIDPattern.ReplaceAllStringFunc(dump, func(id string) string {
		if numbers[id] == 0 {
			numbers[id] = len(numbers) + 1
		}
		return fmt.Sprint(id[:3], numbers[id])
	})
	dump = messagePattern.ReplaceAllString(dump, `"$1":"MESSAGE"`)
	dump = targetDigestPattern.ReplaceAllString(dump, "${1}TARGET")
	return durationPattern.ReplaceAllString(dump, "")
}

func (f *fixture) dumpTables() string {
	var dump strings.Builder
	for _, golden := range goldenQueries {
		lines, err := store.QueryAll(f.t.Context(), f.components.db.Reader, func(scan store.ScanFunc) (string, error) {
			var key string
			var value []byte
			err := scan(&key, &value)
			if err == nil && golden.isCompressed {
				value, err = store.Compressed(value).Decompress()
			}
			return fmt.Sprintf("%s %s\n\t%s\n", golden.table, key, value), err
		}, golden.query)
		requireNoError(f.t, err)
		dump.WriteString(strings.Join(lines, ""))
	}
	return dump.String()
}

// populateDatabase stores at least one value of every kind.
func (f *fixture) populateDatabase(webhook *fakeAgent) {
	const unknownFields = `"zeta":{"b":1.50,"a":["\u00e9<&>\u2028",12345678901234567890]},"alpha":[1e2, "x"]`
	f.pushScorecard(addMembers(buildScorecard("extra", addMembers(buildScore("a", "t", 1), unknownFields)),
		unknownFields+","+oneCase))
	f.pushScorecard(newScorecard(scorecard.LiveSource, 1))
	f.expectStatus(201, "POST /candidates", addMembers(buildCandidates("paid/model"), unknownFields))

	f.expectStatus(201, "PUT /datasets/d/1", capitalsDataset)
	f.expectStatus(201, "PUT /harnesses/h/1", agentHarness)
	f.expectStatus(201, "PUT /judges/j/1", `{"value":"<a>", "type":"contains"}`)

	f.pushScorecard(buildVerdicts("PP"))
	f.expectStatus(200, putProduction, `{"version":1,"reason":"initial"}`)
	f.expectStatus(201, "PUT /claims/holding", `{"scorecard":"s","cases":["a"]}`)
	f.expectStatus(201, "PUT /claims/regressed",
		`{"scorecard":"s","cases":["b"],"title":"<fix>","issue":"https://example.com/7","webhooks":["team"]}`)
	webhook.setStatus(503)
	f.pushScorecard(buildVerdicts("PF"))
	f.waitForField("/claims/holding", "checkedVersion", "2")
	f.waitForField("/claims/regressed", "regressions.0.deliveries.0.attempts", "1")
	webhook.setStatus(200)
	f.expectStatus(200, putProduction, `{"version":2,"override":"accepted"}`)
	f.expectStatus(201, "PUT /releases/r", `{"title":"<1.0>","gates":[`+buildGateRequest("s@1", "s")+`]}`)
	f.expectStatus(200, "POST /releases/r/override", `{"reason":"accepted"}`)
	f.expectStatus(201, "PUT /views/v", `{"title":"<week>","filter":{"since":"168h","model":"a"},"groupBy":["source"]}`)

	f.executeRun("POST /scorecards/ingest", buildIngestRequest("<Paris>"))
	f.expectStatus(201, "PUT /schedules/nightly", `{"cron":"0 9 * * *","timeZone":"Africa/Lagos","merge":true,
		"promote":{"label":"production","policy":{"floors":{"pass_rate":0.1}}},
		"run":{"source":"geo","dataset":{"id":"d"},"harness":{"id":"h"},"judges":["exact",{"id":"j"}],"maxUsd":2}}`)
	f.executeRun("POST /schedules/nightly/fire", "")
	f.executeRun("POST /scorecards/geo/rescore", `{"judges":["contains"]}`)

	// The remaining runs stay queued, so that their state is deterministic.
	f.cfg.Registry.MaxRuns = 0
	f.restartService()
	f.expectStatus(202, "POST /scorecards/ingest/pull", `{"source":"traces","dataset":{"id":"d"},"since":"24h"}`)
	f.expectStatus(201, "PUT /schedules/sweep", `{"cron":"@daily","candidates":{"from":["router"],"roles":["paid"]},
		"measure":{"source":"swept","language":"yo","dataset":{"id":"d"},"harness":{"type":"model"}}}`)
	first := f.expectStatus(202, "POST /schedules/sweep/fire", "")
	f.expectStatus(200, "POST "+getRunPath(first)+"/cancel", "")
	f.expectStatus(202, "POST /schedules/sweep/fire", "")
}

func TestStorage_RowsAndWebhookPayloadMatchGoldenFile(t *testing.T) {
	f, webhook := newFixtureWithAgent(t)
	f.populateDatabase(webhook)
	dump := f.dumpTables()
	webhook.runWithLock(func() {
		dump += fmt.Sprintf("webhook %s\n\t%s\n", webhook.idempotencyKeys[0], webhook.bodies[0])
	})

	expected, err := os.ReadFile(goldenPath)
	requireNoError(t, err)
	if difference := cmp.Diff(string(expected), normalizeDump(dump)); difference != "" {
		t.Errorf("stored rows differ from %s (-expected +actual):\n%s", goldenPath, difference)
	}
}
