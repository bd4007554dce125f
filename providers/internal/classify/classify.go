// Package classify maps providers' error responses to failures.
//
// HTTP statuses are unreliable: a 429 can mean that an account has no credit. So rules on error
// codes and messages run first, and the status decides only if no rule matches.
package classify

import (
	"cmp"
	"slices"

	"github.com/evalloop/evalloop/providers/internal/api"
)

// Stage orders rules from different vendors. Rules of a lower stage run first.
type Stage int

// The stages.
const (
	StageRelay         Stage = iota // errors of a gateway's own account at an upstream host
	StageOutput                     // invalid model output
	StagePartialCredit              // credit limits that affect only some models or requests
	StageCredit                     // credit limits that affect the whole account
	StageQuota                      // quotas that need more than the generic handling of a 429
	StageRateLimit
	StageRequestSize
	StageContentPolicy
	StageCapability    // features that the model lacks
	StageHostSelection // constraints that no host of a gateway satisfies
	StageModel         // unknown or retired models
	StageKey           // invalid API keys
	StageAccess        // valid keys without access
)

// Rule recognizes some errors.
//
// A 400 response can echo the prompt. A rule that returns an account-wide failure must therefore
// not match a 400 with MessageContains, or a caller could put the key into cooldown.
type Rule struct {
	Stage Stage
	// Match returns a new failure, or nil if it does not recognize the response.
	// Classify sets the failure's Status, and raises its RetryAfter to that of the response.
	Match func(*ErrorResponse) *api.Failure
}

// Classifier implements adapter.ErrorClassifier.
type Classifier struct{ rules []Rule }

// New returns a classifier with vendorRules and the shared rules. Within a stage, vendorRules run
// in the given order, before the shared rules.
func New(vendorRules ...[]Rule) *Classifier {
	rules := append(slices.Concat(vendorRules...), sharedRules...)
	slices.SortStableFunc(rules, func(a, b Rule) int { return cmp.Compare(a.Stage, b.Stage) })
	return &Classifier{rules}
}

// Classify implements adapter.ErrorClassifier.
func (c *Classifier) Classify(response *ErrorResponse) *api.Failure {
	failure := c.applyRules(response)
	failure.Status = response.Status
	// No delay helps a request that alone exceeds the token rate, so it must not start a cooldown.
	if failure.Message != tokenRateMessage {
		failure.RetryAfter = max(failure.RetryAfter, response.RetryAfter)
	}
	return failure
}

func (c *Classifier) applyRules(response *ErrorResponse) *api.Failure {
	for _, rule := range c.rules {
		if failure := rule.Match(response); failure != nil {
			return failure
		}
	}
	return classifyStatus(response)
}
