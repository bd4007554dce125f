package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/internal/testkit/fleet"
	"github.com/evalloop/evalloop/routing/spend"
)

const paidModelYAML = "paid: {provider: sim, models: [paid], allow: true}"

func TestEmbeddedNATS_RequiresAuthenticationWhenTokensAreEnabled(t *testing.T) {
	t.Parallel()
	cfg := newSingleProcessConfig(t, startSimulator(t), twoScoredModelsYAML)
	cfg.NATS.Listen = fleet.ReserveAddress(t)
	startConfigWithTokens(t, cfg)

	conn, err := nats.Connect("nats://"+cfg.NATS.Listen, nats.Timeout(time.Minute))
	if !errors.Is(err, nats.ErrAuthorization) {
		conn.Close()
		t.Errorf("connecting without credentials: error = %v, expected %v", err, nats.ErrAuthorization)
	}
}

func TestSingleProcess_ServicesAuthenticateWithInternalTokens(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.StartRecording()
	f := startServicesWithTokens(t, sim, twoFreeModelsYAML, access.Token{Name: "shop", Role: access.Application})
	sendChat := func(apiKey string) error {
		sdk := openai.NewClient(option.WithBaseURL(f.RouterURL+"/v1"), option.WithAPIKey(apiKey), option.WithHTTPClient(http.DefaultClient))
		messages := []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hello")}
		_, err := sdk.Chat.Completions.New(t.Context(), openai.ChatCompletionNewParams{Model: "fast", Messages: messages})
		return err
	}

	apiErr, _ := errors.AsType[*openai.Error](sendChat("sk-other"))
	if apiErr == nil || apiErr.StatusCode != http.StatusUnauthorized || apiErr.Code != "invalid_api_key" {
		t.Errorf("unknown API key: error = %v, expected status 401 and code invalid_api_key", apiErr)
	}
	must(0, sendChat(f.secrets["shop"]))
	if requests := fmt.Sprint(sim.Requests()); strings.Contains(requests, f.secrets["shop"]) || !strings.Contains(requests, "key-MARKER") {
		t.Errorf("provider requests = %s, expected the router's API key and not the caller's token", requests)
	}

	testkit.WaitUntil(t, "the router has published its candidates and received the live scorecard", func() bool {
		return f.sendAs("admin", "GET", f.RegistryURL+"/candidates/lodestone", "").StatusCode == http.StatusOK &&
			hasLiveScorecard(http.DefaultClient, f.secrets["admin"], f.RouterURL)
	})
	testkit.WaitUntil(t, "the collector's view scores has the live scorecard", func() bool {
		result := f.sendAs("admin", "POST", f.CollectorURL+"/query", `{"sql": "select distinct source from scores"}`)
		return strings.Contains(result.body, "lodestone-live")
	})
	f.assertStatus(200, "admin", "GET", f.RouterURL+"/health", "", "Host", "router.example")
}

