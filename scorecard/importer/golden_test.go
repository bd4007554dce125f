package importer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/scorecard/importer"
)

// Stored baselines contain these case ids, case digests and judge digests. If one changes, the gate can no longer
// compare with them. Never regenerate the golden files to make this test pass.
func TestImportFile_IDsAndDigestsMatchStoredBaselines(t *testing.T) {
	for format, name := range map[string]string{
		"inspect":   "inspect.json",
		"lm-eval":   "results_2026-11-01T10-00-00.json",
		"promptfoo": "promptfoo.json",
		"table":     "table.csv",
	} {
		t.Run(format, func(t *testing.T) {
			result := must(importer.ImportFile(filepath.Join("testdata", name), importer.Options{Now: now}))
			var actual strings.Builder
			must(0, importer.WriteScorecard(&actual, result.Scorecard))

			expected := must(os.ReadFile(filepath.Join("testdata", format+".golden")))
			if difference := cmp.Diff(string(expected), actual.String()); difference != "" {
				t.Errorf("scorecard differs (-expected +actual):\n%s", difference)
			}
		})
	}
}
