package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/catalog"
)

const lifecycleFilter = "lifecycle[]"

type catalogReader struct{}

func (catalogReader) ReadCatalog(
	ctx context.Context, client *adapter.Client, key string, requestedIDs []string,
) ([]api.Model, *api.Failure) {
	layout := catalog.Layout{
		EntriesKey: "data",
		// Retired models, and so their model families, are listed only if the filter includes them.
		Query:       url.Values{"limit": {"1000"}, lifecycleFilter: {"active", "deprecated", "retired"}},
		AddEntry:    func(list *catalog.List, entry gjson.Result) { list.Add(parseModel(entry)) },
		ParseCursor: func(page gjson.Result) url.Values { return catalog.ParseLastIDCursor(page, "after_id") },
	}
	list, failure := catalog.ReadPages(ctx, client, key, layout)
	if failure != nil && failure.Status == http.StatusBadRequest { // This version of the API may lack the filter.
		layout.Query.Del(lifecycleFilter)
		list, failure = catalog.ReadPages(ctx, client, key, layout)
	}
	if failure != nil {
		return nil, failure
	}

	// Aliases are not listed, so each missing id needs its own request.
	for _, id := range list.FindMissingIDs(requestedIDs) {
		modelURL := client.Endpoint.GetCatalogURL().JoinPath(url.PathEscape(id))
		entry, failure := catalog.FetchJSON(ctx, client, modelURL, key)
		if failure != nil && failure.Status != http.StatusNotFound {
			return nil, failure
		}
		if model := parseModel(entry); model.ID != "" {
			list.AddAlias(id, model)
		}
	}
	return list.Models, nil
}

func parseModel(entry gjson.Result) api.Model {
	lifecycle := cmp.Or(entry.Get("lifecycle").Str, "active")
	model := api.Model{
		ID:              entry.Get("id").Str,
		Lab:             "anthropic",
		Chat:            api.Yes,
		Images:          catalog.ParseTristate(entry.Get("capabilities.image_input.supported")),
		ContextTokens:   catalog.ParseTokenCount(entry, "max_input_tokens"),
		MaxOutputTokens: catalog.ParseTokenCount(entry, "max_tokens"),
		Created:         catalog.ParseTime(entry.Get("created_at")),
		Expires:         catalog.ParseTime(entry.Get("retires_at")),
		Retired:         lifecycle == "retired",
		Deprecated:      lifecycle == "deprecated",
		Line:            entry.Get("line").Str,
	}
	if model.Line != "" && lifecycle == "active" {
		model.Generation = max(1, model.Created.Unix())
	}
	return model
}
