package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"

	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/schema/yamlhint"
)

// stringTypoRules match strings that are valid YAML, but would be used literally, for example as an API
// key or a directory name.
var stringTypoRules = yamlhint.Rules{
	{
		Pattern: regexp.MustCompile(`^(\$[A-Z_][A-Z0-9_]*|%[A-Z_][A-Z0-9_]*%)(/|\\|$)`),
		Hint:    `environment variables must be written as "${NAME}"`,
	},
	{Pattern: regexp.MustCompile(`^~[/\\]`), Hint: `~ is not expanded to the home directory; use "${HOME}"`},
	{Pattern: regexp.MustCompile(`^[“„‘].*[”“’]$`), Hint: `has curly quotes; use ASCII quotes`},
}

// findValueTypo returns a hint if node contains a likely typo, and "" otherwise. The hint never includes
// the value, which may be an API key.
func findValueTypo(node *yaml.Node, target reflect.Type) string {
	switch target.Kind() {
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Float64:
		// A blank value would decode as null, and silently disable a limit or a privacy setting.
		if node.Tag == nullTag && node.Value == "" {
			return "has no value; set it to " + describeType(target) + ", or remove the key"
		}
	case reflect.String:
		return stringTypoRules.FindHint(node.Value)
	}
	return ""
}

// detectMisnamedFile returns an error if a file's name is close to DefaultFile. Otherwise the defaults,
// which have no tokens and no private profiles, would silently replace the intended config.
func detectMisnamedFile() error {
	for _, name := range []string{"evalloop.yml", DefaultFile + ".txt"} {
		if _, err := os.Stat(name); err == nil {
			return fmt.Errorf("found %s but not %s; rename the file, or pass its path to --config", name, DefaultFile)
		}
	}
	return nil
}
