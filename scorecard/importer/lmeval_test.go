package importer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalloop/evalloop/scorecard/importer"
)

func TestImportLMEval_ReadsSiblingSamplesFile(t *testing.T) {
	const timestamp = "_2026-01-01T00-00-00.5"
	const results = `{"results":{"t":{"alias":"t","em,strict":0.5,"em,loose":1,"perplexity,strict":20,"mae,strict":Infinity}},` +
		`"n-samples":{"t":{"effective":2}},"config":{"model_args":"api_key=SECRET,model=m"}}`
	const samples = `{"doc_id":0,"doc":"SECRET","filtered_resps":[],"filter":"strict","em":1,"perplexity":-3,"mae":NaN}
{"doc_id":1,"doc":"SECRET","filter":"strict","em":false,"perplexity":-3,"mae":-Infinity}
{"doc_id":0,"doc":"SECRET","filter":"loose","em":1}
{"doc_id":1,"doc":"SECRET","filter":"loose","em":1}
`
	dir := t.TempDir()
	inner := filepath.Join(dir, "m")
	must(0, os.Mkdir(inner, 0o700))
	writeFile := func(name, content string) string {
		must(0, os.WriteFile(filepath.Join(inner, name), []byte(content), 0o600))
		return filepath.Join(inner, name)
	}
	expected := []string{"m t em strict 0.5 up 2", "m t em loose 1 up 2", "m t perplexity strict 20 down 2",
		"m t pass_rate 0.5 up 2",
		"- m 0 1 pass {em 1} {em,loose 1}", "- m 1 1 fail {em 0} {em,loose 1}"}
	withoutFilters := strings.NewReplacer(`"filter":"strict",`, "", `"filter":"loose",`, "").Replace(samples)
	for _, content := range []string{samples, withoutFilters, "\ufeff" + samples} {
		for _, path := range []string{writeFile("results"+timestamp+".json", results),
			writeFile("samples_t"+timestamp+".jsonl", content), dir} {
			actual := must(importer.ImportFile(path, parseOptions("")))
			if diff := cmp.Diff(expected, summarizeScorecard(actual.Scorecard)); diff != "" ||
				!strings.Contains(actual.Notes[0], "mae of t is +Inf") {
				t.Errorf("%s: notes = %q, summary differs (-expected +actual):\n%s", path, actual.Notes, diff)
			}
		}
	}
	assertRejected := func(path, expected string) {
		if _, err := importer.ImportFile(path, parseOptions("")); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected it to contain %q", err, expected)
		}
	}
	writeFile("samples_t"+timestamp+".jsonl", samples[:len(samples)-5])
	assertRejected(dir, "truncated")
	writeFile("samples_t"+timestamp+".jsonl", strings.Replace(samples, `"em":false`, `"em":false,"em":true`, 1))
	assertRejected(dir, `line 2 has the duplicate key "em"`)
	assertRejected(writeFile("samples_t.jsonl", samples), "import the run's results_TIME.json")
	writeFile("results_other.json", results)
	assertRejected(dir, "contains 2 runs")
}
