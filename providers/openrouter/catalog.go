package openrouter

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/catalog"
)

// allModalitiesQuery makes OpenRouter list more than its text models. Without it, a configured
// embedding model would appear to be retired and would have no price.
var allModalitiesQuery = url.Values{"output_modalities": {"all"}}

// dynamicVariants are the suffixes that apply to any model. Others, such as "free", exist only if listed.
var dynamicVariants = []string{"nitro", "floor", "exacto", "online"}

// findVariant resolves a preset, or a listed model followed by dynamicVariants.
func findVariant(list *catalog.List, id string) (api.Model, bool) {
	if strings.Contains(id, "@preset/") {
		return api.Model{}, true
	}
	colonIndex := strings.LastIndexByte(id, ':')
	variant := strings.ToLower(id[colonIndex+1:])
	if colonIndex < 0 || !slices.Contains(dynamicVariants, variant) {
		return api.Model{}, false
	}

	baseID := id[:colonIndex]
	model, ok := list.FindModel(cmp.Or(list.ResolveAlias(baseID), baseID))
	if !ok {
		model, ok = findVariant(list, baseID)
	}
	if variant == "online" { // Web searches cost extra, even on a free model.
		model.Price = nil
	}
	return model, ok
}
