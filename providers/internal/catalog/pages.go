package catalog

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/schema"
)

// Limits on a catalog. Each page is also limited to api.MaxReplyBytes.
const (
	maxPages   = 200
	maxEntries = 50_000
)

// Layout describes the pages of a provider's catalog.
type Layout struct {
	// EntriesKey is the member that holds a page's entries, unless the page is a bare array.
	EntriesKey string
	// Query is added to the request for every page.
	Query url.Values
	// AddEntry parses one entry into list.
	AddEntry func(list *List, entry gjson.Result)
	// ParseCursor returns the query parameters of the page after page, or nil if page is the last.
	ParseCursor func(page gjson.Result) url.Values
}

// ReadPages reads the whole catalog. It requests only client's catalog URL, whatever URL a page links to.
func ReadPages(ctx context.Context, client *adapter.Client, key string, layout Layout) (*List, *api.Failure) {
	list := &List{indexByID: map[string]int{}, idByAlias: map[string]string{}}
	entryCount := 0 // It includes the entries that list skips.
	var cursor url.Values
	for range maxPages {
		page, failure := FetchJSON(ctx, client, buildPageURL(client, layout.Query, cursor), key)
		if failure != nil {
			return nil, failure
		}
		entries := page
		if !page.IsArray() {
			entries = page.Get(layout.EntriesKey)
		}
		if !entries.IsArray() {
			return nil, newCatalogFailure("is not a JSON array; check its baseUrl")
		}

		for _, entry := range entries.ForEach {
			entryCount++
			if entryCount > maxEntries {
				return nil, newCatalogFailure(fmt.Sprintf("has more than %d entries", maxEntries))
			}
			layout.AddEntry(list, entry)
		}

		cursor = layout.ParseCursor(page)
		if cursor == nil {
			return list, validateCompleteness(list, entryCount, page)
		}
	}
	return nil, newCatalogFailure(fmt.Sprintf("has more than %d pages", maxPages))
}

func buildPageURL(client *adapter.Client, commonQuery, cursor url.Values) *url.URL {
	pageURL := *client.Endpoint.GetCatalogURL()
	query := pageURL.Query()
	maps.Copy(query, commonQuery)
	maps.Copy(query, cursor)
	pageURL.RawQuery = query.Encode()
	return &pageURL
}

// FetchJSON returns the JSON document at target, a URL of the catalog.
func FetchJSON(ctx context.Context, client *adapter.Client, target *url.URL, key string) (gjson.Result, *api.Failure) {
	body, failure := client.Get(ctx, target, key)
	if failure != nil {
		return gjson.Result{}, failure
	}
	text, err := schema.DecodeText(body)
	if err != nil || schema.ValidateJSON(text) != nil {
		return gjson.Result{}, newCatalogFailure("is not JSON; check its baseUrl")
	}
	return gjson.Parse(text), nil
}

// ParseLastIDCursor returns the cursor of a page that has has_more and last_id, as the query parameter name.
func ParseLastIDCursor(page gjson.Result, name string) url.Values {
	if lastID := page.Get("last_id").Str; lastID != "" && page.Get("has_more").Bool() {
		return url.Values{name: {lastID}}
	}
	return nil
}

// validateCompleteness rejects a partial catalog, whose missing models would be treated as retired.
func validateCompleteness(list *List, entryCount int, lastPage gjson.Result) *api.Failure {
	switch {
	case len(list.Models) == 0:
		return newCatalogFailure("is empty")
	case lastPage.Get("total_count").Int() > int64(entryCount) || lastPage.Get("has_more").Bool():
		return newCatalogFailure("is incomplete, according to its total_count or has_more")
	}
	return nil
}

func newCatalogFailure(problem string) *api.Failure {
	return &api.Failure{Kind: api.KindBadOutput, Status: http.StatusOK, Message: "the provider's model catalog " + problem}
}
