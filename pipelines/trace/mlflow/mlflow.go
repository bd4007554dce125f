// Package mlflow pulls traces from an MLflow 3 server, attaches scores to them, and exports trials as traces.
package mlflow

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/internal/web"
	"github.com/evalloop/evalloop/pipelines/trace"
	"github.com/evalloop/evalloop/schema"
)

const (
	defaultCaseTag = "caseId"
	// digestKey is the key of trace.Score.Digest in an assessment's metadata.
	digestKey = "evalloop.seal"
	// sourceTag marks an exported trace, so that Pull does not return it as an application's trace.
	sourceTag = "evalloop.source"

	requestTimeout   = time.Minute
	maxResponseBytes = 64 << 20
)

// Source is one experiment on one MLflow server. It implements trace.Source and trace.Sink.
type Source trace.SourceConfig

// ValidateConfig adds a problem for each invalid setting, at the path prefix + key.
func (s Source) ValidateConfig(prefix string, problems *schema.Problems) {
	if web.ParseHost(s.URL) == "" {
		problems.Add(prefix+"url", "must start with http:// or https://")
	}
	if s.Experiment == "" {
		problems.Add(prefix+"experiment", "is missing")
	}
}

// resolveExperimentID looks up Experiment as a name and then, if it is numeric, as an ID.
func (s Source) resolveExperimentID(ctx context.Context) (string, error) {
	body, status, err := s.callAPI(ctx, "2.0/mlflow/experiments/get-by-name?experiment_name="+url.QueryEscape(s.Experiment), nil)
	if status == http.StatusNotFound && strings.Trim(s.Experiment, "0123456789") == "" {
		body, _, err = s.callAPI(ctx, "2.0/mlflow/experiments/get?experiment_id="+s.Experiment, nil)
	}
	return body.Get("experiment.experiment_id").Str, err
}

func buildLocation(experimentID string) map[string]any {
	return map[string]any{"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": map[string]string{"experiment_id": experimentID}}
}

// callAPI sends payload to the REST API with POST, or sends a GET if payload is nil.
func (s Source) callAPI(ctx context.Context, path string, payload map[string]any) (body gjson.Result, status int, err error) {
	request := web.Request{Method: http.MethodGet, Header: s.Headers}
	if payload != nil {
		request.Method = http.MethodPost
		if request.Body, err = schema.Marshal(payload); err != nil {
			return body, 0, err
		}
	}

	response, err := s.sendRequest(ctx, "/api/"+path, request)
	if err != nil {
		return body, response.Status, err
	}
	if err := schema.ValidateJSON(string(response.Body)); err != nil {
		return body, response.Status, s.wrapError(err)
	}
	return gjson.ParseBytes(response.Body), response.Status, nil
}

// sendRequest sends request to path, and returns an error for any status but 200.
func (s Source) sendRequest(ctx context.Context, path string, request web.Request) (web.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	request.URL = strings.TrimSuffix(s.URL, "/") + path
	request.MaxResponseBytes = maxResponseBytes
	response, err := web.Send(ctx, request)
	if err != nil {
		return response, s.wrapError(err)
	}
	if response.Status != http.StatusOK {
		message := cmp.Or(gjson.GetBytes(response.Body, "message").Str, http.StatusText(response.Status))
		return response, s.wrapError(fmt.Errorf("server returned HTTP %d: %.300s", response.Status, message))
	}
	return response, nil
}

func (s Source) wrapError(err error) error {
	return fmt.Errorf("MLflow at %s: %w", web.ParseHost(s.URL), err)
}
