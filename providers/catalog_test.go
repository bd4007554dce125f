package providers_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
)

func listModelsByID(t testing.TB, providerType string, handler stubHandler, requestedIDs ...string) (map[string]providers.Model, error) {
	t.Helper()
	lister := newStubProvider(t, providers.Config{Type: providerType}, handler).(providers.ModelLister)
	models, err := lister.ListModels(t.Context(), "sk-SECRET", requestedIDs)
	modelByID := map[string]providers.Model{}
	for _, model := range models {
		modelByID[model.ID] = model
	}
	return modelByID, err
}

// newPageHandler serves page as the catalog, and a 404 for any single model.
func newPageHandler(page string) stubHandler {
	return func(request capturedRequest) (int, string) {
		if !strings.HasSuffix(request.URL.Path, "/models") {
			return http.StatusNotFound, "{}"
		}
		return http.StatusOK, page
	}
}

func diffModel(expected, actual providers.Model) string {
	return cmp.Diff(expected, actual, cmpopts.IgnoreFields(providers.Model{}, "Created"), cmpopts.EquateApprox(1e-9, 0))
}

const yes, no = providers.Yes, providers.No

var recordedCatalogs = map[string]struct {
	providerType string
	// modelCount counts distinct ids.
	modelCount int
	sample     providers.Model
	nonChatIDs []string
}{
	"anthropic-2026-02-19.json": {"anthropic", 10, providers.Model{ID: "claude-opus-4-6", Lab: "anthropic", Chat: yes}, nil},
	"gemini-2026-02-19.json": {
		"google", 45,
		providers.Model{
			ID: "gemini-2.5-flash", Lab: "google", Chat: yes, Images: yes,
			ContextTokens: 1048576, MaxOutputTokens: 65536, Line: "flash", Generation: 2005,
		},
		[]string{
			"gemini-2.5-flash-preview-tts", "gemini-2.5-flash-image", "gemini-robotics-er-1.5-preview",
			"gemini-embedding-001", "aqa", "veo-3.0-generate-001",
		},
	},
	"mistral-2026-02-19.json": {
		"mistral", 55,
		providers.Model{
			ID: "mistral-medium-latest", Lab: "mistralai", Chat: yes, Images: yes, Tools: yes,
			Indirect: true, AliasOf: "mistral-medium-2508", ContextTokens: 131072,
		},
		[]string{"mistral-embed", "mistral-ocr-latest", "mistral-moderation-2411"},
	},
	"ollama-2026-02-19.json": {"ollama", 3, providers.Model{ID: "qwen3:latest", Lab: "qwen"}, nil},
	"openai-2026-02-19.json": {
		"openai", 119, providers.Model{ID: "o3-mini", Lab: "openai"},
		[]string{"dall-e-3", "tts-1", "whisper-1", "text-embedding-3-small", "gpt-realtime", "sora-2", "gpt-image-1", "davinci-002"},
	},
	"openrouter-2026-02-19.json": {
		"openrouter", 344,
		providers.Model{
			ID: "qwen/qwen3-max-thinking", Lab: "qwen", Chat: yes, Images: no, Tools: yes, ContextTokens: 262144, MaxOutputTokens: 32768,
			Price: &providers.Price{PromptToken: 1.2e-6, CompletionToken: 6e-6},
		},
		[]string{"meta-llama/llama-guard-4-12b", "openai/gpt-audio", "google/gemini-2.5-flash-image"},
	},
}

