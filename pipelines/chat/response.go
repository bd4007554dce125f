package chat

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// response is the router's response to one request. It is the zero value if none arrived.
type response struct {
	status int
	header http.Header
	body   gjson.Result
}

// parseCost returns the cost in USD. The header is absent, and the cost 0, if the router called no provider.
func (r response) parseCost() float64 {
	costUSD, _ := strconv.ParseFloat(r.header.Get("X-Evalloop-Cost-Usd"), 64)
	return costUSD
}

// parseRetryAfter returns the delay in the Retry-After header, or 0 if the header is absent or invalid.
func (r response) parseRetryAfter() time.Duration {
	delay, _ := time.ParseDuration(r.header.Get("Retry-After") + "s")
	return delay
}

func (r response) isRetryable() bool {
	return r.status == http.StatusTooManyRequests && r.header.Get("X-Should-Retry") != "false"
}

// isReservationTooSmall reports whether the router rejected the request because of the request's own maxUsd.
func (r response) isReservationTooSmall() bool {
	return r.body.Get("error.code").Str == "budget" && r.body.Get("error.scope").Str == "call"
}

func (r response) isTruncated() bool {
	return r.body.Get("choices.0.finish_reason").Str == "length"
}

// extractText returns the message content. If that is an array of parts, it joins the text parts and omits reasoning.
func (r response) extractText() string {
	content := r.body.Get("choices.0.message.content")
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.Get(`#(type=="text")#.text`).Array() {
		text.WriteString(part.Str)
	}
	return text.String()
}

// classifyError converts the response to an error, or returns nil if it is a completion from model. routerHost is used
// only in messages.
func (r response) classifyError(model, routerHost string) error {
	provider := r.header.Get("X-Evalloop-Provider")
	if r.status == http.StatusOK && provider != "" {
		// A profile's name can also have the form PROVIDER/MODEL, and route to a different model.
		if actual := provider + "/" + r.header.Get("X-Evalloop-Model"); actual != model {
			return fmt.Errorf("%w: response is from model %s, expected %s", ErrRejected, actual, model)
		}
		return nil
	}

	message := r.body.Get("error.message").Str
	code := r.body.Get("error.code").Str
	reachedProvider := r.header.Get("X-Evalloop-Attempts") != ""
	switch {
	case message == "":
		return fmt.Errorf("%w at %s: HTTP %d response is not in the router's format",
			ErrRouterUnavailable, routerHost, r.status)
	case code == "not_configured",
		code == "budget" && !r.isReservationTooSmall(),
		!reachedProvider && r.status >= http.StatusBadRequest && r.status <= http.StatusNotFound:
		return fmt.Errorf("%w: %s", ErrRejected, message)
	}
	return errors.New(message)
}
