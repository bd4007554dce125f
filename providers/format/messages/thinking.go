package messages

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

// The first Claude version with each behaviour, as 10*major + minor.
const (
	versionAdaptiveThinking = 46 // accepts an effort instead of a token budget
	versionRejectsSampling  = 47
	versionThinksByDefault  = 50
	versionLatest           = 99
)

// minThinkingBudget is Anthropic's lower limit on budget_tokens.
const minThinkingBudget = 1024

// parseClaudeVersion returns 45 for "claude-opus-4-5-20251101", and versionLatest for an id without a version.
func parseClaudeVersion(model string) int {
	var digits []int
	for word := range strings.SplitSeq(model, "-") {
		if len(word) == 1 && word[0]-'0' <= 9 {
			digits = append(digits, int(word[0]-'0'))
		}
	}
	switch len(digits) {
	case 0:
		return versionLatest
	case 1:
		return 10 * digits[0]
	}
	return 10*digits[0] + digits[1]
}

// resolveThinking returns the raw values of "thinking" and output_config.effort. Either may be "".
func (e *requestEncoder) resolveThinking() (thinking string, effort rawjson.String) {
	switch {
	case e.NativeThinking != "":
		return e.NativeThinking, ""
	case e.Effort == "none" && e.version >= versionThinksByDefault:
		if strings.Contains(e.Model, "haiku-5-5") || strings.HasSuffix(e.Model, "opus-5") {
			return `{"type":"disabled"}`, ""
		}
		return "", `"low"` // The other models reject a request to disable thinking.
	case !e.IsReasoningEnabled():
		return "", ""
	case e.version < versionAdaptiveThinking:
		return e.encodeBudgetedThinking(), ""
	}

	effort = rawjson.Quote(strings.Replace(e.Effort, "minimal", "low", 1))
	if e.ToolChoice == "required" { // Anthropic rejects a forced tool together with thinking.
		return "", effort
	}
	return `{"type":"adaptive","display":"summarized"}`, effort
}

// computeThinkingBudget returns the thinking budget in tokens. It leaves at least half of the output limit for the visible
// response.
func (e *requestEncoder) computeThinkingBudget() int {
	return min(e.GetThinkingBudget(), e.outputLimit/2)
}

func (e *requestEncoder) canUseThinkingBudget() bool {
	return e.ToolChoice != "required" && e.computeThinkingBudget() >= minThinkingBudget
}

// encodeBudgetedThinking returns the raw "thinking" value with a token budget. It returns "" if Anthropic would reject
// thinking, as it does in a tool loop whose first turn has lost its thinking blocks.
func (e *requestEncoder) encodeBudgetedThinking() string {
	loopStart := len(e.Turns)
	for loopStart > 0 && len(e.Turns[loopStart-1].ToolCalls) > 0 {
		loopStart--
	}
	isInToolLoop := loopStart < len(e.Turns)
	if !e.canUseThinkingBudget() || (isInToolLoop && extractThinkingBlocks(e.Turns[loopStart].ToolCalls[0]) == nil) {
		return ""
	}
	return `{"type":"enabled","budget_tokens":` + strconv.Itoa(e.computeThinkingBudget()) + "}"
}

// extractThinkingBlocks returns the blocks that preceded call, or nil if the client dropped them.
func extractThinkingBlocks(call translate.ToolCall) []gjson.Result {
	if blocks := gjson.Get(call.ExtraContent, "anthropic.thinking"); blocks.Get("0").IsObject() {
		return blocks.Array()
	}
	return nil
}
