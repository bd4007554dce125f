package e2e

import (
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/demo"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestDemo_PrintsResultOfEveryStep(t *testing.T) {
	skipIfShort(t)
	var output strings.Builder
	if err := demo.Run(t.Context(), demo.Options{Out: &output, Log: testkit.NewLogger(t), EphemeralPorts: true, Exit: true}); err != nil {
		t.Fatal(err)
	}

	for _, expected := range []string{
		"models are simulated", "1. simulated/steady", "0 of them failed",
		"1. simulated/scholar", "simulated-eval@1", "1. workshop/newcomer",
	} {
		if !strings.Contains(output.String(), expected) {
			t.Errorf("output does not contain %q:\n%s", expected, &output)
		}
	}
}
