package providers

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/classify"
	"github.com/evalloop/evalloop/providers/internal/transport"
	"github.com/evalloop/evalloop/providers/openai"
)

// Config describes one provider.
type Config struct {
	// Type is one of ListTypes.
	Type string
	// BaseURL is the URL that precedes "/chat/completions". It may be empty if the type has a default.
	BaseURL string
	// Region is "" or, for requesty, "eu", which keeps prompts in the EU.
	Region string
	// SendTemperature sends a temperature even to models that are assumed to reject one.
	SendTemperature bool
	// HTTPClient, if set, replaces the shared transport. Redirects are never followed.
	HTTPClient *http.Client
}

// New validates config and returns its provider. It makes no network request.
func New(config Config) (Provider, error) {
	providerType, ok := providerTypes[config.Type]
	if !ok {
		return nil, fmt.Errorf("unknown provider type %q; expected one of %s", config.Type, strings.Join(ListTypes(), ", "))
	}
	rawURL, err := selectBaseURL(providerType, config)
	if err != nil {
		return nil, err
	}
	baseURL, err := parseBaseURL(rawURL)
	if err != nil {
		return nil, err
	}

	return providerType.New(adapter.Settings{
		BaseURL:         baseURL,
		Transport:       transport.New(config.HTTPClient),
		Classifier:      classify.New(providerType.ErrorRules, relayedErrorRules),
		SendTemperature: config.SendTemperature,
	}), nil
}

func selectBaseURL(providerType adapter.Type, config Config) (string, error) {
	configuredURL := strings.TrimSpace(config.BaseURL)
	switch region := strings.ToLower(strings.TrimSpace(config.Region)); {
	case region == "":
		return cmp.Or(configuredURL, providerType.BaseURL), nil
	case providerType.EUBaseURL == "":
		return "", fmt.Errorf("provider type %q does not support region; only requesty does", config.Type)
	case region != "eu":
		return "", fmt.Errorf(`unknown region %q; expected "eu" or no region`, config.Region)
	}
	return cmp.Or(configuredURL, providerType.EUBaseURL), nil
}

// parseBaseURL parses and validates rawURL. It never quotes rawURL in an error, because the URL may contain a secret.
func parseBaseURL(rawURL string) (*url.URL, error) {
	const example = "such as http://127.0.0.1:8000/v1"
	baseURL, err := url.Parse(rawURL)
	switch {
	case rawURL == "":
		return nil, errors.New("baseUrl is required, " + example)
	case err != nil || baseURL.Hostname() == "" || baseURL.Fragment != "",
		baseURL.Scheme != "http" && baseURL.Scheme != "https":
		return nil, errors.New("baseUrl must be an http or https URL, " + example)
	case baseURL.User != nil:
		return nil, errors.New("baseUrl must not contain a user or password; set apiKey instead")
	}
	baseURL.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(baseURL.Path, "/"), openai.ChatPath), "/")
	return baseURL, nil
}
