package pipelines

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/evalloop/evalloop/pipelines/chat"
	"github.com/evalloop/evalloop/schema"
)

// HarnessModelPath is the key of the harness's model in the result of Plan.ListModels.
const HarnessModelPath = "harness.model"

const modelCheckTimeout = 3 * time.Second

// ListModels returns the models that the run calls through the router, keyed by their paths in the request.
func (p *Plan) ListModels() map[string]string {
	models := map[string]string{}
	if p.callsHarness() && p.harness.Properties().Model != "" {
		models[HarnessModelPath] = p.harness.Properties().Model
	}
	for _, j := range p.judges {
		if j.properties.Model != "" {
			models[j.path+".model"] = j.properties.Model
		}
	}
	return models
}

// CheckModels returns a schema.Problems for the models, from Plan.ListModels, that router would reject. It calls no
// provider. If the router is unavailable or times out, it returns nil: the run itself retries or reports that failure.
func CheckModels(ctx context.Context, router chat.Router, models map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, modelCheckTimeout)
	defer cancel()

	var problems schema.Problems
	chatClient := chat.NewClient(router, 0, 1)
	for _, path := range slices.Sorted(maps.Keys(models)) {
		addProblems(&problems, path, chatClient.CheckModel(ctx, models[path]))
	}
	return problems.Err()
}
