package providers_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

// These tests run the samples in example_provider_test.go and example_format_test.go.

func TestSampleProvider_PassesConformanceSuite(t *testing.T) {
	providers.RegisterType(t, "acme", acmeType)
	runConformanceSuite(t, "acme")
}

func TestSampleProvider_AppliesOwnDialectAndErrorRules(t *testing.T) {
	providers.RegisterType(t, "acme", acmeType)

	request := captureRequest(t, providers.Config{Type: "acme"}, newCall(t, `{"model":"m","max_tokens":9,`+helloMessages+`}`))
	if request.URL.Host != "api.acme.example" || gjson.Get(request.body, "max_output_tokens").Int() != 9 {
		t.Errorf("URL = %s, body = %s, expected api.acme.example and max_output_tokens 9", request.URL, request.body)
	}

	response := simulator.Behaviour{Status: http.StatusBadRequest, Body: buildErrorBody(`"code":"wallet_empty"`)}
	assertClassification(t, "acme", response, creditFailure)
	assertClassification(t, "openai", response, newBadRequest("wallet_empty"))
}

func TestSampleFormat_IsSupportedByEveryProviderType(t *testing.T) {
	providers.RegisterFormat(t, promptFormat{})
	formats := providers.ListFormats()
	format := formats[slices.IndexFunc(formats, func(format providers.Format) bool { return format.Path() == "/v1/prompt" })]
	request, err := format.ParseRequest([]byte(`{"model":"fast","prompt":"Capital of France?"}`))
	if err != nil {
		t.Fatal(err)
	}

	for _, providerType := range providers.ListTypes() {
		server, provider := startSimulatedProvider(t, providerType, simulator.Behaviour{Text: "Paris", PromptTokens: 5})
		server.StartRecording()
		if !providers.SupportsFormat(provider, format) {
			t.Fatalf("%s: SupportsFormat = false, expected true", providerType)
		}

		result := runAttempt(t.Context(), t, provider, providers.Call{Request: request, Model: "m"})
		const expected = `{"text":"Paris","truncated":false}`
		if result.joinBatches() != expected || result.Usage.PromptTokens != 5 {
			t.Errorf("%s: result = %+v, expected %s and 5 prompt tokens", providerType, result, expected)
		}
		if body := string(server.Requests()[0].Body); !strings.Contains(body, "Capital of France?") {
			t.Errorf("%s: request body %s lacks the prompt", providerType, body)
		}
	}
}

func TestWriteFingerprint_DiffersBetweenFormats(t *testing.T) {
	request := newCall(t, plainRequest).Request
	var chatFingerprint, promptFingerprint strings.Builder
	request.WriteFingerprint(&chatFingerprint)
	request.WithFormat(promptFormat{}).WriteFingerprint(&promptFingerprint)
	if chatFingerprint.String() == promptFingerprint.String() {
		t.Errorf("both formats have the fingerprint %s, so they would share cached responses", chatFingerprint.String())
	}
}
