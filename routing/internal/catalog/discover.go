package catalog

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/providers"
)

// minContextTokens is the smallest context window of a discovered model.
const minContextTokens = 32_000

// appendDiscovered fills the list to its target length with models from the catalog.
func (r *resolver) appendDiscovered() {
	var priceLimit Fill
	var missingCount int
	switch discover := r.spec.Discover; {
	case discover.Fill != nil:
		priceLimit = *discover.Fill
		missingCount = cmp.Or(discover.Max, DefaultDiscoverMax)
	case r.spec.FillFreePool:
		missingCount = FreePoolSize
	default:
		return
	}
	for _, entry := range r.result.Entries {
		if !r.spec.requiresImageInput() || entry.Model == nil || entry.Model.Images != providers.No {
			missingCount--
		}
	}

	candidates := r.findCandidates(func(model *providers.Model) bool {
		return model.ContextTokens >= minContextTokens && priceLimit.allowsPrice(model.Price)
	})
	sortModelsForTier(r.spec.Tier, candidates)
	for _, model := range candidates[:max(0, min(missingCount, len(candidates)))] {
		r.result.Entries = append(r.result.Entries, Entry{ID: model.ID, Model: model, Origin: originDiscovered})
	}
}

// sortModelsForTier sorts models by ascending size for the fast tier and by descending size for the other tiers, and then
// newest first. If tier is empty, free models sort last, because their failures correlate with those of the free lists.
func sortModelsForTier(tier string, models []*providers.Model) {
	sortKeys := make(map[*providers.Model]float64, len(models))
	for _, model := range models {
		switch tier {
		case "":
			if isFree(model.Price) {
				sortKeys[model] = 1
			}
		case tierFast:
			sortKeys[model] = estimateModelSize(model.ID)
		default:
			sortKeys[model] = -estimateModelSize(model.ID)
		}
	}
	slices.SortFunc(models, func(a, b *providers.Model) int {
		return cmp.Or(cmp.Compare(sortKeys[a], sortKeys[b]), b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
	})
}

// Assumed sizes, in billions of parameters, for an ID that contains no parameter count.
const (
	smallModelSize   = 20
	defaultModelSize = 70
	largeModelSize   = 400
)

var (
	// parameterCountPattern matches "70b", "1.2b", "8x7b" and "1t", but not the active parameter count in "a3b".
	parameterCountPattern = regexp.MustCompile(`(?:^|[-_:])e?(?:(\d+)x)?(\d+(?:\.\d+)?)([bt])\b`)
	smallModelPattern     = regexp.MustCompile(`\b(nano|micro|tiny|mini|lite|small|flash|air|haiku)\b`)
	largeModelPattern     = regexp.MustCompile(`\b(large|max|pro|ultra|opus|r1)\b`)
)

// estimateModelSize infers billions of parameters from id, because no catalog reports model sizes.
func estimateModelSize(id string) float64 {
	name := strings.ToLower(path.Base(id))
	switch match := parameterCountPattern.FindStringSubmatch(name); {
	case match != nil:
		expertCount, _ := strconv.ParseFloat(cmp.Or(match[1], "1"), 64)
		size, _ := strconv.ParseFloat(match[2], 64)
		if match[3] == "t" {
			size *= 1000
		}
		return expertCount * size
	case smallModelPattern.MatchString(name):
		return smallModelSize
	case largeModelPattern.MatchString(name):
		return largeModelSize
	}
	return defaultModelSize
}
