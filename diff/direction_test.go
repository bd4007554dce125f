package diff_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer"
)

func TestGate_ChangeInMetricOfUnknownDirectionBlocks(t *testing.T) {
	higher, lower := importer.Options{HigherIsBetter: []string{"*"}}, importer.Options{LowerIsBetter: []string{"Drift"}}
	floor := diff.Policy{Floors: map[string]float64{"drift": 0.1}}
	for name, test := range map[string]struct {
		metric   string
		after    float64
		options  importer.Options
		policy   diff.Policy
		expected diff.Verdict
	}{
		"increase":              {metric: "drift", after: 0.52, expected: diff.Inconclusive},
		"decrease":              {metric: "drift", after: 0.2, expected: diff.Regressed},
		"no change":             {metric: "drift", after: 0.5, expected: diff.Pass},
		"direction from name":   {metric: "faithfulness", after: 0.9, expected: diff.Pass},
		"higher-is-better flag": {metric: "drift", after: 0.9, options: higher, expected: diff.Pass},
		"lower-is-better flag":  {metric: "drift", after: 0.9, options: lower, expected: diff.Regressed},
		"floor without flag":    {metric: "drift", after: 0.5, policy: floor, expected: diff.Inconclusive},
		"floor with flag":       {metric: "drift", after: 0.5, policy: floor, options: higher, expected: diff.Pass},
	} {
		t.Run(name, func(t *testing.T) {
			test.options.Now = time.Now()
			// Each side is encoded and parsed again, as it is when the registry stores it.
			buildSide := func(value float64) *scorecard.Scorecard {
				var cases []string
				for id := range 40 {
					cases = append(cases, fmt.Sprintf(`{"model": "m", "task": "t", "id": "%d", "scores": {%q: %v}}`, id,
						test.metric, value+float64(id)/1000))
				}
				const head = `{"schema": "model-scorecard/1", "source": "s", "generatedAt": "2026-01-01", "scores": [], `
				card, err := scorecard.ParseText(head+`"cases": [`+strings.Join(cases, ",")+`]}`, time.Now())
				if err != nil {
					t.Fatal(err)
				}
				stored, _ := schema.Marshal(card)
				result, err := importer.ImportBytes("side", stored, test.options)
				if err != nil {
					t.Fatal(err)
				}
				return result.Scorecard
			}
			if actual, err := diff.Gate(buildSide(0.5), buildSide(test.after), nil, test.policy); err != nil ||
				actual.Verdict != test.expected {
				t.Errorf("verdict = %s, expected %s; reasons = %v, error = %v", actual.Verdict, test.expected, actual.Reasons, err)
			}
		})
	}
}
