package routing

import (
	"errors"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/output"
	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/routing/spend"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// Request is a parsed request and its routing options.
type Request struct {
	CallOptions

	body *providers.Request
	// validator is the application's own validation of JSON output, or nil.
	validator output.Validator
}

// CallOptions are the routing options of one request. Over HTTP, the fields with a JSON name are the members
// of the body's "evalloop" object.
type CallOptions struct {
	// Caller identifies the end user, for per-caller spend and rate limits. It defaults to the request's "user".
	Caller string `json:"-"`
	// APIKey is the caller's own key. It is sent to the provider of the paid list or, without one,
	// to the provider of the free list or of the route's first step.
	APIKey string `json:"-"`
	// Share is a spend limit that this request has in common with others, in addition to the caller's own limits.
	Share spend.Share `json:"-"`
	// Tenant partitions the response cache.
	Tenant string `json:"-"`

	// Quality and Budget replace the profile's.
	Quality *scorecard.Query `json:"quality,omitempty"`
	Budget  time.Duration    `json:"-"`
	// Route replaces the profile's lists with exactly these steps.
	Route []Step `json:"route,omitempty"`
	// Private bypasses the cache, and excludes providers that may retain the prompt or train on it.
	Private bool `json:"private,omitempty"`
	// Evaluation marks a trial: it bypasses the cache, and affects no live score or breaker.
	Evaluation bool `json:"evaluation,omitempty"`

	// CacheKey lets an identical request reuse the answer for CacheTTL, which defaults to one day.
	CacheKey string        `json:"cacheKey,omitempty"`
	CacheTTL time.Duration `json:"-"`
	// SpendCap lowers the caller's spend limit or, with APIKey, limits spending on the caller's own key.
	SpendCap *spend.Limits `json:"spendCap,omitempty"`
	// MaxUSD limits the total cost of this request's attempts.
	MaxUSD *float64 `json:"maxUsd,omitempty"`
	// UncheckedJSON forwards the requested output format without validating the answer, so that it can be streamed.
	UncheckedJSON bool `json:"uncheckedJson,omitempty"`
}

const optionKeys = "budget, cacheKey, cacheTtl, evaluation, maxUsd, private, quality, route, spendCap and uncheckedJson"

// ParseRequest parses a request in OpenAI's chat format. It retains body. The error is a schema.Problems.
func ParseRequest(body []byte) (*Request, error) {
	return ParseRequestWithFormat(providers.ChatFormat, body)
}

// ParseEmbeddingRequest parses body as a request in OpenAI's embeddings format. It retains body. The error is a
// schema.Problems.
func ParseEmbeddingRequest(body []byte) (*Request, error) {
	return ParseRequestWithFormat(providers.EmbeddingsFormat, body)
}

// ParseRequestWithFormat parses body as a request in format, one of providers.ListFormats. The answer is in the same
// format. It retains body. The error is a schema.Problems.
func ParseRequestWithFormat(format providers.Format, body []byte) (*Request, error) {
	parsed, err := format.ParseRequest(body)
	if err != nil {
		return nil, err
	}
	request := &Request{body: parsed}
	if parsed.Options != "" {
		request.CallOptions, err = parseCallOptions(parsed.Options)
		if err != nil {
			return nil, err
		}
	}
	request.Caller = parsed.User
	return request, nil
}

// Model returns the profile, tier or PROVIDER/MODEL that the request names.
func (r *Request) Model() string { return r.body.Model }

func parseCallOptions(optionsJSON string) (CallOptions, error) {
	var wire struct {
		CallOptions
		Budget   string `json:"budget"`
		CacheTTL string `json:"cacheTtl"`
	}
	err := schema.UnmarshalStrict([]byte(optionsJSON), &wire)

	var problems schema.Problems
	if decodeErr, isDecodeErr := errors.AsType[*schema.DecodeError](err); isDecodeErr && decodeErr.ActualKind != "" {
		path := "evalloop." + strings.TrimPrefix(decodeErr.Path, "CallOptions.")
		problems.Add(path, "has an invalid type or value: found a JSON %s", decodeErr.ActualKind)
	} else if err != nil {
		problems.Add("evalloop", "%.100s; valid keys are %s", err.Error(), optionKeys)
	}

	options := wire.CallOptions
	options.Budget = parseDuration("evalloop.budget", wire.Budget, &problems)
	options.CacheTTL = parseDuration("evalloop.cacheTtl", wire.CacheTTL, &problems)
	return options, problems.Err()
}

func parseDuration(path, text string, problems *schema.Problems) time.Duration {
	duration, err := time.ParseDuration(text)
	if text != "" && (err != nil || duration <= 0) {
		problems.Add(path, `must be a positive duration, such as "10s"; got %.60q`, text)
	}
	return duration
}

// getCallerKey returns the caller's API key. It returns "" for a blank APIKey, which must not grant the permissions of
// a caller's key.
func (o *CallOptions) getCallerKey() string {
	return strings.TrimSpace(o.APIKey)
}

// newValidator returns the validation that the answer must pass, or nil if there is none.
func (r *Request) newValidator() (output.Validator, error) {
	if r.UncheckedJSON {
		return r.validator, nil
	}
	return output.NewValidator(r.body, r.validator)
}

// ValidateModel returns an *UnknownModelError unless a request without its own key may name model.
func (r *Router) ValidateModel(model string) error {
	_, err := r.selectPlan(&Request{body: &providers.Request{Format: providers.ChatFormat, Model: model}}, r.now())
	return err
}

// selectPlan validates the request's options and returns its plan. Only a request with its own route or quality
// builds a plan; any other reads it from the snapshot.
func (r *Router) selectPlan(request *Request, now time.Time) (*plan.Plan, error) {
	if err := request.validate(&r.config); err != nil {
		return nil, err
	}
	snapshot := r.snapshots.getSnapshot(now)
	key := plan.Key{Profile: request.Model(), HasImages: request.body.HasImages}
	profilePlan, isProfile := snapshot.Plans[key]

	route := request.Route
	if len(route) == 0 && !isProfile {
		provider, model, _ := strings.Cut(request.Model(), "/")
		if r.planner.Endpoints[provider] == nil || !isValidName(model) {
			return nil, r.newUnknownModelError(request.Model())
		}
		route = []Step{{Provider: provider, Model: model}}
	}

	isRoute := len(route) > 0 || profilePlan.IsRoute
	switch {
	case isRoute && request.Quality != nil:
		return nil, schema.Problems{{Path: "evalloop.quality", Message: "cannot be combined with a route, whose order is fixed"}}
	case !isRoute && request.body.IsEmbedding():
		const message = "must be PROVIDER/MODEL or a profile with a route, because vectors from different models are incompatible"
		return nil, schema.Problems{{Path: "model", Message: message}}
	case len(route) > 0:
		profile := r.defaultProfile
		if isProfile {
			profile = profilePlan.Profile
		}
		return r.buildRoutePlan(snapshot, profile, route, request.getCallerKey() != "")
	case request.Quality != nil:
		return snapshot.BuildPlanForQuality(key, request.Quality, now), nil
	default:
		return profilePlan, nil
	}
}

func (r *Router) buildRoutePlan(snapshot *plan.Snapshot, profile *plan.Profile, route []Step, hasCallerKey bool) (*plan.Plan, error) {
	routePlan := plan.NewRoutePlan(profile)
	for _, step := range route {
		if !r.planner.AddRouteStep(routePlan, snapshot, plan.RouteStep(step), hasCallerKey) {
			return nil, r.newUnlistedModelError(step)
		}
	}
	return routePlan, nil
}
