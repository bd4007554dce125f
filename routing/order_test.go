package routing_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/internal/simulator"
)

const rankedLists = `
free: {provider: a, fast: [f1, f2, f3]}
fallbacks: [{provider: b, models: [b1, b2]}, {provider: c, models: [c1]}]
profiles: {best: {quality: {task: t, metric: m}}}
`

func TestOrder_ScoresRankEachListSeparatelyWithEvidence(t *testing.T) {
	f := newFakeFixture(t, rankedLists, sendImmediateReply)
	f.SetScorecards(buildScorecards(time.Now(), map[string]float64{"f1": 1, "f3": 2, "b1": 3, "b2": 4, "c1": 5}))
	models := f.expectOrder("best", "f3", "f2", "f1", "b2", "b1", "c1").Lists[0].Models
	if !strings.Contains(models[0].Reason, "eval@7") || models[0].Evidence.Version != 7 || models[1].Evidence != nil {
		t.Errorf("models = %+v, expected evidence from eval@7 for the first and none for the second", models)
	}

	f.expectOrder("fast", "f1", "f2", "f3", "b1", "b2", "c1")
	f.expectAnswerFrom("f3", newRequest(t, "best", false))
	f.expectAnswerFrom("f3", newRequest(t, "fast", false, `"evalloop": {"quality": {"task": "t", "metric": "m"}}`))
}

func TestOrder_AliasMatchesScorecardID(t *testing.T) {
	f := newFixture(t, `
providers: {a: {aliases: {m2: lab/model-2}}}
fallbacks: [{provider: a, models: [m1, m2]}]
profiles: {best: {quality: {task: t, metric: m}}}`, newAdapterOptions(sendImmediateReply))
	f.SetScorecards(buildScorecards(time.Now(), map[string]float64{"m1": 1, "lab/model-2": 2}))
	f.expectOrder("best", "m2", "m1")
}

func TestOrder_ScoreExpiresWithoutNewScorecard(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates a day of background jobs")
	}
	synctest.Test(t, func(t *testing.T) {
		f := newFakeFixture(t, rankedLists, sendImmediateReply)
		f.SetScorecards(buildScorecards(time.Now().Add(-365*24*time.Hour), map[string]float64{"f1": 1, "f2": 2}))
		f.expectAnswerFrom("f2", newRequest(t, "best", false))

		time.Sleep(24 * time.Hour)
		f.expectAnswerFrom("f1", newRequest(t, "best", false))
	})
}

func TestCheckModels_UpdatesListsAndPreservesThemOnFetchError(t *testing.T) {
	const config = "free: {fast: [mine/kept, mine/removed, mine/expiring]}\npaid: {models: [mine/paid], allow: true}"
	f, sim := newCatalogFixture(t, config, map[string]simulator.Behaviour{
		"mine/kept":       {},
		"mine/expiring":   {Expires: time.Now().AddDate(0, 0, 3)},
		"mine/paid":       tenCentModel,
		"google/found":    {Images: true},
		"untrusted/found": {},
	})
	f.expectOrder("fast", "mine/kept", "google/found", "openrouter/free", "mine/paid")
	f.expectAnswerFrom("google/found", newRequest(t, "fast", false, imageMessages))

	sim.RemoveModel("mine/paid")
	check := f.CheckModels(t.Context())
	f.expectOrder("fast", "mine/kept", "google/found", "openrouter/free")
	expectedUndersized := []string{"free.strong", "free.vision", "paid"}
	if check.OK || !slices.Equal(check.UndersizedLists, expectedUndersized) || len(check.Lists[0].Dropped) != 2 {
		t.Errorf("check = %+v, expected OK=false, undersized lists %q and two dropped models", check, expectedUndersized)
	}

	sim.SetCatalogResponse(http.StatusInternalServerError, "")
	if f.CheckModels(t.Context()).Catalogs[0].Problem == "" {
		t.Error("Problem is empty after a failed catalog fetch")
	}
	f.expectOrder("fast", "mine/kept", "google/found", "openrouter/free")
}

func TestListCandidates_ContainsOnlyCallableModels(t *testing.T) {
	f, _ := newSimulatorFixture(t, `
name: shop
free: {fast: [m1], vision: [m1]}
paid: {provider: a, models: [not-allowed]}
fallbacks: [{provider: a, models: [m1]}, {provider: keyless, models: [no-key]}]
profiles: {p: {route: [{provider: a, model: m1}]}}`)
	expected := []candidates.Model{
		{ID: "m1", Provider: "a", Roles: []string{"fallback", "route"}},
		{ID: "m1", Provider: "openrouter", Roles: []string{"free:fast", "free:vision"}},
	}
	if actual := f.ListCandidates(); actual.Source != "shop" || !cmp.Equal(actual.Models, expected) {
		t.Errorf("candidates = %+v, expected source shop and models %+v", actual, expected)
	}
}
