package e2e

import (
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/internal/config"
)

func TestDocs_EveryKindOfPageIsCovered(t *testing.T) {
	pages := loadAllPages()
	for _, pattern := range []string{"README.md", "CHANGELOG.md", "docs/*.md", "docs/start/*.md", "docs/design/*.md"} {
		matchesPattern := func(page markdownPage) bool {
			return must(filepath.Match(filepath.Join(repositoryRoot, pattern), page.path))
		}
		if !slices.ContainsFunc(pages, matchesPattern) {
			t.Errorf("the docs tests load no page that matches %s", pattern)
		}
	}
}

func TestDocs_RelativeLinksResolve(t *testing.T) {
	linkCount := 0
	for _, page := range loadAllPages() {
		for _, link := range page.links {
			target := must(url.Parse(link))
			if target.IsAbs() {
				continue
			}
			linkCount++

			targetPath := page.path
			if target.Path != "" {
				targetPath = filepath.Join(filepath.Dir(page.path), target.Path)
			}
			if _, err := os.Stat(targetPath); err != nil {
				t.Errorf("%s: the target file of the link %s does not exist", page.path, link)
			} else if target.Fragment != "" && !slices.Contains(loadPage(targetPath).anchors, target.Fragment) {
				t.Errorf("%s: the target heading of the link %s does not exist", page.path, link)
			}
		}
	}
	if linkCount == 0 {
		t.Error("the docs contain no relative link, so nothing was tested")
	}
}

func TestDocs_ConfigExamplesParse(t *testing.T) {
	configCount := 0
	for _, page := range loadAllPages() {
		for _, block := range slices.Concat(page.codeBlocks["yaml"], page.codeBlocks["yml"]) {
			var document any
			if err := yaml.Unmarshal([]byte(block), &document); err != nil {
				t.Errorf("%s: invalid YAML: %v\n%s", page.path, err, block)
			}
			if mapping, _ := document.(map[string]any); hasConfigKey(mapping) {
				configCount++
				assertConfigParses(t, page.path, block)
			}
		}
	}
	if configCount == 0 {
		t.Error("the docs contain no config example, so nothing was tested")
	}
}

// hasConfigKey distinguishes a config from other YAML documents, such as a run file or a gate policy.
func hasConfigKey(document map[string]any) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[config.Config]()), func(field reflect.StructField) bool {
		_, found := document[field.Tag.Get("yaml")]
		return found
	})
}

// assertConfigParses sets every environment variable to "1", and ignores missing files such as certificates.
func assertConfigParses(t *testing.T, location, text string) {
	_, err := config.Parse([]byte(text), func(string) (string, bool) { return "1", true })
	if err == nil {
		return
	}
	for problem := range strings.Lines(err.Error()) {
		if !strings.Contains(problem, "no such file") {
			t.Errorf("%s: invalid config: %s\n%s", location, problem, text)
		}
	}
}

func TestComposeFile_ConfigParsesAndEnablesTokens(t *testing.T) {
	var compose struct {
		Configs map[string]struct{ Content string }
	}
	must(0, yaml.Unmarshal([]byte(readFile(filepath.Join(repositoryRoot, "compose.yaml"))), &compose))
	content := strings.ReplaceAll(compose.Configs["evalloop"].Content, "$$", "$")

	if cfg := must(config.Parse([]byte(content), func(string) (string, bool) { return "", true })); cfg.TokenFile == "" {
		t.Error("the config in compose.yaml does not set the key tokens")
	}
}