func TestToken_WritesOnlyItsSources(t *testing.T) {
	t.Parallel()
	f := startServicesWithTokens(t, startSimulator(t), twoFreeModelsYAML,
		access.Token{Name: "ci", Role: access.Evaluator, Sources: []string{"mine", "team-*"}},
		access.Token{Name: "wildcard", Role: access.Evaluator, Sources: []string{"*"}},
		access.Token{Name: "collector", Role: access.Collector},
		access.Token{Name: "router", Role: access.Router, Sources: []string{"mine"}},
		access.Token{Name: "other-tenant", Role: access.Admin, Tenant: "other"})
	scorecardsURL := f.RegistryURL + "/scorecards"
	candidates := f.sendAs("admin", "GET", f.RouterURL+"/candidates", "").body
	buildScorecard := func(source string) string { return buildScorecardJSON(source, "a", "b") }
	f.assertStatus(201, "admin", "POST", scorecardsURL, buildScorecard("theirs"))
	f.assertStatus(201, "admin", "POST", scorecardsURL, buildScorecard("mine-too"))
	f.assertStatus(201, "collector", "POST", scorecardsURL, buildScorecard("lodestone-live"))

	for source, isAllowed := range map[string]bool{
		"mine": true, "team-a": true, "theirs": false, "mine-too": false, "lodestone-live": false,
	} {
		createStatus, updateStatus := 403, 403
		if isAllowed {
			createStatus, updateStatus = 201, 200
		}
		f.assertStatus(createStatus, "ci", "POST", scorecardsURL, buildScorecard(source))
		f.assertStatus(createStatus, "ci", "POST", scorecardsURL+"?draft=true", buildScorecard(source))
		f.assertStatus(createStatus, "ci", "POST", scorecardsURL+"?merge=true", strings.ReplaceAll(buildScorecard(source), `"t"`, `"u"`))
		f.assertStatus(createStatus, "ci", "POST", f.RegistryURL+"/candidates",
			strings.Replace(candidates, `"lodestone"`, `"`+source+`"`, 1))
		f.assertStatus(updateStatus, "ci", "PUT", f.RegistryURL+"/labels/"+source+"/production", `{"version": 1}`)
		f.assertStatus(updateStatus, "ci", "POST", scorecardsURL+"/gate", fmt.Sprintf(`{"baseline": "theirs", "candidate": %q}`, source))
	}

	for _, tokenName := range []string{"wildcard", "admin", "other-tenant"} {
		f.assertStatus(403, tokenName, "POST", scorecardsURL+"?merge=true", buildScorecard("lodestone-live"))
	}
	f.assertStatus(403, "wildcard", "PUT", f.RegistryURL+"/labels/lodestone-live/kept", `{"version": 1}`)
	f.assertStatus(200, "admin", "PUT", f.RegistryURL+"/labels/lodestone-live/kept", `{"version": 1}`)
	f.assertStatus(403, "collector", "POST", scorecardsURL, buildScorecard("mine"))
	f.assertStatus(403, "router", "POST", f.RegistryURL+"/candidates", candidates)

	newestID := gjson.Get(f.sendAs("admin", "GET", scorecardsURL, "").body, "items.0.scorecardId").Str
	for _, ref := range []string{"theirs", "lodestone-live", newestID} {
		f.assertStatus(200, "ci", "GET", scorecardsURL+"/"+ref, "")
		f.assertStatus(404, "other-tenant", "GET", scorecardsURL+"/"+ref, "")
	}
}

func TestToken_CallsOnlyItsProfiles(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	f := startServicesWithTokens(t, sim, twoFreeModelsYAML+"\nprofiles: {shop: {route: [{provider: sim, model: first}]}}",
		access.Token{Name: "shop", Role: access.Application, Profiles: []string{"shop"}})
	f.assertChatStatus(200, "shop", "shop", "")

	const routeOverride = `"evalloop": {"route": [{"provider": "sim", "model": "second"}]},`
	for model, extraMembers := range map[string]string{"fast": "", "sim/second": "", "shop": routeOverride, "unknown": ""} {
		result := f.assertChatStatus(403, "shop", model, extraMembers)
		if code := gjson.Get(result.body, "error.code").Str; code != "forbidden" {
			t.Errorf("model %s: error.code = %q, expected forbidden: %s", model, code, result.body)
		}
	}
	f.assertStatus(403, "shop", "POST", f.RouterURL+"/v1/embeddings", `{"model": "sim/second", "input": "Hello"}`)

	if models := gjson.Get(f.sendAs("shop", "GET", f.RouterURL+"/v1/models", "").body, "data.#.id").Raw; models != `["shop"]` {
		t.Errorf(`GET /v1/models lists %s, expected ["shop"]`, models)
	}
	if callCount := sim.CallCount("second"); callCount > 0 {
		t.Errorf("model second received %d calls, expected 0", callCount)
	}
}

