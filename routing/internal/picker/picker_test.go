package picker_test

import (
	"testing"
	"time"

	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing/internal/breaker"
	"github.com/evalloop/evalloop/routing/internal/picker"
	"github.com/evalloop/evalloop/routing/internal/plan"
)

// newTarget returns a target with one deployment at each of endpointNames.
func newTarget(t *testing.T, endpointNames ...string) *plan.Target {
	circuits := breaker.New(breaker.Options{})
	t.Cleanup(circuits.Close)
	target := &plan.Target{}
	for _, name := range endpointNames {
		endpoint := &plan.Endpoint{Name: name, PaidKeyCircuit: circuits.GetCircuit(name + " key")}
		target.Deployments = append(target.Deployments, plan.Deployment{Endpoint: endpoint, Circuit: circuits.GetCircuit(name + "/m")})
	}
	return target
}

// endpointFilter rejects the endpoint with its name.
type endpointFilter string

func (f endpointFilter) CheckDeployment(_ *plan.Target, deployment *plan.Deployment) (string, *picker.SkipReason) {
	if deployment.Endpoint.Name == string(f) {
		return "", picker.NewSkipReason(providers.KindNotConfigured, "rejected by the filter")
	}
	return "", nil
}

func TestPickFirst_SkipsFilteredDeployment(t *testing.T) {
	candidate := picker.PickFirst{}.Pick(newTarget(t, "a", "b", "c"), picker.Info{Filter: endpointFilter("a"), Now: time.Now()})
	if candidate.SkipReason != nil || candidate.Deployment.Endpoint.Name != "b" {
		t.Errorf("endpoint = %s, SkipReason = %v; expected b and nil", candidate.Deployment.Endpoint.Name, candidate.SkipReason)
	}
}

func TestPickFirst_CooldownAppliesToOneDeployment(t *testing.T) {
	target := newTarget(t, "a", "b")
	info := picker.Info{Filter: picker.AcceptAll{}, Now: time.Now()}
	for _, expected := range []string{"a", "b"} {
		candidate := picker.PickFirst{}.Pick(target, info)
		if candidate.SkipReason != nil || candidate.Deployment.Endpoint.Name != expected {
			t.Fatalf("endpoint = %s, SkipReason = %v; expected %s and nil",
				candidate.Deployment.Endpoint.Name, candidate.SkipReason, expected)
		}
		candidate.StartCooldowns(&providers.Failure{Kind: providers.KindRateLimit, RetryAfter: time.Minute}, info.Now)
	}

	if reason := (picker.PickFirst{}).Pick(target, info).SkipReason; reason == nil || !reason.InCooldown {
		t.Errorf("with every deployment in cooldown: SkipReason = %+v, expected InCooldown", reason)
	}
}
