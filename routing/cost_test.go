package routing_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/spend"
)

// smallContextCatalog lists paid-1 with a context of 40,000 tokens, at $1 per million prompt tokens.
const smallContextCatalog = `{"data": [{"id": "paid-1", "context_length": 40000, "pricing": {"prompt": "0.000001", "completion": "0"}}]}`

// newPricedFixture returns a fixture whose model costs $1 per million tokens, at a provider of providerType.
func newPricedFixture(t *testing.T, providerType string, dailyUSD float64, provider fakeProvider) *fixture {
	const config = `providers: {a: {type: %s, prices: {"*": {promptUsdPerMTok: 1, completionUsdPerMTok: 1}}}}` +
		"\nspend: {dailyUsd: %v}\n" + onePaidModel
	return newFixture(t, fmt.Sprintf(config, providerType, dailyUSD), newAdapterOptions(provider))
}

// reportTenThousandTokens is a fakeProvider whose usage costs $0.01 in a priced fixture, before any surcharge.
func reportTenThousandTokens(context.Context, providers.Call) (providers.Reply, error) {
	return providers.Reply{Usage: providers.Usage{PromptTokens: 1, CompletionTokens: 9999}}, nil
}

func TestCost_SurchargeIsReservedAndCharged(t *testing.T) {
	for _, test := range []struct {
		providerType, member string
		expectedUSD          float64
	}{
		{"openai", `"service_tier": "flex"`, 0.01},
		{"openai", `"service_tier": null`, 0.01},
		{"openai", `"service_tier": "priority"`, 0.025},
		{"openai", `"service_tier": "a new one"`, 0.06},
		{"openai", `"web_search_options": {}`, 0.06},
		{"anthropic", `"service_tier": "priority"`, 0.01},
		{"openrouter", `"provider": {"sort": "price", "zdr": true}`, 0.01},
		{"openrouter", `"service_tier": "priority"`, 0.06},
		{"openrouter", `"speed": "fast"`, 0.06},
		{"openrouter", `"modalities": ["image", "text"]`, 0.2},
		{"openai", `"modalities": ["text", "audio"]`, 0.2},
	} {
		t.Run(test.providerType+" "+test.member, func(t *testing.T) {
			request := newRequest(t, "fast", false, `"max_tokens": 9999`, test.member)
			underfunded := newPricedFixture(t, test.providerType, test.expectedUSD*0.99, reportTenThousandTokens)
			underfunded.expectBudgetError(spend.ScopeApp, request)

			f := newPricedFixture(t, test.providerType, test.expectedUSD*1.6, reportTenThousandTokens)
			f.expectAnswerFrom("paid-1", request)
			f.expectSpentUSD(test.expectedUSD)
		})
	}
}

func TestCost_MaxPriceMatchesReservation(t *testing.T) {
	var maxPrice providers.Price
	recordMaxPrice := func(ctx context.Context, call providers.Call) (providers.Reply, error) {
		maxPrice = call.MaxPrice
		return reportTenThousandTokens(ctx, call)
	}

	const hostOrder = `"provider": {"order": ["groq"]}`
	for _, test := range []struct {
		member                                string
		dailyUSD, expectedMarkup, expectedUSD float64
	}{
		{`"n": 1`, 1, 2, 0.01},
		{`"n": 1`, 0.015, 1, 0.01},
		{`"evalloop": {"maxUsd": 0.015}`, 1, 1, 0.01},
		{hostOrder, 1, 6, 0.06},
		{hostOrder, 0.015, 1, 0.01},
	} {
		f := newPricedFixture(t, "openrouter", test.dailyUSD, recordMaxPrice)
		f.expectAnswerFrom("paid-1", newRequest(t, "fast", false, `"max_tokens": 9999`, test.member))
		if math.Abs(maxPrice.PromptToken*1e6-test.expectedMarkup) > 1e-9 || maxPrice.CompletionToken != maxPrice.PromptToken {
			t.Errorf("%+v: MaxPrice = %+v, expected $%v per million tokens", test, maxPrice, test.expectedMarkup)
		}
		f.expectSpentUSD(test.expectedUSD)
	}

	unlimited := newFixture(t, "providers: {a: {type: openrouter}}\n"+onePaidModel, newAdapterOptions(recordMaxPrice))
	unlimited.expectAnswerFrom("paid-1", newRequest(t, "fast", false))
	if maxPrice != (providers.Price{}) {
		t.Errorf("without a spend limit: MaxPrice = %+v, expected zero", maxPrice)
	}
}

