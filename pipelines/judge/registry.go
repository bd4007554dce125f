package judge

import "github.com/evalloop/evalloop/pipelines/internal/document"

// parsers registers each judge type under its "type" value.
var parsers = map[string]func(*document.Object) Judge{
	"chrf++":      parseChrFJudge,
	"contains":    parseContainsJudge,
	"exact":       parseExactJudge,
	"json-schema": parseJSONSchemaJudge,
	"number":      parseNumberJudge,
	"regex":       parseRegexJudge,
	"rubric":      parseRubricJudge,
	"wer":         parseWERJudge,
}
