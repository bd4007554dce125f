package gateway

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
)

// statusClientClosedRequest is nginx's status for a client that disconnected. Only logs and proxies see it.
const statusClientClosedRequest = 499

// maxRetryAfter is the longest delay that an SDK should wait. Above it, some SDKs ignore Retry-After and retry at once.
const maxRetryAfter = time.Minute

// errorDetails are the members that the router adds to a format's error object.
type errorDetails struct {
	Limit    providers.Limit `json:"limit,omitempty" jsonschema_description:"Which of the provider's rate limits was reached."`
	Scope    string          `json:"scope,omitempty" jsonschema_description:"Which spend limit the request would exceed."`
	Attempts []failedAttempt `json:"attempts,omitempty"`
	Skipped  []routing.Skip  `json:"skipped,omitempty"`
	Problems schema.Problems `json:"problems,omitempty"`
}

type failedAttempt struct {
	Provider string         `json:"provider"`
	Model    string         `json:"model"`
	Phase    stats.Phase    `json:"phase"`
	Kind     providers.Kind `json:"kind"`
	Status   int            `json:"status,omitempty"`
	Ms       int            `json:"ms"`
	Message  string         `json:"message"`
}

// errorMapping is the HTTP status of an error kind, and whether an SDK's immediate retry could succeed.
type errorMapping struct {
	status      int
	isRetryable bool
}

var errorMappings = map[providers.Kind]errorMapping{
	providers.KindAuth:          {status: http.StatusUnauthorized},
	providers.KindCredit:        {status: http.StatusPaymentRequired},
	providers.KindRateLimit:     {status: http.StatusTooManyRequests, isRetryable: true},
	providers.KindBudget:        {status: http.StatusTooManyRequests},
	providers.KindThrottled:     {status: http.StatusTooManyRequests, isRetryable: true},
	providers.KindTimeout:       {status: http.StatusGatewayTimeout, isRetryable: true},
	providers.KindModelNotFound: {status: http.StatusBadGateway},
	providers.KindUnavailable:   {status: http.StatusServiceUnavailable, isRetryable: true},
	providers.KindAborted:       {status: statusClientClosedRequest},
	providers.KindNotConfigured: {status: http.StatusServiceUnavailable},
	providers.KindBadRequest:    {status: http.StatusBadRequest},
}

func findErrorMapping(err *routing.Error) errorMapping {
	kind := err.Kind
	if err.Scope == routing.ScopeUnconfirmed {
		kind = providers.KindUnavailable
	}
	if mapping, found := errorMappings[kind]; found {
		return mapping
	}
	return errorMapping{status: http.StatusBadGateway, isRetryable: true}
}

// writeRoutingError writes the response for an error of package routing. It returns any other error unchanged.
func writeRoutingError(c *gin.Context, format providers.Format, err error) error {
	if unknownErr, isUnknown := errors.AsType[*routing.UnknownModelError](err); isUnknown {
		writeModelNotFound(c, format, unknownErr.Error())
		return nil
	}
	routingErr, isRoutingErr := errors.AsType[*routing.Error](err)
	if !isRoutingErr {
		return err
	}

	mapping := findErrorMapping(routingErr)
	if !mapping.isRetryable || routingErr.Billed || routingErr.Limit == providers.LimitDaily || routingErr.RetryAfter > maxRetryAfter {
		c.Header("X-Should-Retry", "false")
	}
	if routingErr.RetryAfter > 0 {
		c.Header("Retry-After", strconv.Itoa(int(math.Ceil(routingErr.RetryAfter.Seconds()))))
	}
	c.Header("X-Evalloop-Attempts", strconv.Itoa(len(routingErr.Attempts)))
	c.Writer.Header()["X-Evalloop-Cost-Usd"] = formatCostHeader(routingErr.CostUSD)
	writeAPIError(c, format, convertRoutingError(routingErr))
	return nil
}

func convertRoutingError(err *routing.Error) providers.APIError {
	details := errorDetails{Limit: err.Limit, Scope: err.Scope, Skipped: err.Skipped}
	for _, attempt := range err.Attempts {
		details.Attempts = append(details.Attempts, failedAttempt{
			Provider: attempt.Provider,
			Model:    attempt.Model,
			Phase:    attempt.Phase,
			Kind:     attempt.Kind,
			Status:   attempt.Status,
			Ms:       attempt.Ms,
			Message:  attempt.Message,
		})
	}
	return providers.APIError{Status: findErrorMapping(err).status, Code: string(err.Kind), Message: err.Message, Details: details}
}

func writeModelNotFound(c *gin.Context, format providers.Format, message string) {
	writeAPIError(c, format, providers.APIError{Status: http.StatusNotFound, Code: "model_not_found", Message: message, Param: "model"})
}

// writeHTTPError writes an error of package httpserver, in the format of the request's path.
func writeHTTPError(c *gin.Context, err *httpserver.Error) {
	apiErr := providers.APIError{
		Status:  err.Status,
		Code:    string(providers.KindBadRequest),
		Message: err.Message,
		Details: errorDetails{Problems: err.Problems},
	}
	switch {
	case err.Status == http.StatusUnauthorized:
		// This is OpenAI's code for the client's own credential. The kind "auth" concerns a provider's key.
		apiErr.Code = "invalid_api_key"
	case err.Status == http.StatusForbidden:
		apiErr.Code = "forbidden"
	case err.Status >= http.StatusInternalServerError:
		apiErr.Code = string(providers.KindOther)
	}
	if len(err.Problems) > 0 {
		apiErr.Param = err.Problems[0].Path
	}
	writeAPIError(c, findFormatForPath(c.Request.URL.Path), apiErr)
}

// findFormatForPath returns the format that is served at path, or the chat format for any other path.
func findFormatForPath(path string) providers.Format {
	for _, format := range providers.ListFormats() {
		if format.Path() == path {
			return format
		}
	}
	return providers.ChatFormat
}

func writeAPIError(c *gin.Context, format providers.Format, err providers.APIError) {
	c.Data(err.Status, "application/json; charset=utf-8", format.EncodeError(err))
}