func TestListModels_ParsesEveryRecordedCatalog(t *testing.T) {
	files, err := os.ReadDir(testkit.GetSharedDataPath(t, "providers", "models"))
	if err != nil || len(files) != len(recordedCatalogs) {
		t.Errorf("found %d recordings (error: %v), expected %d", len(files), err, len(recordedCatalogs))
	}
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			expected, hasCase := recordedCatalogs[file.Name()]
			if !hasCase {
				t.Fatal("recordedCatalogs has no entry for this recording")
			}
			page := readRecording(t, "models/"+file.Name())
			models, err := listModelsByID(t, expected.providerType, newPageHandler(page))
			if err != nil || len(models) != expected.modelCount {
				t.Fatalf("listed %d models (error: %v), expected %d", len(models), err, expected.modelCount)
			}

			for _, entry := range gjson.Get(page, "data").Array() {
				model := models[entry.Get("id").Str]
				if price := entry.Get("pricing.prompt"); model.ID == "" || price.Exists() && (model.Price == nil) != (price.Float() < 0) {
					t.Errorf("entry %s with prompt price %q was parsed as %+v", entry.Get("id"), price, model)
				}
				if date := entry.Get("expiration_date").Str; date != "" && model.Expires.Format(time.DateOnly) != date {
					t.Errorf("%s: Expires = %v, expected %s", model.ID, model.Expires, date)
				}
			}
			if diff := diffModel(expected.sample, models[expected.sample.ID]); diff != "" {
				t.Errorf("sample model differs (-expected +actual):\n%s", diff)
			}
			for _, id := range expected.nonChatIDs {
				if models[id].Chat != no {
					t.Errorf("%s was parsed as %+v, expected Chat to be No", id, models[id])
				}
			}
		})
	}
}

// These entries are synthetic, based on the providers' documentation.
func TestListModels_ParsesFieldsAbsentFromRecordings(t *testing.T) {
	expiry := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		providerType, members string
		expected              providers.Model
	}{
		{
			"openrouter", `"pricing":{"prompt":"0.000001","completion":"0.000002","discount":0.5,
			"overrides":[{"min_prompt_tokens":9,"prompt":"0.000003"}]},"reasoning":{"mandatory":true}`,
			providers.Model{Price: &providers.Price{PromptToken: 3e-6, CompletionToken: 2e-6}, RequiresReasoning: true},
		},
		{
			"openrouter", `"pricing":{"prompt":"0.000001","completion":"0.000005","input_cache_write":"0.00000125"}`,
			providers.Model{Price: &providers.Price{PromptToken: 1.25e-6, UncachedPromptToken: 1e-6, CompletionToken: 5e-6}},
		},
		{"openrouter", `"pricing":{"prompt":"0"},"context_length":null`, providers.Model{}},
		{
			"openrouter", `"architecture":{"output_modalities":["text","audio"]},"pricing":{"prompt":"0","completion":"0"}`,
			providers.Model{Chat: no},
		},
		{"openrouter", `"architecture":{"output_modalities":["embeddings"]}`, providers.Model{Chat: no}},
		{
			"requesty", `"api":"chat","model_lab":"Meta","input_price":1e-6,"output_price":5e-6,
			"pricing":[{"input_price":2e-6,"output_price":4e-6}],"context_window":200000,"supports_vision":true,
			"supports_tool_calling":false,"data_used_for_training":false,"data_retention":true,"data_retention_days":30`,
			providers.Model{
				Lab: "meta-llama", Chat: yes, Images: yes, Tools: no, ContextTokens: 200000, TrainedOn: no, RetentionDays: new(30),
				Price: &providers.Price{PromptToken: 2e-6, CompletionToken: 5e-6},
			},
		},
		{
			"together", `"type":"chat","pricing":{"hourly":0,"input":0.5,"output":2}`,
			providers.Model{Chat: yes, Price: &providers.Price{PromptToken: 5e-7, CompletionToken: 2e-6}},
		},
		{"together", `"type":"video","pricing":{"hourly":0,"input":0,"output":0}`, providers.Model{Chat: no}},
		{
			"cencori", `"types":["chat"],"available":false,"pricing":{"input_per_million":3,"output_per_million":15}`,
			providers.Model{Chat: yes, Retired: true, Price: &providers.Price{PromptToken: 3e-6, CompletionToken: 15e-6}},
		},
		{"llmapi", `"pricing":{"prompt":"3","completion":"15"}`, providers.Model{}}, // These prices cannot be per token.
		{"groq", `"active":false,"context_window":8192`, providers.Model{Retired: true, ContextTokens: 8192}},
		{"openai", `"shutdown_date":"2027-03-01"`, providers.Model{Expires: expiry}},
		{"mistral", `"deprecation":"2027-03-01T00:00:00Z"`, providers.Model{Expires: expiry, Deprecated: true}},
		{"openai-compatible", `"max_model_len":4096`, providers.Model{ContextTokens: 4096}},
		{
			"anthropic", `"lifecycle":"deprecated","line":"sonnet","retires_at":"2027-03-01T00:00:00Z","max_tokens":64000,
			"capabilities":{"image_input":{"supported":true}}`,
			providers.Model{
				Lab: "anthropic", Chat: yes, Images: yes, MaxOutputTokens: 64000, Line: "sonnet", Deprecated: true, Expires: expiry,
			},
		},
	} {
		page := `{"data":[null,{"id":""},{"id":"m",` + test.members + `}]}`
		if test.providerType == "together" { // Together's catalog is a bare array.
			page = gjson.Get(page, "data").Raw
		}
		models, err := listModelsByID(t, test.providerType, newPageHandler(page))
		test.expected.ID = "m"
		if diff := diffModel(test.expected, models["m"]); err != nil || len(models) != 1 || diff != "" {
			t.Errorf("%s, %s: listed %d models (error: %v), expected 1 (-expected +actual):\n%s",
				test.providerType, test.members, len(models), err, diff)
		}
	}
}

