package openai

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/catalog"
)

// catalogReader reads the fields of every dialect, whose names do not conflict. A provider's
// catalog is therefore parsed the same way under its own type and under openai-compatible.
type catalogReader struct {
	query             url.Values
	findUnlistedModel func(list *catalog.List, id string) (api.Model, bool)
}

func (r catalogReader) ReadCatalog(
	ctx context.Context, client *adapter.Client, key string, requestedIDs []string,
) ([]api.Model, *api.Failure) {
	layout := catalog.Layout{EntriesKey: "data", Query: r.query, AddEntry: addCatalogEntry, ParseCursor: parseCursor}
	list, failure := catalog.ReadPages(ctx, client, key, layout)
	if failure != nil {
		return nil, failure
	}

	for _, id := range list.FindMissingIDs(requestedIDs) {
		model, isServed := list.FindModel(list.ResolveAlias(id))
		if !isServed && r.findUnlistedModel != nil {
			model, isServed = r.findUnlistedModel(list, id)
		}
		if isServed {
			list.AddAlias(id, model)
		}
	}
	return list.Models, nil
}

func parseCursor(page gjson.Result) url.Values {
	if next, err := url.Parse(page.Get("links.next").Str); err == nil && next.RawQuery != "" {
		return next.Query()
	}
	return catalog.ParseLastIDCursor(page, "after")
}

func addCatalogEntry(list *catalog.List, entry gjson.Result) {
	model := parseModel(entry)
	list.Add(model)

	for _, alias := range entry.Get("aliases").Array() {
		list.DeclareAlias(alias.Str, model.ID)
	}
	// A free variant has the same slug as the paid model, and the slug resolves to the paid model.
	if !strings.ContainsAny(model.ID, ":~") {
		list.DeclareAlias(entry.Get("canonical_slug").Str, model.ID)
	}
	// llama.cpp ignores the model id, and a proxy may list a wildcard.
	if entry.Get("owned_by").Str == "llamacpp" || strings.HasSuffix(model.ID, "*") {
		list.ServesAnyID = true
	}
}

func parseModel(entry gjson.Result) api.Model {
	getTristate := func(path string) api.Tristate { return catalog.ParseTristate(entry.Get(path)) }
	id := entry.Get("id").Str
	model := api.Model{
		ID:   id,
		Lab:  cmp.Or(catalog.NormalizeLab(entry.Get("model_lab").Str), catalog.InferLab(id)),
		Chat: inferChatSupport(id, entry),
		Images: cmp.Or(catalog.ArrayContains(entry.Get("architecture.input_modalities"), "image"),
			getTristate("supports_vision"), getTristate("capabilities.vision")),
		Tools: cmp.Or(catalog.ArrayContains(entry.Get("supported_parameters"), "tools"),
			getTristate("supports_tool_calling"), getTristate("capabilities.function_calling")),
		ContextTokens: catalog.ParseTokenCount(entry,
			"context_length", "context_window", "max_context_length", "max_model_len"),
		MaxOutputTokens: catalog.ParseTokenCount(entry,
			"top_provider.max_completion_tokens", "max_output_tokens", "max_completion_tokens"),
		Price:             parsePrice(id, entry),
		Created:           catalog.ParseTime(entry.Get("created")),
		Expires:           cmp.Or(catalog.ParseTime(entry.Get("expiration_date")), catalog.ParseTime(entry.Get("shutdown_date"))),
		Retired:           getTristate("active") == api.No || getTristate("available") == api.No,
		TrainedOn:         getTristate("data_used_for_training"),
		RetentionDays:     parseRetentionDays(entry),
		RequiresReasoning: entry.Get("reasoning.mandatory").Bool(),
	}

	// Mistral gives a deprecation date, and lists each alias as a model.
	if deprecation := catalog.ParseTime(entry.Get("deprecation")); !deprecation.IsZero() {
		model.Expires = deprecation
		model.Deprecated = true
	}
	if name := entry.Get("name").Str; entry.Get("aliases").IsArray() && name != id {
		model.AliasOf = name
	}

	// Ids under "openrouter/" are routers, or models whose lab OpenRouter does not disclose.
	model.Indirect = model.AliasOf != "" ||
		strings.HasPrefix(id, "~") || strings.HasPrefix(id, "openrouter/") || strings.HasSuffix(id, ":batch")
	return model
}

func inferChatSupport(id string, entry gjson.Result) api.Tristate {
	outputs := entry.Get("architecture.output_modalities")
	if catalog.IsNonChatID(path.Base(id)) ||
		catalog.ArrayContains(outputs, "audio") == api.Yes || catalog.ArrayContains(outputs, "image") == api.Yes {
		return api.No
	}

	declared := cmp.Or(
		catalog.ArrayContains(outputs, "text"),
		catalog.ParseTristate(entry.Get("capabilities.completion_chat")),
		catalog.ArrayContains(entry.Get("types"), "chat"),
	)
	switch modelType := cmp.Or(entry.Get("api").Str, entry.Get("type").Str); {
	case declared != api.Unknown || modelType == "" || modelType == "model":
		return declared
	case modelType == "chat":
		return api.Yes
	}
	return api.No
}

// indefiniteRetentionDays represents a retention period that the catalog does not specify.
const indefiniteRetentionDays = 36_500

func parseRetentionDays(entry gjson.Result) *int {
	days := entry.Get("data_retention_days")
	switch retains := catalog.ParseTristate(entry.Get("data_retention")); {
	case days.Num > 0:
		return new(int(min(days.Num, indefiniteRetentionDays)))
	case retains == api.Yes || days.Num < 0:
		return new(indefiniteRetentionDays)
	case retains == api.No || days.Type == gjson.Number:
		return new(0)
	}
	return nil
}
