package catalog_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/schema"
)

const week = 7 * 24 * time.Hour

func TestResolveList_FillsEachFreeTierFromOpenRouterCatalog(t *testing.T) {
	source := loadOpenRouterCatalog(t)
	for tier, expected := range map[string]string{
		"fast": `meta-llama/llama-3.2-3b-instruct qwen/qwen3-4b google/gemma-3-4b-it nvidia/nemotron-nano-9b-v2
			nvidia/nemotron-nano-12b-v2-vl google/gemma-3-12b-it openai/gpt-oss-20b mistralai/mistral-small-3.1-24b-instruct`,
		"strong": `deepseek/deepseek-r1-0528 openai/gpt-oss-120b qwen/qwen3-next-80b-a3b-instruct qwen/qwen3-coder
			meta-llama/llama-3.3-70b-instruct nvidia/nemotron-3-nano-30b-a3b google/gemma-3-27b-it
			mistralai/mistral-small-3.1-24b-instruct`,
		"vision": `google/gemma-3-27b-it mistralai/mistral-small-3.1-24b-instruct nvidia/nemotron-nano-12b-v2-vl
			google/gemma-3-12b-it google/gemma-3-4b-it`,
	} {
		expectedIDs := strings.Fields(expected)
		for i := range expectedIDs {
			expectedIDs[i] += ":free"
		}
		assertEntryIDs(t, resolveListWithDefaults(catalog.ListSpec{Tier: tier, FillFreePool: true}, source), expectedIDs...)
	}
}

func TestResolveList_FreeListKeepsConfiguredModelsFirstAndDropsPaidOnes(t *testing.T) {
	modelIDs := []string{
		"gone/model:free", "Z-AI/GLM-4.5-Air:free", "z-ai/glm-4.5-air:free", "openai/gpt-4o", "openrouter/auto", "openai/gpt-oss-120b:free",
	}
	source := loadOpenRouterCatalog(t, modelIDs...)
	spec := catalog.ListSpec{ModelIDs: modelIDs, Tier: "strong"}
	configured := resolveListWithDefaults(spec, source)
	assertEntryIDs(t, configured, "z-ai/glm-4.5-air:free", "openai/gpt-oss-120b:free")
	expectedDropped := []catalog.DroppedModel{
		{ID: "gone/model:free", Reason: "model is not in the provider's catalog"},
		{ID: "openai/gpt-4o", Reason: "model is in a free list, but its catalog price is not zero"},
		{ID: "openrouter/auto", Reason: "model is in a free list, but has no fixed price in the catalog"},
	}
	if diff := cmp.Diff(expectedDropped, configured.Dropped); diff != "" {
		t.Errorf("dropped models differ (-expected +actual):\n%s", diff)
	}

	spec.FillFreePool = true
	filled := resolveListWithDefaults(spec, source)
	ids := listEntryIDs(filled)
	if len(ids) != catalog.FreePoolSize || !slices.Equal(ids[:2], listEntryIDs(configured)) || filled.Entries[2].Origin != "discovered" {
		t.Errorf("entries = %+v, expected the 2 configured models followed by 6 discovered ones", filled.Entries)
	}
}

func TestResolveList_DropsOnlyRetiredOrExpiringModels(t *testing.T) {
	for name, test := range map[string]struct {
		model          providers.Model
		expectedReason string
	}{
		"active":                 {},
		"expires after a week":   {model: providers.Model{Expires: recordingTime.Add(week + time.Second)}},
		"expires in a week":      {providers.Model{Expires: recordingTime.Add(week)}, "model expiry date is 2026-02-26"},
		"expired":                {providers.Model{Expires: recordingTime.Add(-week)}, "model expiry date is 2026-02-12"},
		"retired":                {providers.Model{Retired: true}, "model is retired by the provider"},
		"deprecated":             {model: providers.Model{Deprecated: true}},
		"deprecated and overdue": {model: providers.Model{Deprecated: true, Expires: recordingTime.Add(-time.Hour)}},
		"unknown lab":            {model: providers.Model{Lab: "unknown"}},
		"deprecated and expiring": {
			providers.Model{Deprecated: true, Expires: recordingTime.Add(time.Hour)},
			"model expiry date is 2026-02-19",
		},
	} {
		test.model.ID = "m"
		source := catalog.New([]providers.Model{test.model}, []string{"m"}, recordingTime)
		resolved := resolveListWithDefaults(catalog.ListSpec{ModelIDs: []string{"m"}}, source)

		actualReason := ""
		if len(resolved.Entries) == 0 {
			actualReason = resolved.Dropped[0].Reason
		}
		if actualReason != test.expectedReason {
			t.Errorf("%s: drop reason = %q, expected %q", name, actualReason, test.expectedReason)
		}
	}
}

