package providers_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/providers"
)

func TestNew_RejectsInvalidConfigWithoutQuotingURL(t *testing.T) {
	for config, expected := range map[providers.Config]string{
		{Type: "openruoter"}:                                        "openai-compatible, openrouter, requesty",
		{Type: "openai-compatible"}:                                 "baseUrl is required",
		{Type: "openrouter", BaseURL: "localhost:8000/SECRET"}:      "http or https",
		{Type: "openrouter", BaseURL: "http://a:SECRET@localhost/"}: "user or password",
	} {
		_, err := providers.New(config)
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("New(%+v) error = %v, expected %q and no secret", config, err, expected)
		}
	}
}

func TestNew_RejectsUnsupportedRegion(t *testing.T) {
	for config, expected := range map[providers.Config]string{
		{Type: "requesty", Region: "us"}: `expected "eu"`,
		{Type: "openai", Region: "eu"}:   `"openai" does not support region`,
	} {
		if _, err := providers.New(config); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("New(%+v) error = %v, expected %q", config, err, expected)
		}
	}
}

func TestNew_UsesDefaultBaseURLOfType(t *testing.T) {
	for config, expected := range map[providers.Config]string{
		{Type: "openrouter"}:              "https://openrouter.ai/api/v1",
		{Type: "requesty"}:                "https://router.requesty.ai/v1",
		{Type: "requesty", Region: " EU"}: "https://router.eu.requesty.ai/v1",
		{Type: "llmapi"}:                  "https://api.llmapi.ai/v1",
		{Type: "groq"}:                    "https://api.groq.com/openai/v1",
		{Type: "cerebras"}:                "https://api.cerebras.ai/v1",
		{Type: "omniakey"}:                "https://api.omniakey.com/v1",
		{Type: "cencori"}:                 "https://api.cencori.com/v1",
		{Type: "openai"}:                  "https://api.openai.com/v1",
		{Type: "mistral"}:                 "https://api.mistral.ai/v1",
		{Type: "together"}:                "https://api.together.xyz/v1",
		{Type: "ollama"}:                  "http://localhost:11434/v1",

		{Type: "groq", BaseURL: "http://127.0.0.1/own/chat/completions/"}: "http://127.0.0.1/own",
	} {
		request := captureRequest(t, config, newCall(t, plainRequest))
		if request.URL.String() != expected+"/chat/completions" || request.Header.Get("Authorization") != "Bearer sk-SECRET" {
			t.Errorf("%+v: URL = %s, header = %v, expected base URL %s and a bearer token", config, request.URL, request.Header, expected)
		}
	}
}

func TestNew_NormalizesBaseURL(t *testing.T) {
	serverURL := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, buildCompletion(`{"content":"`+r.RequestURI+`"}`, "stop"))
	})
	for basePath, expected := range map[string]string{
		"":                     "/chat/completions",
		"/v1/":                 "/v1/chat/completions",
		"/v1/chat/completions": "/v1/chat/completions",
		"/v1?version=2":        "/v1/chat/completions?version=2",
	} {
		result := runAttempt(t.Context(), t, newProvider(t, compatibleType, serverURL+basePath, nil), newCall(t, plainRequest))
		if !strings.Contains(result.joinBatches(), `"`+expected+`"`) {
			t.Errorf("base path %q: result = %+v, expected request URI %s", basePath, result, expected)
		}
	}
}