func TestListModels_EveryTypeFollowsPagination(t *testing.T) {
	const anthropicQuery = "lifecycle%5B%5D=active&lifecycle%5B%5D=deprecated&lifecycle%5B%5D=retired&limit=1000"
	defaultPages := map[string]string{"": `{"data":[{"id":"a"}],"has_more":true,"last_id":"a"}`, "after=a": `{"data":[{"id":"b"}]}`}
	pagesByType := map[string]map[string]string{
		"anthropic": {
			anthropicQuery:                 `{"data":[{"id":"a"}],"has_more":true,"last_id":"a"}`,
			"after_id=a&" + anthropicQuery: `{"data":[{"id":"b"}],"has_more":false,"last_id":"b"}`,
		},
		"google": {
			"pageSize=1000":             `{"models":[{"name":"models/a"}],"nextPageToken":"t"}`,
			"pageSize=1000&pageToken=t": `{"models":[{"name":"models/b"}]}`,
		},
		"openrouter": {
			"output_modalities=all":          `{"data":[{"id":"a"}],"total_count":2,"links":{"next":"https://a.invalid/models?offset=1"}}`,
			"offset=1&output_modalities=all": `{"data":[{"id":"b"}],"total_count":2,"links":{"next":null}}`,
		},
	}
	for _, providerType := range providers.ListTypes() {
		pageByQuery := pagesByType[providerType]
		if pageByQuery == nil {
			pageByQuery = defaultPages
		}
		models, err := listModelsByID(t, providerType, func(request capturedRequest) (int, string) {
			if strings.HasSuffix(request.URL.Host, ".invalid") || !strings.Contains(fmt.Sprint(request.Header), "sk-SECRET") {
				t.Errorf("%s: URL = %s, header = %v, expected the provider's host and the key", providerType, request.URL, request.Header)
			}
			return http.StatusOK, pageByQuery[request.URL.RawQuery]
		})
		if err != nil || len(models) != 2 {
			t.Errorf("%s: models = %v (error: %v), expected 2", providerType, models, err)
		}
	}
}

func TestListModels_RejectsIncompleteCatalog(t *testing.T) {
	for page, expected := range map[string]string{
		`{"data":[]}`:                                         "is empty",
		`{"data":[{"name":"a"}]}`:                             "is empty",
		`<html>SECRET`:                                        "is not JSON",
		`{"data":[{"id":"a"}`:                                 "is not JSON",
		`{"error":"SECRET"}`:                                  "is not a JSON array",
		`{"data":[{"id":"a"}],"total_count":2}`:               "is incomplete",
		`{"data":[{"id":"a"}],"has_more":true}`:               "is incomplete",
		`{"data":[{"id":"a"}],"has_more":true,"last_id":"a"}`: "more than 200 pages",
		`{"data":[` + strings.Repeat("0,", 50_000) + `0]}`:    "more than 50000 entries",
	} {
		models, err := listModelsByID(t, "openai", newPageHandler(page))
		_, isFailure := errors.AsType[*providers.Failure](err)
		if !isFailure || len(models) > 0 || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("page %.60s: error = %v, expected a failure with %q and no secret", page, err, expected)
		}
	}
}