func TestResolveList_KeepsModelsThatTheCatalogDoesNotCover(t *testing.T) {
	spec := catalog.ListSpec{ModelIDs: []string{"a", "b"}, Tier: "fast", FillFreePool: true, Discover: replaceRetired}
	assertEntryIDs(t, resolveListWithDefaults(spec, nil), "a", "b")

	// "b" was added to the config after this catalog was fetched, so it may be an unlisted alias.
	outdated := catalog.New([]providers.Model{{ID: "a"}}, []string{"a"}, recordingTime)
	assertEntryIDs(t, resolveListWithDefaults(spec, outdated), "a", "b")
}

func TestResolveList_FillAddsOnlyEligibleModelsWithinPriceLimit(t *testing.T) {
	var models []providers.Model
	addModel := func(id string, promptUSDPerMTok, completionUSDPerMTok float64, modify func(*providers.Model)) {
		model := providers.Model{
			ID:            id,
			Lab:           "qwen",
			ContextTokens: 32_000,
			Created:       recordingTime.Add(time.Duration(len(models)) * time.Hour),
			Price:         &providers.Price{PromptToken: promptUSDPerMTok / 1e6, CompletionToken: completionUSDPerMTok / 1e6},
		}
		if modify != nil {
			modify(&model)
		}
		models = append(models, model)
	}
	addModel("vision", 0.1, 0.1, func(m *providers.Model) { m.Images = providers.Yes })
	addModel("at-limit", 0.7, 2.1, nil)
	addModel("free", 0, 0, nil)
	addModel("expensive-prompt", 0.71, 1, nil)
	addModel("expensive-completion", 0.1, 2.11, nil)
	for id, makeIneligible := range map[string]func(*providers.Model){
		"unknown-price": func(m *providers.Model) { m.Price = nil },
		"request-fee":   func(m *providers.Model) { m.Price.Request = 0.01 },
		"untrusted-lab": func(m *providers.Model) { m.Lab = "unknown" },
		"short-context": func(m *providers.Model) { m.ContextTokens = 31_999 },
		"non-chat":      func(m *providers.Model) { m.Chat = providers.No },
		"indirect":      func(m *providers.Model) { m.Indirect = true },
		"deprecated":    func(m *providers.Model) { m.Deprecated = true },
		"expiring":      func(m *providers.Model) { m.Expires = recordingTime },
	} {
		addModel(id, 0, 0, makeIneligible)
	}

	source := catalog.New(models, nil, recordingTime)
	limit := &catalog.Fill{MaxPromptUSDPerMTok: 0.7, MaxCompletionUSDPerMTok: 2.1}
	resolveList := func(discover catalog.Discover, requiresImages bool, modelIDs ...string) catalog.ResolvedList {
		return resolveListWithDefaults(catalog.ListSpec{ModelIDs: modelIDs, RequiresImages: requiresImages, Discover: discover}, source)
	}
	assertEntryIDs(t, resolveList(catalog.Discover{Fill: limit, Max: 8}, false), "at-limit", "vision", "free")
	assertEntryIDs(t, resolveList(catalog.Discover{Fill: limit}, false, "expensive-prompt", "vision"),
		"expensive-prompt", "vision", "at-limit")
	assertEntryIDs(t, resolveList(catalog.Discover{Fill: limit, Max: 1}, false, "expensive-prompt", "vision"), "expensive-prompt", "vision")
	assertEntryIDs(t, resolveList(catalog.Discover{Fill: limit}, true), "vision")
	assertEntryIDs(t, resolveList(catalog.Discover{Fill: &catalog.Fill{}}, false), "free")
	assertEntryIDs(t, resolveList(catalog.Discover{}, false))
}

func TestResolveList_FillComparesUncachedPromptPrice(t *testing.T) {
	limit := &catalog.Fill{MaxPromptUSDPerMTok: 1, MaxCompletionUSDPerMTok: 5}
	spec := catalog.ListSpec{Discover: catalog.Discover{Fill: limit, Max: 1}}
	resolved := catalog.ResolveList(spec, loadOpenRouterCatalog(t), catalog.Trust{Labs: []string{"anthropic"}}, recordingTime)
	// This model's prompt price is $1 per million tokens, and its cache write price is $1.25.
	assertEntryIDs(t, resolved, "anthropic/claude-haiku-4.5")
}

