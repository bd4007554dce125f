package catalog_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/catalog"
	"github.com/evalloop/evalloop/routing/state"
)

// The storage key and format of a catalog, on disk and in the store.
const (
	goldenKey      = "8b2331ed181865328af908b4f833a7b69a38b3e780799272628ad33e7c2cf149"
	goldenDocument = `{"checkedAt":"2026-02-19T12:00:00Z","asked":["minimal"],"models":[{"id":"lab/model\u003c1\u003e",` +
		`"lab":"lab","chat":1,"images":2,"tools":1,"indirect":true,"aliasOf":"lab/base","contextTokens":128000,"maxOutputTokens":4096,` +
		`"price":{"promptToken":1.25e-7,"completionToken":0.000005,"request":0.01,"image":0.002,"uncachedPromptToken":1e-7},` +
		`"created":"2026-02-19T12:00:00Z","expires":"2027-02-19T12:00:00Z","retired":true,"deprecated":true,"line":"line",` +
		`"generation":7,"trainedOn":2,"retentionDays":0,"mustReason":true},{"id":"minimal"}]}`
)

var goldenTime = time.Date(2026, 2, 19, 12, 0, 0, 0, time.UTC)

var goldenModels = []providers.Model{
	{
		ID:              "lab/model<1>",
		Lab:             "lab",
		Chat:            providers.Yes,
		Images:          providers.No,
		Tools:           providers.Yes,
		Indirect:        true,
		AliasOf:         "lab/base",
		ContextTokens:   128_000,
		MaxOutputTokens: 4096,
		Price: &providers.Price{
			PromptToken: 1.25e-7, CompletionToken: 5e-6, Request: 0.01, Image: 0.002, UncachedPromptToken: 1e-7,
		},
		Created:           goldenTime,
		Expires:           goldenTime.AddDate(1, 0, 0),
		Retired:           true,
		Deprecated:        true,
		Line:              "line",
		Generation:        7,
		TrainedOn:         providers.No,
		RetentionDays:     new(0),
		RequiresReasoning: true,
	},
	{ID: "minimal"},
}

// staticLister returns a fixed list of models, or an error if it is empty.
type staticLister []providers.Model

func (l staticLister) ListModels(context.Context, string, []string) ([]providers.Model, error) {
	if len(l) == 0 {
		return nil, errors.New("down")
	}
	return l, nil
}

// loadGoldenSource runs a cache's initial load, and returns the resulting catalog.
func loadGoldenSource(t *testing.T, options catalog.Options, lister staticLister) *catalog.Catalog {
	options.Now = func() time.Time { return goldenTime }
	options.Sources = []catalog.Source{
		{Name: "main", Identity: "openrouter https://example.com", ModelIDs: []string{"minimal"}, ModelLister: lister},
	}
	cache := catalog.NewCache(options)
	defer cache.Close()
	cache.Start(t.Context())
	return cache.Get("main")
}

func TestCache_WritesGoldenKeyAndDocument(t *testing.T) {
	options := catalog.Options{Dir: t.TempDir(), Store: state.NewMemory()}
	loadGoldenSource(t, options, goldenModels)

	file, err := os.ReadFile(filepath.Join(options.Dir, goldenKey+".json"))
	if err != nil || string(file) != goldenDocument {
		t.Errorf("file content = %s (error %v)\nexpected %s", file, err, goldenDocument)
	}
	entry, err := options.Store.Get(t.Context(), state.BucketCatalogs, goldenKey)
	if err != nil || string(entry.Value) != goldenDocument {
		t.Errorf("stored value = %s (error %v)\nexpected %s", entry.Value, err, goldenDocument)
	}
}

func TestCache_ReadsGoldenKeyAndDocument(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, goldenKey+".json"), []byte(goldenDocument), 0o600); err != nil {
		t.Fatal(err)
	}
	restored := loadGoldenSource(t, catalog.Options{Dir: dir}, nil)
	if restored == nil {
		t.Fatal("Get() = nil, expected the persisted catalog")
	}
	if diff := cmp.Diff(goldenModels, restored.Models); diff != "" {
		t.Errorf("restored models differ (-expected +actual):\n%s", diff)
	}
}