func TestListModels_ResolvesRequestedAliases(t *testing.T) {
	const notServed = "(not served)"
	for _, test := range []struct {
		providerType, entries string
		expectedAliasOf       map[string]string
	}{
		{"openrouter", `{"id":"a/b:free","canonical_slug":"a/b-1"},{"id":"a/b","canonical_slug":"a/b-1"},{"id":"c/d"}`, map[string]string{
			"a/b-1": "a/b", "a/b:nitro": "a/b", "a/b:free:online": "a/b:free", "@preset/mine": "",
			"c/d:free": notServed, "e/f:floor": notServed,
		}},
		{"ollama", `{"id":"qwen3:latest"}`, map[string]string{"qwen3": "qwen3:latest", "qwen3:8b": notServed}},
		{"openai-compatible", `{"id":"/models/q.gguf","owned_by":"llamacpp"}`, map[string]string{"anything": ""}},
		{"mistral", `{"id":"a","name":"a","aliases":["a-latest"]}`, map[string]string{"a-latest": "a", "b": notServed}},
		{"requesty", `{"id":"a/b"}`, map[string]string{"policy/mine": "", "a/c": notServed}},
	} {
		for id, expected := range test.expectedAliasOf {
			models, err := listModelsByID(t, test.providerType, newPageHandler(`{"data":[`+test.entries+`]}`), id)
			model, isServed := models[id]
			if err != nil || isServed == (expected == notServed) || isServed && (model.AliasOf != expected || !model.Indirect) {
				t.Errorf("%s, id %s: model = %+v (error: %v), expected AliasOf %q", test.providerType, id, model, err, expected)
			}
		}
	}
}

func TestListModels_AnthropicLooksUpUnlistedAliases(t *testing.T) {
	aliasStatus := http.StatusOK
	handler := func(request capturedRequest) (int, string) {
		switch {
		case request.URL.Path == "/v1/models/alias":
			return aliasStatus, `{"id":"dated"}`
		case request.URL.Query().Has("lifecycle[]"): // Simulate a version of the API without the filter.
			return http.StatusBadRequest, "{}"
		}
		return newPageHandler(`{"data":[{"id":"dated"}]}`)(request)
	}

	models, err := listModelsByID(t, "anthropic", handler, "alias", "unknown")
	if err != nil || len(models) != 2 || models["alias"].AliasOf != "dated" {
		t.Errorf("models = %+v (error: %v), expected \"dated\" and its alias", models, err)
	}

	aliasStatus = http.StatusServiceUnavailable
	if models, err := listModelsByID(t, "anthropic", handler, "alias"); err == nil {
		t.Errorf("models = %+v after the alias lookup failed, expected an error", models)
	}
}

func TestListModels_EveryTypeReadsSimulatorCatalog(t *testing.T) {
	server := startSimulator(t)
	server.SetModel("m", simulator.Behaviour{ContextLength: 9000})
	for _, providerType := range providers.ListTypes() {
		lister := newProvider(t, providerType, server.URL, nil).(providers.ModelLister)
		models, err := lister.ListModels(t.Context(), "key", []string{"m", "unknown"})
		models = slices.DeleteFunc(models, func(model providers.Model) bool { return model.Retired })
		if err != nil || len(models) != 1 || models[0].ID != "m" || models[0].ContextTokens != 9000 {
			t.Errorf("%s: models = %+v (error: %v), expected only \"m\" with 9000 context tokens", providerType, models, err)
		}
	}
}