func TestTokenSpendLimit_CannotBeBypassedByRequestFields(t *testing.T) {
	t.Parallel()
	limits := &spend.Limits{DailyUSD: new(0.25)}
	f := startServicesWithTokens(t, startPricedSimulator(t), paidModelYAML,
		access.Token{Name: "shop", Role: access.Application, Spend: limits},
		access.Token{Name: "batch", Role: access.Application, Spend: limits, Caller: "nightly"})

	for _, tokenName := range []string{"shop", "batch"} {
		f.assertChatStatus(429, tokenName, "fast", `"user": "a", "evalloop": {"spendCap": {"dailyUsd": 0.01}},`)
		f.assertChatStatus(200, tokenName, "fast", `"user": "a",`)
		f.assertChatStatus(200, tokenName, "fast", `"user": "b",`)
		for _, extraMembers := range []string{
			"",
			`"user": "c",`,
			`"safety_identifier": "d",`,
			`"user": "e", "evalloop": {"spendCap": {"dailyUsd": 9}},`,
			`"user": "f", "evalloop": {"spendCap": {"monthlyUsd": 9}, "evaluation": true},`,
		} {
			f.assertChatStatus(429, tokenName, "fast", extraMembers)
		}
	}

	for _, query := range []string{`{"token": "shop"}`, `{"token": "batch"}`} {
		report := f.assertStatus(200, "admin", "POST", f.RouterURL+"/spend/caller", query).body
		if gjson.Get(report, "day.settledUsd").Num != 0.2 || gjson.Get(report, "day.limitUsd").Num != 0.25 {
			t.Errorf("spend of %s = %s, expected day.settledUsd 0.2 and day.limitUsd 0.25", query, report)
		}
	}
	f.assertStatus(404, "admin", "POST", f.RouterURL+"/spend/caller", `{"token": "shop", "tenant": "other"}`)
}

func TestTokenSpendLimit_PerCallerLimitsAlsoApply(t *testing.T) {
	t.Parallel()
	for _, perCallerYAML := range []string{"spend: {perCaller: {dailyUsd: 0.15}}", "rateLimit: {max: 1, window: 1h}"} {
		f := startServicesWithTokens(t, startPricedSimulator(t), paidModelYAML+"\n"+perCallerYAML,
			access.Token{Name: "shop", Role: access.Application, Spend: &spend.Limits{DailyUSD: new(0.25)}})
		f.assertChatStatus(200, "shop", "fast", `"user": "ada",`)
		f.assertChatStatus(429, "shop", "fast", `"user": "ada",`)
		f.assertChatStatus(200, "shop", "fast", `"user": "bob",`)

		result := f.assertChatStatus(429, "shop", "fast", `"user": "eve",`)
		if scope := gjson.Get(result.body, "error.scope").Str; scope != spend.ScopeShare {
			t.Errorf("error.scope = %q, expected %q: %s", scope, spend.ScopeShare, result.body)
		}
	}
}

func TestTenants_HaveSeparateCachesAndRateLimits(t *testing.T) {
	t.Parallel()
	f := startServicesWithTokens(t, startSimulator(t), twoFreeModelsYAML+"\nrateLimit: {max: 1, window: 1h}",
		access.Token{Name: "default-app", Role: access.Application},
		access.Token{Name: "other-app", Role: access.Application, Tenant: "other"})
	// This user id imitates the internal key of the other tenant's user "ada", and must not consume that user's limit.
	f.assertChatStatus(200, "default-app", "fast", `"user": "\u0000user\u0000other\u0000ada",`)

	for _, tokenName := range []string{"default-app", "other-app"} {
		for _, expected := range []string{"", "hit"} {
			result := f.assertChatStatus(200, tokenName, "fast", `"evalloop": {"cacheKey": "k"},`)
			if actual := result.Header.Get("X-Evalloop-Cache"); actual != expected {
				t.Errorf("token %s: X-Evalloop-Cache = %q, expected %q", tokenName, actual, expected)
			}
		}
		f.assertChatStatus(200, tokenName, "fast", `"user": "ada",`)
		f.assertChatStatus(429, tokenName, "fast", `"user": "ada",`)
	}
}

func TestTokenRevocation_AbortsLongPollsAndStreams(t *testing.T) {
	t.Parallel()
	sim := startSimulator(t)
	sim.SetModel("first", simulator.Behaviour{Fault: simulator.FaultStall})
	f := startServicesWithTokens(t, sim, twoFreeModelsYAML, access.Token{Name: "leaked", Role: access.Admin})
	feedURL := f.RegistryURL + "/feed?refs=eval&wait=5m"

	errs := make(chan error)
	sendLongRequest := func(method, url, body, etag string) {
		request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
		request.Header = http.Header{"Authorization": {"Bearer " + f.secrets["leaked"]}, "If-None-Match": {etag}}
		response, err := new(http.Transport).RoundTrip(request)
		if err == nil {
			defer response.Body.Close()
			_, err = io.ReadAll(response.Body)
		}
		errs <- err
	}
	etag := f.assertStatus(200, "leaked", "GET", feedURL, "").Header.Get("ETag")
	go sendLongRequest("GET", feedURL, "", etag)
	go sendLongRequest("POST", f.RouterURL+chatPath, buildChatJSON("fast", `"stream": true,`), "")
	testkit.WaitUntil(t, "the stream, the long poll and the router's own long poll are in flight", func() bool {
		return sim.CallCount("first") == 1 &&
			strings.Contains(f.sendAs("admin", "GET", f.RegistryURL+"/metrics", "").body, "polls_waiting 2\n")
	})

	must(0, access.RevokeToken(t.Context(), f.tokenFile, "default", "leaked"))
	for range 2 {
		if <-errs == nil {
			t.Error("a request of the revoked token ended without a transport error, so its response appears complete")
		}
	}
	f.assertStatus(401, "leaked", "GET", feedURL, "")
	f.assertStatus(200, "admin", "GET", feedURL, "")
	testkit.WaitUntil(t, "the provider request is cancelled", func() bool { return sim.CancelCount("first") == 1 })
}

