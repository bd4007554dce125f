package openaijson

import (
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/jsonscan"
)

// maxUsageNumber is the highest plausible token count or cost.
const maxUsageNumber = 1e9

// ReadUsage reads a usage object into usage. It ignores implausible values, which would be recorded as spend.
func ReadUsage(scanner *jsonscan.Scanner, usage *api.Usage) {
	var costDetails, totalTokens string
	var isBYOK bool
	for key := range scanner.ReadMembers() {
		switch key {
		case "prompt_tokens":
			if value, ok := parseUsageNumber(scanner.ReadRaw()); ok {
				usage.PromptTokens = int(value)
			}
		case "completion_tokens":
			if value, ok := parseUsageNumber(scanner.ReadRaw()); ok {
				usage.CompletionTokens = int(value)
			}
		case "total_tokens":
			totalTokens = scanner.ReadRaw()
		case "prompt_tokens_details":
			readPromptDetails(scanner, usage)
		case "cost":
			if value, ok := parseUsageNumber(scanner.ReadRaw()); ok {
				usage.CostUSD = value
				usage.CostKnown = true
			}
		case "is_byok":
			isBYOK = scanner.ReadRaw() == "true"
		case "cost_details":
			costDetails = scanner.ReadRaw()
		}
	}

	// Some providers count reasoning tokens in total_tokens but not in completion_tokens.
	if totalTokens != "" && usage.PromptTokens != 0 {
		total, _ := parseUsageNumber(totalTokens)
		usage.CompletionTokens = max(usage.CompletionTokens, int(total)-usage.PromptTokens)
	}
	// If OpenRouter uses the account's own key at a host, cost is only its fee, and the host bills the rest.
	if isBYOK {
		upstreamCost, ok := parseUsageNumber(gjson.Get(costDetails, "upstream_inference_cost").Raw)
		usage.CostUSD += upstreamCost
		usage.CostKnown = ok
	}
}

func readPromptDetails(scanner *jsonscan.Scanner, usage *api.Usage) {
	for key := range scanner.ReadMembers() {
		if key == "cache_write_tokens" {
			tokens, _ := parseUsageNumber(scanner.ReadRaw())
			usage.CacheWriteTokens = int(tokens)
		}
	}
}

func parseUsageNumber(text string) (float64, bool) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && value >= 0 && value <= maxUsageNumber {
		return value, true
	}
	return 0, false
}