func TestCost_HostMarkupDoesNotLowerOutputLimit(t *testing.T) {
	for dailyUSD, minTokens := range map[float64]int{1: 16384, 0.02: 16384, 0.01: 9900} {
		answer := newPricedFixture(t, "openrouter", dailyUSD, sendImmediateReply).expectAnswerFrom("paid-1", newRequest(t, "fast", false))
		if answer.MaxTokens < minTokens {
			t.Errorf("dailyUsd %v: MaxTokens = %d, expected at least %d", dailyUSD, answer.MaxTokens, minTokens)
		}
	}
}

func TestCost_LinkedFileReservesWholeContext(t *testing.T) {
	for part, isLinked := range map[string]bool{
		`{"type": "file", "file": {"filename": "a.pdf", "file_data": "https://files.example/a"}}`:        true,
		`{"file": {"file_data": "HTTPS\u003A\/\/files.example"}, "type": "file"}`:                        true,
		`{"type": "file", "file": {"file_id": "file-1"}}`:                                                true,
		`{"type": "video_url", "video_url": {"url": "https://files.example/a"}}`:                         true,
		`{"type": "image_url", "image_url": {"url": "https://files.example/a.PDF?page=1"}}`:              true,
		`{"type": "image_url", "image_url": {"url": "https://files.example/a.png"}}`:                     false,
		`{"type": "file", "file": {"file_id": null, "file_data": "data:application/pdf;base64,JVBERi"}}`: false,
		`{"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}`:                  false,
	} {
		_, err := newPricedFixture(t, "openai", 1, sendImmediateReply).sendRequest(newRequest(t, "fast", false, formatPartMessages(part)))
		if (err != nil) != isLinked || (isLinked && !strings.Contains(err.Error(), "a file given by URL or ID")) {
			t.Errorf("part %s: error = %v, expected a linked-file budget error: %t", part, err, isLinked)
		}
	}

	sim := startSimulator(t)
	sim.SetCatalogResponse(http.StatusOK, smallContextCatalog)
	sim.SetModel("paid-1", tenCentModel)
	f := newFixture(t, formatProviders(sim)+onePaidModel, routing.Options{})
	linkedFile := formatPartMessages(`{"type": "file", "file": {"file_id": "file-1"}}`)
	f.expectBudgetError(routing.ScopeCall, newRequest(t, "fast", false, linkedFile, `"evalloop": {"maxUsd": 0.039}`))
	f.expectAnswerFrom("paid-1", newRequest(t, "fast", false, linkedFile, `"evalloop": {"maxUsd": 0.041}`))
}

func TestCost_ReservationIncludesFileInRequestWithImage(t *testing.T) {
	const config = `providers: {a: {prices: {"*": {promptUsdPerMTok: 1, completionUsdPerMTok: 0}}}}` + "\nspend: {dailyUsd: 0.05}\n"
	f := newFixture(t, config+onePaidModel, newAdapterOptions(sendImmediateReply))
	data := strings.Repeat("A", 300_000)
	image := `{"type": "image_url", "image_url": {"url": "` + data + `"}}`
	file := `{"type": "file", "file": {"file_data": "` + data + `"}}`
	f.expectBudgetError(spend.ScopeApp, newRequest(t, "fast", false, formatPartMessages(image, file)))
	f.expectAnswerFrom("paid-1", newRequest(t, "fast", false, formatPartMessages(image)))
}

func TestCost_ReservationIsClampedToContextLength(t *testing.T) {
	sim := startSimulator(t)
	sim.SetDefault(simulator.Behaviour{})
	sim.SetCatalogResponse(http.StatusOK, smallContextCatalog)
	f := newFixture(t, formatProviders(sim)+onePaidModel+"spend: {dailyUsd: 0.05}", routing.Options{})
	file := `{"type": "file", "file": {"file_data": "` + strings.Repeat("A", 300_000) + `"}}`
	f.expectAnswerFrom("paid-1", newRequest(t, "fast", false, formatPartMessages(file)))
}

