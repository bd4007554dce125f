package judge

import (
	"context"
	"fmt"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
)

// The example judge is registered for all of this package's tests, so TestDigest_MatchesReleasedValues also shows
// that adding a judge changes no other judge's digest.
func init() {
	parsers["prefix"] = parsePrefixJudge
	parsers["echo"] = func(object *document.Object) Judge {
		object.Read()
		return echoJudge{}
	}
}

// echoJudge returns the answer's messages and tool calls as its grade's Reason.
type echoJudge struct{}

func (echoJudge) Properties() Properties { return Properties{} }

func (echoJudge) ValidateCase(*dataset.Case) error { return nil }

func (echoJudge) GradeAnswer(_ context.Context, input Input) (Grade, error) {
	return newFailingGrade(fmt.Sprint(input.Answer.Messages, input.Answer.ToolCalls)), nil
}
