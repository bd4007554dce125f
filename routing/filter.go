package routing

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/picker"
	"github.com/evalloop/evalloop/routing/internal/plan"
	"github.com/evalloop/evalloop/stats"
)

// maxBytesPerToken is higher than for any real text, so a prompt that exceeds the context at this ratio is too long.
const maxBytesPerToken = 8

// requestFilter is the picker.Filter of one request.
type requestFilter struct {
	plan  *plan.Plan
	body  *providers.Request
	trust *Trust
	// callerKey is CallOptions.APIKey without surrounding white space.
	callerKey string
	private   bool
	// throttleDuration, unless 0, is how long the rate limit restricts the caller to free models.
	throttleDuration time.Duration
}

func newRequestFilter(request *Request, requestPlan *plan.Plan, trust *Trust) requestFilter {
	return requestFilter{
		plan:      requestPlan,
		body:      request.body,
		trust:     trust,
		callerKey: request.getCallerKey(),
		private:   request.Private || requestPlan.Profile.Private,
	}
}

// getTargets returns the plan's targets in the order that applies to the request.
func (f *requestFilter) getTargets() []*plan.Target {
	if f.callerKey != "" {
		return f.plan.BYOKTargets
	}
	return f.plan.Targets
}

// CheckDeployment implements picker.Filter.
func (f *requestFilter) CheckDeployment(target *plan.Target, deployment *plan.Deployment) (callerKey string, reason *picker.SkipReason) {
	callerKey = deployment.CallerKey
	if callerKey == "" && deployment.Endpoint == f.plan.BYOKEndpoint && target.List.Phase != stats.PhaseFallback {
		callerKey = f.callerKey
	}
	if reason := f.checkPolicy(target, deployment, callerKey == ""); reason != nil {
		return callerKey, reason
	}
	return callerKey, f.checkCapabilities(target, deployment)
}

// checkPolicy applies the rules on keys, privacy, charges and trust.
func (f *requestFilter) checkPolicy(target *plan.Target, deployment *plan.Deployment, usesRouterKey bool) *picker.SkipReason {
	if usesRouterKey && !deployment.AllowsRouterKey {
		return picker.NewSkipReason(providers.KindNotConfigured, "the provider has no apiKey, or paid.allow is false")
	}
	if usesRouterKey && f.callerKey != "" && !deployment.AllowsRouterKeyForBYOK {
		return picker.NewSkipReason(providers.KindNotConfigured,
			"the request sets X-Provider-Key, and this model would use the router's apiKey; set allowWithCallerKey: true to allow it")
	}
	if f.private && !deployment.Private {
		return picker.NewSkipReason(providers.KindNotConfigured,
			"the request is private, and the provider is not known to exclude prompts from training")
	}
	if usesRouterKey {
		if reason := f.checkCharges(deployment); reason != nil {
			return reason
		}
	}

	// Lists are filtered by the trust policy when they are resolved. Routes are not.
	if target.List.Phase == stats.PhaseRoute {
		if violation := f.trust.FindViolation(deployment.Model, deployment.CatalogEntry); violation != "" {
			return picker.NewSkipReason(providers.KindNotConfigured, violation)
		}
	}
	return nil
}

// checkCharges rejects charges to the router's key that the config or the rate limit does not allow.
func (f *requestFilter) checkCharges(deployment *plan.Deployment) *picker.SkipReason {
	isCharged := deployment.IsCharged(f.body)
	allowsCharges := f.plan.Profile.AllowsPaidExtras
	switch {
	case deployment.Free && isCharged && !allowsCharges:
		return picker.NewSkipReason(providers.KindBadRequest,
			"the request uses a paid feature, such as web search or file input, and paid.allow is false")
	case deployment.PriceUnverified && !allowsCharges:
		return picker.NewSkipReason(providers.KindNotConfigured,
			"price is unverified (no free-model suffix such as :free, and no catalog entry), and paid.allow is false")
	case isCharged && f.throttleDuration > 0:
		reason := picker.NewSkipReason(providers.KindThrottled, "the caller exceeded rateLimit, and may use only free models")
		reason.RetryAfter = f.throttleDuration
		return reason
	default:
		return nil
	}
}

// checkCapabilities rejects a model whose catalog entry rules the request out. A route's models are tried regardless.
func (f *requestFilter) checkCapabilities(target *plan.Target, deployment *plan.Deployment) *picker.SkipReason {
	entry := deployment.CatalogEntry
	switch {
	case !providers.SupportsFormat(deployment.Endpoint.Adapter, f.body.Format):
		return picker.NewSkipReason(providers.KindBadRequest, "the provider does not support the format "+f.body.Format.Name())
	case f.body.IsEmbedding() && !strings.EqualFold(getBaseName(target), getBaseName(f.getTargets()[0])):
		return picker.NewSkipReason(providers.KindBadRequest,
			"model differs from the route's first model, so the vectors are incompatible; set an alias if it is the same model")
	case entry == nil || target.List.Phase == stats.PhaseRoute:
		return nil
	case f.body.HasImages && entry.Images == providers.No:
		return picker.NewSkipReason(providers.KindBadRequest, "model does not support image input")
	case f.body.HasTools && entry.Tools == providers.No:
		return picker.NewSkipReason(providers.KindBadRequest, "model does not support tool calls")
	case entry.ContextTokens > 0 && f.body.PromptBytes/maxBytesPerToken > entry.ContextTokens:
		return picker.NewSkipReason(providers.KindBadRequest, "prompt exceeds the model's context length")
	default:
		return nil
	}
}

// getBaseName returns the target's alias or ID without its lab prefix, which is the same at every provider.
func getBaseName(target *plan.Target) string {
	return path.Base(cmp.Or(target.Model.Alias, target.Model.ID))
}
