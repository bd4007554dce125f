package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"

	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/yamldoc"
)

// DefaultFile is the config file that is loaded, if it exists, when no path is given.
const DefaultFile = "evalloop.yaml"

// Load reads the config file at path, or DefaultFile if path is "". An error about the file's content
// wraps a schema.Problems.
func Load(path string) (Config, error) {
	return parseFile(path, func(data []byte) (Config, error) { return Parse(data, os.LookupEnv) })
}

// Reload reads the config file at path, like Load, for a running service. It rejects a missing or empty file, which can
// occur during a deployment, because falling back to the defaults would remove the spend limits.
func Reload(path string) (Config, error) {
	return parseFile(path, func(data []byte) (Config, error) {
		if root, err := parseYAML(data); root == nil && err == nil {
			return Config{}, errors.New("config file is missing or empty")
		}
		return Parse(data, os.LookupEnv)
	})
}

// LoadTokenFile returns only the value of the "tokens" key. It ignores the other keys, because they may
// reference environment variables for tokens that have not been created yet.
func LoadTokenFile(path string) (string, error) {
	return parseFile(path, parseTokensKey)
}

func parseTokensKey(data []byte) (tokenFile string, err error) {
	root, err := parseYAML(data)
	if root == nil {
		return "", err
	}
	var partial struct{ Tokens yaml.Node }
	if root.Decode(&partial) != nil {
		return "", errors.New("config must be a mapping with no duplicate keys")
	}
	if partial.Tokens.IsZero() {
		return "", nil
	}

	checker := newTypeChecker(os.LookupEnv)
	checker.checkNode(&partial.Tokens, reflect.TypeFor[string](), "tokens")
	if len(checker.problems) > 0 {
		return "", checker.problems
	}
	err = partial.Tokens.Decode(&tokenFile)
	return tokenFile, err
}

// parseFile reads the config file at path and returns the result of parse. It passes empty data to parse if path is "" and
// DefaultFile does not exist.
func parseFile[T any](path string, parse func([]byte) (T, error)) (value T, err error) {
	resolvedPath := cmp.Or(path, DefaultFile)
	data, err := os.ReadFile(resolvedPath)
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		err = detectMisnamedFile()
	}
	if err != nil {
		return value, err
	}
	value, err = parse(data)
	if err != nil {
		return value, fmt.Errorf("%s: %w", resolvedPath, err)
	}
	return value, nil
}

// Parse decodes and validates a config, and loads the certificates that it names. Its error is a
// schema.Problems, in which each path is prefixed with its line number.
func Parse(data []byte, lookupEnv func(string) (string, bool)) (Config, error) {
	root, err := parseYAML(data)
	if err != nil {
		return Config{}, schema.Problems{{Message: err.Error()}}
	}

	config := Default()
	checker := newTypeChecker(lookupEnv)
	if root != nil {
		checker.checkNode(root, reflect.TypeFor[Config](), "")
		if len(checker.problems) > 0 {
			return Config{}, checker.addLineNumbers(checker.problems)
		}
		if err := root.Decode(&config); err != nil {
			return Config{}, schema.Problems{{Message: describeDecodeError(err)}}
		}
	}
	if len(config.Router.Providers) == 0 {
		apiKey, _ := lookupEnv("OPENROUTER_API_KEY")
		config.Router.Providers = map[string]routing.ProviderConfig{"openrouter": {APIKey: apiKey}}
	}

	problems := config.validateValues()
	if err := config.loadCertificates(); err != nil {
		problems.Add("tls", "%v", err)
	}
	return config, checker.addLineNumbers(problems).Err()
}

// describeDecodeError returns the message of err without the YAML library's internal stage names.
func describeDecodeError(err error) string {
	if loadErr, ok := errors.AsType[*yaml.LoadError](err); ok {
		return fmt.Sprintf("line %d: %s", loadErr.Mark.Line, loadErr.Message)
	}
	return err.Error()
}

func (c *Config) loadCertificates() (err error) {
	c.Certificates, err = c.TLS.Load()
	for _, address := range []*Address{&c.Registry.Address, &c.Collector.Address, &c.Router.Address} {
		address.Secure = c.Certificates.HasServerCertificate()
	}
	return err
}

// parseYAML returns the root node of the YAML document in data, or nil for input that is empty or contains only comments.
func parseYAML(data []byte) (*yaml.Node, error) {
	document, err := yamldoc.Parse(data, yamldoc.Options{AllowTrailingEmptyDocuments: true})
	if err != nil {
		return nil, err
	}
	return document.Root, nil
}