func TestTokenFile_DeletionKeepsAccessControlEnabled(t *testing.T) {
	t.Parallel()
	f := startServicesWithTokens(t, startSimulator(t), twoFreeModelsYAML)
	must(0, os.Remove(f.tokenFile))
	for _, url := range []string{f.RouterURL, f.RegistryURL, f.CollectorURL} {
		testkit.WaitUntil(t, "evalloop_tokens_stale is 1 at "+url, func() bool {
			return strings.Contains(f.assertStatus(200, "admin", "GET", url+"/metrics", "").body, "evalloop_tokens_stale 1")
		})
		f.assertStatus(401, "", "GET", url+"/metrics", "")
	}

	f.secrets["new"] = createTokens(t, f.tokenFile)["admin"]
	testkit.WaitUntil(t, "the router has loaded the new token file", func() bool {
		return strings.Contains(f.sendAs("new", "GET", f.RouterURL+"/metrics", "").body, "evalloop_tokens_stale 0")
	})
	f.assertStatus(401, "admin", "GET", f.RouterURL+"/metrics", "")
}

func TestSessionCookie_AuthorizesOnlySameOriginReads(t *testing.T) {
	t.Parallel()
	f := startServicesWithTokens(t, startSimulator(t), twoFreeModelsYAML)
	sessionURL := f.RegistryURL + "/session"
	scorecardsURL := f.RegistryURL + "/scorecards"
	card := buildScorecardJSON("s", "a", "b")

	cookie := f.assertStatus(200, "admin", "POST", sessionURL, "").Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Secure {
		t.Errorf("cookie = %s, expected HttpOnly and SameSite=Strict, without Secure", cookie)
	}
	cookieHeader := cookie.Name + "=" + cookie.Value
	if session := f.assertStatus(200, "", "GET", sessionURL, "", "Cookie", cookieHeader).body; gjson.Get(session, "role").Str != "admin" {
		t.Errorf("session = %s, expected the role admin", session)
	}

	for _, crossOriginHeader := range [][]string{
		{"Origin", f.RouterURL}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}, {"Sec-Fetch-Site", "cross-site"},
	} {
		headers := append([]string{"Cookie", cookieHeader}, crossOriginHeader...)
		f.assertStatus(403, "", "GET", scorecardsURL, "", headers...)
		f.assertStatus(403, "", "POST", scorecardsURL, card, headers...)
		f.assertStatus(403, "", "DELETE", sessionURL, "", headers...)
	}
	f.assertStatus(403, "", "POST", scorecardsURL, card, "Cookie", cookieHeader)
	f.assertStatus(403, "", "POST", scorecardsURL, card, "Cookie", cookieHeader, "Origin", f.RegistryURL)
	f.assertStatus(401, "", "GET", f.RouterURL+"/health", "", "Cookie", cookieHeader)
	f.assertStatus(401, "", "GET", sessionURL, "", "Authorization", "Bearer "+cookie.Value)

	if cleared := f.assertStatus(204, "", "DELETE", sessionURL, "", "Cookie", cookieHeader).Cookies()[0]; cleared.MaxAge >= 0 {
		t.Errorf("cookie after sign-out = %s, expected it to be expired", cleared)
	}
	if proxied := f.assertStatus(200, "admin", "POST", sessionURL, "", "Origin", "https://console.example").Cookies()[0]; !proxied.Secure {
		t.Errorf("cookie for an HTTPS origin = %s, expected Secure", proxied)
	}
}
