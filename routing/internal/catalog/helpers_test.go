package catalog_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/catalog"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recordingTime is when the recorded catalogs were fetched.
var recordingTime = time.Date(2026, 2, 19, 12, 0, 0, 0, time.UTC)

func newModelLister(t testing.TB, providerType, baseURL string) providers.ModelLister {
	t.Helper()
	provider, err := providers.New(providers.Config{Type: providerType, BaseURL: baseURL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(providers.CloseIdleConnections)
	return provider.(providers.ModelLister)
}

// parseCatalog serves responseBody as a model list, and fetches it through the adapter of providerType.
func parseCatalog(t testing.TB, providerType, responseBody string, requestedIDs ...string) *catalog.Catalog {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/models") {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		_, _ = io.WriteString(w, responseBody)
	}))
	defer server.Close()

	models, err := newModelLister(t, providerType, server.URL).ListModels(t.Context(), "key", requestedIDs)
	if err != nil {
		t.Fatal(err)
	}
	return catalog.New(models, requestedIDs, recordingTime)
}

func readRecordedResponse(t testing.TB, name string) string {
	return string(testkit.ReadSharedData(t, "providers", "models", name+"-2026-02-19.json"))
}

func loadOpenRouterCatalog(t testing.TB, requestedIDs ...string) *catalog.Catalog {
	return parseCatalog(t, "openrouter", readRecordedResponse(t, "openrouter"), requestedIDs...)
}

// resolveListWithDefaults resolves spec at recordingTime with the default trust policy.
func resolveListWithDefaults(spec catalog.ListSpec, source *catalog.Catalog) catalog.ResolvedList {
	return catalog.ResolveList(spec, source, catalog.Trust{}, recordingTime)
}

func listEntryIDs(resolved catalog.ResolvedList) (ids []string) {
	for _, entry := range resolved.Entries {
		ids = append(ids, entry.ID)
	}
	return ids
}

func assertEntryIDs(t *testing.T, resolved catalog.ResolvedList, expected ...string) {
	t.Helper()
	if actual := listEntryIDs(resolved); !slices.Equal(actual, expected) {
		t.Errorf("entry IDs differ\nactual:   %q\nexpected: %q\ndropped:  %v", actual, expected, resolved.Dropped)
	}
}
