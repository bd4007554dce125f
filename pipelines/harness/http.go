package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/pipelines/internal/web"
	"github.com/evalloop/evalloop/schema"
)

const (
	defaultAnswerPath = "answer"
	// A response can contain more than the answer, such as intermediate steps.
	maxResponseBytes = 16 * MaxAnswerBytes
)

// httpHarness posts each case to one of Host.Targets.
type httpHarness struct {
	Target     string `json:"target"`
	AnswerPath string `json:"answerPath,omitempty"`

	timeout time.Duration
}

func parseHTTPHarness(object *document.Object) Harness {
	h := &httpHarness{}
	object.Read(
		document.Required("target", &h.Target, document.ReadName),
		document.Optional("answerPath", &h.AnswerPath, document.ReadName),
		chat.DeclareTimeout(&h.timeout),
	)
	return h
}

func (h *httpHarness) Properties() Properties { return Properties{Name: h.Target} }

func (h *httpHarness) ValidateHost(host Host) error {
	var problems schema.Problems
	if target, found := host.Targets[h.Target]; !found {
		names := strings.Join(slices.Sorted(maps.Keys(host.Targets)), ", ")
		problems.Add("target", "unknown target %q; configured targets: %s", h.Target, cmp.Or(names, "none"))
	} else if err := target.Validate(); err != nil {
		problems.Add("target", "%s: %v", h.Target, err)
	}
	return problems.Err()
}

func (h *httpHarness) ValidateCase(*dataset.Case) error { return nil }

func (h *httpHarness) ComputeFingerprint(host Host) (string, error) {
	return document.ComputeDigest(host.Targets[h.Target].URL), nil
}

func (h *httpHarness) GenerateAnswer(ctx context.Context, input Input) (Answer, error) {
	return generateWithTimeout(ctx, h.timeout, func(ctx context.Context) (string, error) {
		return h.postCase(ctx, input)
	})
}

func (h *httpHarness) postCase(ctx context.Context, input Input) (string, error) {
	body, err := schema.Marshal(map[string]any{"id": input.Case.ID, "input": input.Case.Input, "trial": input.TrialNumber})
	if err != nil {
		return "", err
	}

	target := input.Host.Targets[h.Target]
	response, err := web.Send(ctx, web.Request{
		Method:           http.MethodPost,
		URL:              target.URL,
		Header:           target.Headers,
		Body:             body,
		MaxResponseBytes: maxResponseBytes,
	})
	if err != nil {
		return "", fmt.Errorf("request to target %q failed: %w", h.Target, err)
	}
	if response.Status/100 != 2 {
		return "", fmt.Errorf("target %q returned HTTP %d", h.Target, response.Status)
	}
	return h.extractAnswer(response)
}

func (h *httpHarness) extractAnswer(response web.Response) (string, error) {
	if h.AnswerPath == "" && !strings.Contains(response.Header.Get("Content-Type"), "json") {
		return string(response.Body), nil
	}
	if err := schema.ValidateJSON(string(response.Body)); err != nil {
		return "", fmt.Errorf("parsing the response of target %q: %w", h.Target, err)
	}

	path := cmp.Or(h.AnswerPath, defaultAnswerPath)
	answer := gjson.GetBytes(response.Body, path)
	if answer.Type == gjson.Null {
		return "", fmt.Errorf("response of target %q has no value at %q; set answerPath to the answer's JSON path", h.Target, path)
	}
	return document.FormatText(answer), nil
}