func TestCost_FilesAreEstimatedWhenUsageIsMissing(t *testing.T) {
	pdfURL := "data:application/pdf;base64," + strings.Repeat("A", 300_000)
	for _, part := range []string{
		`{"type": "file", "file": {"file_id": "file-1"}}`,
		`{"type": "file", "file": {"file_data": "` + pdfURL + `"}}`,
		`{"type": "image_url", "image_url": {"url": "` + pdfURL + `"}}`,
	} {
		f := newPricedFixture(t, "openai", 2, sendImmediateReply)
		answer := f.expectAnswerFrom("paid-1", newRequest(t, "fast", false, `"max_tokens": 1`, formatPartMessages(part)))
		if math.Abs(answer.CostUSD-0.1) > 0.01 {
			t.Errorf("part %.60s: CostUSD = %v, expected about 0.1 (100,000 tokens)", part, answer.CostUSD)
		}
	}
}

func TestCost_UnitemizedAndCacheWriteTokensAreCharged(t *testing.T) {
	const config = `providers: {a: {type: openai-compatible, baseUrl: %q, ` +
		`prices: {paid-1: {promptUsdPerMTok: 1, completionUsdPerMTok: 1}}}}` + "\n" + onePaidModel
	for usage, expectedUSD := range map[string]float64{
		`"total_tokens": 3000, "prompt_tokens_details": null`: 0.003,
		`"total_tokens": 9000`:                                0.009,
		`"total_tokens": 1`:                                   0.003,
		`"prompt_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 1000}`: 0.004,
	} {
		body := `{"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}],
			"usage": {"prompt_tokens": 2000, "completion_tokens": 1000, ` + usage + `}}`
		sim := startSimulator(t)
		sim.SetModel("paid-1", simulator.Behaviour{Status: http.StatusOK, Body: body})
		answer := newFixture(t, fmt.Sprintf(config, sim.URL), routing.Options{}).expectAnswerFrom("paid-1", newRequest(t, "fast", false))
		if math.Abs(answer.CostUSD-expectedUSD) > 1e-9 {
			t.Errorf("usage %s: CostUSD = %v, expected %v", usage, answer.CostUSD, expectedUSD)
		}
	}
}

func TestCost_UsesModelThenWildcardThenDefaultPrice(t *testing.T) {
	reportUsage := func(context.Context, providers.Call) (providers.Reply, error) {
		return providers.Reply{Usage: providers.Usage{PromptTokens: 1000, CompletionTokens: 1000}}, nil
	}
	const wildcardPrice = `"*": {promptUsdPerMTok: 1, completionUsdPerMTok: 2}`
	for prices, expectedUSD := range map[string]float64{
		"":            0.09,
		wildcardPrice: 0.003,
		wildcardPrice + ", Paid-1: {promptUsdPerMTok: 3, completionUsdPerMTok: 4}": 0.007,
	} {
		f := newFixture(t, "providers: {a: {prices: {"+prices+"}}}\nspend: {dailyUsd: 10}\n"+onePaidModel, newAdapterOptions(reportUsage))
		f.expectAnswerFrom("paid-1", newRequest(t, "a/paid-1", false))
		f.expectSpentUSD(expectedUSD)
		if actual := f.drainEvents()[0].CostUSD; math.Abs(actual-expectedUSD) > 1e-9 {
			t.Errorf("prices {%s}: event CostUSD = %v, expected %v", prices, actual, expectedUSD)
		}
	}
}

func TestCost_BilledFailureIsChargedAtReportedUsage(t *testing.T) {
	for _, kind := range []providers.Kind{providers.KindBadRequest, providers.KindBadOutput} {
		failure := &providers.Failure{Kind: kind, Billed: true, Usage: providers.Usage{PromptTokens: 100, CompletionTokens: 20}}
		f := newFakeFixture(t, onePaidModel+"spend: {dailyUsd: 10}", newFailingProvider(map[string]*providers.Failure{"paid-1": failure}))
		f.expectError(kind, newRequest(t, "fast", false))
		f.expectSpentUSD(0.003)
	}
}
