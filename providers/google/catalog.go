package google

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/catalog"
)

type catalogReader struct{}

func (catalogReader) ReadCatalog(
	ctx context.Context, client *adapter.Client, key string, requestedIDs []string,
) ([]api.Model, *api.Failure) {
	list, failure := catalog.ReadPages(ctx, client, key, catalog.Layout{
		EntriesKey:  "models",
		Query:       url.Values{"pageSize": {"1000"}},
		AddEntry:    addCatalogEntry,
		ParseCursor: parseCursor,
	})
	if failure != nil {
		return nil, failure
	}

	for _, id := range list.FindMissingIDs(requestedIDs) {
		unprefixedID := strings.TrimPrefix(id, modelPrefix)
		if model, isListed := list.FindModel(unprefixedID); isListed {
			list.AddAlias(id, model)
			continue
		}
		// The model is retired, but its id still identifies the model family of its successor.
		family, _ := parseModelFamily(unprefixedID)
		list.Add(api.Model{ID: id, Lab: "google", Retired: true, Line: family})
	}
	return list.Models, nil
}

func parseCursor(page gjson.Result) url.Values {
	if token := page.Get("nextPageToken").Str; token != "" {
		return url.Values{"pageToken": {token}}
	}
	return nil
}

func addCatalogEntry(list *catalog.List, entry gjson.Result) {
	id := strings.TrimPrefix(entry.Get("name").Str, modelPrefix)
	model := api.Model{
		ID:              id,
		Lab:             "google",
		Chat:            catalog.ArrayContains(entry.Get("supportedGenerationMethods"), "generateContent"),
		Indirect:        strings.HasSuffix(id, "-latest"),
		ContextTokens:   catalog.ParseTokenCount(entry, "inputTokenLimit"),
		MaxOutputTokens: catalog.ParseTokenCount(entry, "outputTokenLimit"),
	}
	if catalog.IsNonChatID(id) {
		model.Chat = api.No
	}
	model.Line, model.Generation = parseModelFamily(id)
	if model.Line != "" {
		model.Images = api.Yes // The catalog omits this, but every model of these families accepts images.
	}
	list.Add(model)
}

var familyIDPattern = regexp.MustCompile(`^gemini-(?:(\d{1,3})(?:\.(\d{1,3}))?-)?(flash-lite|flash|pro)(-.*)?$`)

// parseModelFamily returns the model family of id, or "". Only an id of the exact form "gemini-VERSION-FAMILY" has a generation.
func parseModelFamily(id string) (family string, generation int64) {
	match := familyIDPattern.FindStringSubmatch(strings.ToLower(id))
	if match == nil || catalog.IsNonChatID(id) {
		return "", 0
	}
	if suffix := match[4]; suffix == "" {
		major, _ := strconv.ParseInt(match[1], 10, 64)
		minor, _ := strconv.ParseInt(match[2], 10, 64)
		generation = 1000*major + minor
	}
	return match[3], generation
}
