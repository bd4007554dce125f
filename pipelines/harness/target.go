package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/evalloop/evalloop/pipelines/internal/web"
)

// Target is an HTTP endpoint that the operator has configured to receive cases or events.
type Target struct {
	URL     string            `json:"url" yaml:"url"`
	Headers map[string]string `json:"headers" yaml:"headers"`
}

// Validate returns an error unless URL is an http or https URL.
func (t Target) Validate() error {
	if web.ParseHost(t.URL) == "" {
		return errors.New("url must start with http:// or https://")
	}
	return nil
}

// PostEvent posts event with an Idempotency-Key header, by which the target can deduplicate retries.
// Only a 2xx status is a success.
func (t Target) PostEvent(ctx context.Context, idempotencyKey string, event []byte) error {
	header := map[string]string{"Idempotency-Key": idempotencyKey}
	maps.Copy(header, t.Headers)
	response, err := web.Send(ctx, web.Request{
		Method:           http.MethodPost,
		URL:              t.URL,
		Header:           header,
		Body:             event,
		MaxResponseBytes: MaxAnswerBytes,
	})
	switch {
	case response.Status/100 == 2:
		return nil
	case response.Status != 0:
		return fmt.Errorf("endpoint returned HTTP %d", response.Status)
	}
	return err
}
