package gemini

import (
	"strconv"
	"strings"
)

const versionLatest = 99

// parseVersion returns 2.5 for "gemini-2.5-flash", versionLatest for an alias such as
// "gemini-flash-latest", and 0 for another family, such as Gemma.
func parseVersion(model string) float64 {
	_, suffix, isGemini := strings.Cut(model, "gemini-")
	number, _, _ := strings.Cut(suffix, "-")
	version, err := strconv.ParseFloat(number, 64)
	if isGemini && err != nil {
		return versionLatest
	}
	return version
}

// encodeThinkingConfig returns the raw thinkingConfig, or "" to omit it.
func (e *requestEncoder) encodeThinkingConfig() string {
	switch {
	case e.Effort == "" || e.version < 2.5:
		return ""
	case e.version >= 3:
		return `{"thinkingLevel":"` + e.selectThinkingLevel() + `","includeThoughts":` + strconv.FormatBool(e.IsReasoningEnabled()) + "}"
	case e.IsReasoningEnabled():
		return `{"thinkingBudget":` + strconv.Itoa(e.GetThinkingBudget()) + `,"includeThoughts":true}`
	case strings.Contains(e.Model, "-pro"):
		return `{"thinkingBudget":128}` // Pro models cannot go below this budget.
	}
	return `{"thinkingBudget":0}`
}

// selectThinkingLevel returns the thinkingLevel for the conversation's reasoning effort. It uses only the levels that all
// models of version 3 support. No level disables thinking.
func (e *requestEncoder) selectThinkingLevel() string {
	switch e.Effort {
	case "none", "minimal", "low":
		return "LOW"
	case "medium":
		if !strings.Contains(e.Model, "gemini-3-pro") {
			return "MEDIUM"
		}
	}
	return "HIGH"
}
