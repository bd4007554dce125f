package openai

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

func encodeEffortMember(effort string) string {
	if effort == "" {
		return ""
	}
	return `"reasoning_effort":` + rawjson.Quote(effort)
}

// ResolveHostedEffort returns the reasoning effort of call, like api.Call.ResolveEffort, for hosts of open models. gpt-oss
// requires reasoning, which most catalogs do not state.
func ResolveHostedEffort(call api.Call) string {
	effort := call.ResolveEffort()
	if effort == "none" && strings.Contains(call.Model, "gpt-oss") {
		return "low"
	}
	return effort
}

// encodeGroqReasoning returns Groq's reasoning member for call, or "". It sends effort levels only to gpt-oss. Qwen's
// reasoning is either on or off, and the other models reject the member.
func encodeGroqReasoning(call api.Call) string {
	effort := ResolveHostedEffort(call)
	if strings.Contains(call.Model, "gpt-oss") || (effort == "none" && strings.Contains(call.Model, "qwen")) {
		return encodeEffortMember(effort)
	}
	return ""
}

// encodeMistralReasoning returns Mistral's reasoning member for call, or "". It rounds the effort to the two levels that
// all of Mistral's adjustable models support.
func encodeMistralReasoning(call api.Call) string {
	switch effort := call.ResolveEffort(); effort {
	case "low":
		return encodeEffortMember("none")
	case "medium":
		return encodeEffortMember("high")
	default:
		return encodeEffortMember(effort)
	}
}

func encodeTogetherReasoning(call api.Call) string {
	effort := ResolveHostedEffort(call)
	if effort == "none" {
		return `"reasoning":{"enabled":false}`
	}
	return encodeEffortMember(effort)
}

// Versions of OpenAI's reasoning models, as parseGPTVersion returns them. The catalog has none of this.
const (
	versionOSeries = 1
	versionGPT5    = 500
	// From versionGPT51, reasoning can be disabled. Up to versionGPT54 that is the default.
	versionGPT51 = 501
	// From versionGPT54, chat completions reject tools unless reasoning is disabled.
	versionGPT54 = 504
)

var reasoningModelPattern = regexp.MustCompile(`^(?:ft:)?(?:o\d|gpt-([5-9])(?:\.(\d+))?\b)`)

// parseGPTVersion returns 100*major + minor, versionOSeries, or 0 for a model without reasoning.
func parseGPTVersion(model string) int {
	match := reasoningModelPattern.FindStringSubmatch(model)
	switch {
	case match == nil || strings.Contains(model, "-chat"):
		return 0
	case match[1] == "":
		return versionOSeries
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return 100*major + minor
}

// resolveGPTEffort returns the reasoning effort to send for call to a GPT model of the given version. It never overrides
// an effort that the request sets, even if OpenAI will reject it.
func resolveGPTEffort(call api.Call, version int) string {
	effort := call.ResolveEffort()
	switch {
	case version == 0:
		return ""
	case version >= versionGPT54 && call.Request.HasTools && !call.Request.HasReasoningOption() && !call.RequiresReasoning():
		return "none"
	case effort == "none" && version == versionGPT5:
		return "minimal"
	case effort == "none" && version == versionOSeries:
		return "low"
	}
	return effort
}

func encodeGPTReasoning(call api.Call) string {
	if call.ResolveEffort() == "" && !call.Request.HasTools {
		return "" // No version needs a member in this case, so skip the regular expression.
	}
	return encodeEffortMember(resolveGPTEffort(call, parseGPTVersion(call.Model)))
}

// isSamplingRejectedByGPT reports whether the model will reason, and so reject temperature and top_p.
func isSamplingRejectedByGPT(call api.Call) bool {
	version := parseGPTVersion(call.Model)
	effort := cmp.Or(resolveGPTEffort(call, version), call.Request.GetMember("reasoning_effort").Str)
	isDisabledByDefault := version >= versionGPT51 && version <= versionGPT54
	return version != 0 && effort != "none" && (effort != "" || !isDisabledByDefault)
}