func TestResolveList_AppliesTrustPolicyToConfiguredAndDiscoveredModels(t *testing.T) {
	free := &providers.Price{}
	source := catalog.New([]providers.Model{
		{ID: "meta-llama/a:free", Lab: "meta-llama", Price: free, ContextTokens: 1e5, TrainedOn: providers.Yes},
		{ID: "bedrock/claude-b", Lab: "bedrock", RetentionDays: new(30)},
		{ID: "latest", AliasOf: "dated", RetentionDays: new(0)},
		{ID: "small/c", Lab: "small", Price: free, ContextTokens: 1e5},
	}, nil, recordingTime)
	spec := catalog.ListSpec{ModelIDs: []string{"bedrock/claude-b", "latest"}, Discover: catalog.Discover{Fill: &catalog.Fill{}, Max: 8}}

	for _, test := range []struct {
		trust    catalog.Trust
		expected string
	}{
		{catalog.Trust{}, "bedrock/claude-b latest meta-llama/a:free"},
		{catalog.Trust{Labs: []string{}}, "bedrock/claude-b latest"},
		{catalog.Trust{Labs: []string{"Small"}}, "bedrock/claude-b latest small/c"},
		{catalog.Trust{Labs: []string{"*"}, Block: []string{"Meta"}}, "bedrock/claude-b latest small/c"},
		{catalog.Trust{Block: []string{"anthropic", "meta-llama/a"}}, "latest"},
		{catalog.Trust{Block: []string{"*CLAUDE*", "dated"}}, "meta-llama/a:free"},
		{catalog.Trust{NoTraining: true, MaxRetentionDays: new(30)}, "bedrock/claude-b latest"},
		{catalog.Trust{MaxRetentionDays: new(0)}, "latest meta-llama/a:free"},
	} {
		assertEntryIDs(t, catalog.ResolveList(spec, source, test.trust, recordingTime), strings.Fields(test.expected)...)
	}
	assertEntryIDs(t, catalog.ResolveList(spec, nil, catalog.Trust{Block: []string{"bedrock"}}, recordingTime), "latest")
}

func TestValidate_ReportsPathOfInvalidTrustOrDiscoverField(t *testing.T) {
	type validator interface {
		Validate(prefix string, problems *schema.Problems)
	}
	for expectedPath, settings := range map[string]validator{
		"x.labs[1]":                      catalog.Trust{Labs: []string{"*", "google, openai"}},
		"x.block[0]":                     catalog.Trust{Block: []string{"a["}},
		"x.maxRetentionDays":             catalog.Trust{MaxRetentionDays: new(-1)},
		"x.max":                          catalog.Discover{Max: 2},
		"x.fill.maxPromptUsdPerMTok":     catalog.Discover{Fill: &catalog.Fill{MaxPromptUSDPerMTok: math.NaN()}},
		"x.fill.maxCompletionUsdPerMTok": catalog.Discover{Fill: &catalog.Fill{MaxPromptUSDPerMTok: 1}},
	} {
		var problems schema.Problems
		settings.Validate("x", &problems)
		if len(problems) != 1 || problems[0].Path != expectedPath {
			t.Errorf("problems of %+v = %v, expected one problem at %s", settings, problems, expectedPath)
		}
	}
}

func TestResolveList_EveryConfiguredModelIsKeptOrReportedAsDropped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ids []string
		var models []providers.Model
		for i := range 12 {
			ids = append(ids, fmt.Sprint("m", i))
			if rapid.Bool().Draw(t, "listed") {
				models = append(models, providers.Model{
					ID:            ids[i],
					Lab:           "google",
					ContextTokens: 1e5,
					Price:         &providers.Price{},
					Generation:    int64(i % 5),
					Retired:       rapid.Bool().Draw(t, "retired"),
					Line:          rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "line"),
				})
			}
		}
		configuredIDs := rapid.SliceOfDistinct(rapid.SampledFrom(ids), rapid.ID).Draw(t, "configured")
		source := catalog.New(models, configuredIDs, recordingTime)
		spec := catalog.ListSpec{ModelIDs: configuredIDs, Discover: catalog.Discover{ReplaceRetired: true, Fill: &catalog.Fill{}}}
		resolved := resolveListWithDefaults(spec, source)

		seenIDs := map[string]bool{}
		var keptCount, replacedCount int
		for _, entry := range resolved.Entries {
			if seenIDs[entry.ID] || entry.Model == nil || entry.Model.Retired {
				t.Fatalf("entry %s is duplicated, unlisted or retired in %+v", entry.ID, resolved.Entries)
			}
			seenIDs[entry.ID] = true
			if replacedID, ok := strings.CutPrefix(entry.Origin, "replaces "); ok && source.Lookup(replacedID).Line == entry.Model.Line {
				replacedCount++
			} else if entry.Origin == "" {
				keptCount++
			}
		}
		if keptCount+len(resolved.Dropped) != len(configuredIDs) ||
			replacedCount != len(resolved.Replaced) ||
			len(resolved.Replaced)+len(resolved.Unreplaced) != len(resolved.Dropped) {
			t.Fatalf("the kept, dropped and replaced counts are inconsistent for IDs %v: %+v", configuredIDs, resolved)
		}
	})
}

func BenchmarkFreePool(b *testing.B) {
	source := loadOpenRouterCatalog(b)
	for b.Loop() {
		resolveListWithDefaults(catalog.ListSpec{Tier: "strong", FillFreePool: true}, source)
	}
}
