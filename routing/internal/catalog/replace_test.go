package catalog_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/routing/internal/catalog"
)

// anthropicResponse is synthetic, because the recorded response has no lifecycle fields.
const anthropicResponse = `{"data":[
	{"id":"opus-6","line":"opus","lifecycle":"active","created_at":"2026-02-01T00:00:00Z"},
	{"id":"sonnet-7","line":"sonnet","lifecycle":"deprecated","created_at":"2026-01-07T00:00:00Z"},
	{"id":"sonnet-6","line":"sonnet","lifecycle":"active","created_at":"2026-01-06T00:00:00Z",
		"capabilities":{"image_input":{"supported":false}}},
	{"id":"sonnet-5","line":"sonnet","lifecycle":"active","created_at":"2026-01-05T00:00:00Z",
		"capabilities":{"image_input":{"supported":true}}},
	{"id":"sonnet-4","line":"sonnet","lifecycle":"deprecated","retires_at":"2026-02-24T00:00:00Z"},
	{"id":"sonnet-3","line":"sonnet","lifecycle":"retired"},
	{"id":"haiku-3","line":"haiku","lifecycle":"retired"},
	{"id":"instant-1","line":null,"lifecycle":"retired"}]}`

var replaceRetired = catalog.Discover{ReplaceRetired: true}

type replacementCase struct {
	// configured and expected are space-separated model IDs.
	configured     string
	expected       string
	requiresImages bool
	trust          catalog.Trust
}

func runReplacementCases(t *testing.T, providerType, responseBody string, cases map[string]replacementCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			modelIDs := strings.Fields(test.configured)
			spec := catalog.ListSpec{ModelIDs: modelIDs, RequiresImages: test.requiresImages, Discover: replaceRetired}
			resolved := catalog.ResolveList(spec, parseCatalog(t, providerType, responseBody, modelIDs...), test.trust, recordingTime)
			assertEntryIDs(t, resolved, strings.Fields(test.expected)...)
		})
	}
}

func TestResolveList_ReplacesRetiredAnthropicModelWithNewestInModelFamily(t *testing.T) {
	runReplacementCases(t, "anthropic", anthropicResponse, map[string]replacementCase{
		"successor takes the same index":    {configured: "sonnet-3 opus-6", expected: "sonnet-6 opus-6"},
		"replaces model retiring in a week": {configured: "sonnet-4", expected: "sonnet-6"},
		"keeps deprecated model":            {configured: "sonnet-7", expected: "sonnet-7"},
		"skips configured successor":        {configured: "sonnet-3 sonnet-6", expected: "sonnet-5 sonnet-6"},
		"uses each successor once":          {configured: "sonnet-3 sonnet-4", expected: "sonnet-6 sonnet-5"},
		"requires image input":              {configured: "sonnet-3", requiresImages: true, expected: "sonnet-5"},
		"skips blocked successor": {
			configured: "sonnet-3",
			trust:      catalog.Trust{Block: []string{"sonnet-6"}},
			expected:   "sonnet-5",
		},
		"skips untrusted lab":           {configured: "sonnet-3", trust: catalog.Trust{Labs: []string{"google"}}},
		"ignores other model families":  {configured: "haiku-3"},
		"does not infer family from ID": {configured: "sonnet-2 instant-1"},
	})
}

func TestResolveList_ReplacesRetiredGoogleModelWithHighestStableVersion(t *testing.T) {
	runReplacementCases(t, "google", readRecordedResponse(t, "gemini"), map[string]replacementCase{
		"selects highest stable version": {
			configured: "gemini-1.5-flash gemini-1.5-pro-002",
			expected:   "gemini-2.5-flash gemini-2.5-pro",
		},
		"flash-lite is a separate model family": {
			configured:     "gemini-2.0-flash-lite-preview-02-05",
			requiresImages: true,
			expected:       "gemini-2.5-flash-lite",
		},
		"keeps listed models": {
			configured: "gemini-2.0-flash models/gemini-3-pro-preview",
			expected:   "gemini-2.0-flash models/gemini-3-pro-preview",
		},
		"skips configured successor": {
			configured: "gemini-1.5-flash models/gemini-2.5-flash",
			expected:   "gemini-2.0-flash models/gemini-2.5-flash",
		},
		"skips previews and aliases": {
			configured: "gemini-1.5-pro gemini-2.5-pro",
			expected:   "gemini-2.5-pro",
		},
		"does not replace other model types": {
			configured: "gemini-2.0-flash-preview-image-generation text-embedding-004 gemma-2-9b-it",
		},
	})
}

func TestResolveList_ComparesGoogleVersionsNumerically(t *testing.T) {
	const response = `{"models":[{"name":"models/gemini-3.9-flash"},{"name":"models/gemini-3.10-flash"},{"name":"models/gemini-3-flash"},
		{"name":"models/gemini-4-flash-001"},{"name":"models/gemini-4-flash-lite"}]}`
	runReplacementCases(t, "google", response, map[string]replacementCase{
		"3.10 is newer than 3.9": {configured: "gemini-2.0-flash", expected: "gemini-3.10-flash"},
	})
}

func TestResolveList_ReplacementIsOptInAndReported(t *testing.T) {
	modelIDs := []string{"sonnet-4", "haiku-3", "sonnet-2"}
	source := parseCatalog(t, "anthropic", anthropicResponse, modelIDs...)
	resolved := resolveListWithDefaults(catalog.ListSpec{ModelIDs: modelIDs}, source)
	if len(resolved.Entries) != 0 || len(resolved.Dropped) != 3 {
		t.Errorf("result without ReplaceRetired = %+v, expected 0 entries and 3 dropped models", resolved)
	}

	const (
		expiring = "model expiry date is 2026-02-24"
		retired  = "model is retired by the provider"
		unlisted = "model is not in the provider's catalog"
	)
	expected := catalog.ResolvedList{
		Entries: []catalog.Entry{{ID: "sonnet-6", Model: source.Lookup("sonnet-6"), Origin: "replaces sonnet-4"}},
		Dropped: []catalog.DroppedModel{
			{ID: "sonnet-4", Reason: expiring},
			{ID: "haiku-3", Reason: retired},
			{ID: "sonnet-2", Reason: unlisted},
		},
		Replaced: []catalog.Replacement{{From: "sonnet-4", To: "sonnet-6", Reason: expiring}},
		Unreplaced: []catalog.FailedReplacement{
			{
				ID:     "haiku-3",
				Reason: retired,
				Note:   "model family haiku has no other active model that meets the list requirements and the trust policy",
			},
			{ID: "sonnet-2", Reason: unlisted, Note: "the catalog does not specify the model family"},
		},
	}
	actual := resolveListWithDefaults(catalog.ListSpec{ModelIDs: modelIDs, Discover: replaceRetired}, source)
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("resolved list differs (-expected +actual):\n%s", diff)
	}
}
