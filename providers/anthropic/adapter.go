// Package anthropic implements Anthropic's API.
package anthropic

import (
	"net/http"
	"net/url"
	"path"

	"github.com/evalloop/evalloop/providers/format/messages"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/auth"
	"github.com/evalloop/evalloop/providers/internal/sse"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

// apiVersion is the older of the two versions, because the newer rejects every temperature.
const apiVersion = "2023-06-01"

// Type is Anthropic.
var Type = adapter.Type{
	BaseURL:    "https://api.anthropic.com",
	Traits:     api.Traits{RequiresKey: true, SurchargeEstimator: api.EstimateNoSurcharge},
	ErrorRules: ErrorRules,
	New:        newAdapter,
}

func newAdapter(settings adapter.Settings) *adapter.Adapter {
	return &adapter.Adapter{
		Client: adapter.Client{
			Endpoint:      newEndpoint(settings.BaseURL),
			Authenticator: auth.Header{Name: "X-Api-Key"},
			Framer:        sse.Framer{},
			Classifier:    settings.Classifier,
			Transport:     settings.Transport,
			Header:        http.Header{"Anthropic-Version": {apiVersion}},
		},
		Codecs: map[string]adapter.Codec{
			api.ChatFormatName: &translate.Codec{
				EncodeRequest:   messages.EncodeRequest,
				NewResponse:     messages.NewResponse,
				SendTemperature: settings.SendTemperature,
			},
		},
		Catalog: catalogReader{},
	}
}

type endpoint struct{ messagesURL, catalogURL *url.URL }

// newEndpoint returns the endpoint for baseURL, which may omit the final "/v1".
func newEndpoint(baseURL *url.URL) *endpoint {
	if path.Base(baseURL.Path) != "v1" {
		baseURL = baseURL.JoinPath("v1")
	}
	return &endpoint{messagesURL: baseURL.JoinPath("messages"), catalogURL: baseURL.JoinPath("models")}
}

func (e *endpoint) GetCallURL(api.Call) *url.URL { return e.messagesURL }

func (e *endpoint) GetCatalogURL() *url.URL { return e.catalogURL }
