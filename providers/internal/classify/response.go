package classify

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/schema"
)

// ErrorResponse is an upstream error, normalized across providers' formats.
type ErrorResponse struct {
	// Status is the HTTP status or, for an error inside a 200 response, the status that the error implies.
	Status int
	Header http.Header
	// Object is the error object. It is the zero Result if the body is not JSON.
	Object gjson.Result
	// Codes are the machine-readable codes, most specific first.
	Codes []string
	// Message is the provider's message in lower case. It may echo an API key or a prompt.
	Message string
	// RetryAfter is the delay that the provider requested, or 0.
	RetryAfter time.Duration
	// PromptBytes is api.Request.PromptBytes if the codec has set it, and otherwise 0.
	PromptBytes int
}

var codePaths = [...]string{
	"metadata.limit_source", "availability.code", "details.error_code", `details.#(reason!="").reason`,
	"code", "metadata.error_type", "error_type", "type", "status",
}

// statusByErrorType maps an error type to its HTTP status, because the errors in Anthropic's streams have only a type.
var statusByErrorType = map[string]int{
	"billing_error":     http.StatusPaymentRequired,
	"permission_error":  http.StatusForbidden,
	"not_found_error":   http.StatusNotFound,
	"request_too_large": http.StatusRequestEntityTooLarge,
	"rate_limit_error":  http.StatusTooManyRequests,
	"timeout_error":     http.StatusGatewayTimeout,
	"overloaded_error":  statusOverloaded,
}

// ParseErrorResponse parses an error body or, if status is 200, an error object inside a response.
func ParseErrorResponse(status int, header http.Header, body string) *ErrorResponse {
	r := &ErrorResponse{Status: status, Header: header}
	if schema.ValidateJSON(body) == nil {
		r.parseBody(body)
	}
	r.RetryAfter = r.parseRetryAfter(time.Now())
	return r
}

func (r *ErrorResponse) parseBody(body string) {
	r.Object = gjson.Parse(body)
	if r.Object.IsArray() { // Some of Google's endpoints wrap the error in an array.
		r.Object = r.Object.Get("0")
	}
	if inner := r.Object.Get("error"); inner.IsObject() || inner.Type == gjson.String {
		r.Object = inner
	}

	for _, path := range codePaths {
		if code := r.Object.Get(path).Str; code != "" {
			r.Codes = append(r.Codes, code)
		}
	}
	if r.Status == http.StatusOK {
		r.Status = inferStatus(r.Object)
	}
	message := cmp.Or(r.Object.Str, r.Object.Get("message").Str)
	r.Message = strings.ToLower(strings.TrimSpace(message + " " + r.Object.Get("metadata.raw").Str))
}

// inferStatus returns the status that an error object states or implies, or 200 if there is none.
func inferStatus(object gjson.Result) int {
	for _, path := range [...]string{"code", "status_code", "http_status"} {
		if status := int(object.Get(path).Int()); status >= 400 && status <= 599 {
			return status
		}
	}
	return cmp.Or(statusByErrorType[object.Get("type").Str], http.StatusOK)
}

// HasStatus reports whether Status is one of statuses.
func (r *ErrorResponse) HasStatus(statuses ...int) bool { return slices.Contains(statuses, r.Status) }

// HasCode reports whether Codes contains any of codes.
func (r *ErrorResponse) HasCode(codes ...string) bool {
	return slices.ContainsFunc(r.Codes, func(code string) bool { return slices.Contains(codes, code) })
}

// MessageContains reports whether Message contains any of phrases, which must be in lower case.
func (r *ErrorResponse) MessageContains(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.Message, phrase) })
}

// MessageHasPrefix reports whether Message starts with any of phrases. Unlike MessageContains, it
// cannot match the prompt that a 400 response echoes.
func (r *ErrorResponse) MessageHasPrefix(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.HasPrefix(r.Message, phrase) })
}

// maxRetryAfter caps RetryAfter, so that one wrong value cannot keep a key in cooldown indefinitely.
const maxRetryAfter = 24 * time.Hour

var retryDelayPattern = regexp.MustCompile(`try again in ((?:[\d.]+(?:ms|h|m|s))+)`)

// parseRetryAfter returns the first positive delay that the headers or the body state, or 0.
func (r *ErrorResponse) parseRetryAfter(now time.Time) time.Duration {
	delaySeconds := []float64{
		parseFloatOrZero(r.Header.Get("Retry-After-Ms")) / 1000,
		parseFloatOrZero(r.Header.Get("Retry-After")),
		r.Object.Get("availability.retry_after").Float(),
		parseFloatOrZero(strings.TrimSuffix(r.Object.Get(`details.#(retryDelay!="").retryDelay`).Str, "s")),
	}
	if date, err := http.ParseTime(r.Header.Get("Retry-After")); err == nil {
		delaySeconds = append(delaySeconds, date.Sub(now).Seconds())
	}
	if r.Status == http.StatusTooManyRequests {
		relayedReset := r.Object.Get("metadata.headers.X-RateLimit-Reset").String()
		resetMillis := parseFloatOrZero(cmp.Or(r.Header.Get("X-RateLimit-Reset"), relayedReset))
		delaySeconds = append(delaySeconds, (resetMillis-float64(now.UnixMilli()))/1000)
		if match := retryDelayPattern.FindStringSubmatch(r.Message); match != nil {
			delay, _ := time.ParseDuration(match[1])
			delaySeconds = append(delaySeconds, delay.Seconds())
		}
	}

	for _, seconds := range delaySeconds {
		if seconds > 0 {
			return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second)).Round(time.Millisecond)
		}
	}
	return 0
}

func parseFloatOrZero(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

// formatDetails returns " (code X, parameter Y)" with the values that are safe to repeat, or "".
func (r *ErrorResponse) formatDetails() string {
	var details []string
	if len(r.Codes) > 0 && api.SanitizeIdentifier(r.Codes[0]) != "" {
		details = append(details, "code "+r.Codes[0])
	}
	if param := api.SanitizeIdentifier(r.Object.Get("param").Str); param != "" {
		details = append(details, "parameter "+param)
	}
	if len(details) == 0 {
		return ""
	}
	return " (" + strings.Join(details, ", ") + ")"
}
