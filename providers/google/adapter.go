// Package google implements Google's Gemini API.
package google

import (
	"net/url"
	"strings"

	"github.com/evalloop/evalloop/providers/format/gemini"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/auth"
	"github.com/evalloop/evalloop/providers/internal/sse"
	"github.com/evalloop/evalloop/providers/internal/translate"
)

// modelPrefix starts the resource name of a model. It is optional in a configured id.
const modelPrefix = "models/"

// Type is Google.
var Type = adapter.Type{
	BaseURL:    "https://generativelanguage.googleapis.com/v1beta",
	Traits:     api.Traits{RequiresKey: true, SurchargeEstimator: api.EstimateNoSurcharge},
	ErrorRules: ErrorRules,
	New:        newAdapter,
}

func newAdapter(settings adapter.Settings) *adapter.Adapter {
	return &adapter.Adapter{
		Client: adapter.Client{
			Endpoint: endpoint{settings.BaseURL},
			// Google also accepts the key in the URL, but its errors would then echo it.
			Authenticator: auth.Header{Name: "X-Goog-Api-Key"},
			Framer:        sse.Framer{},
			Classifier:    settings.Classifier,
			Transport:     settings.Transport,
		},
		Codecs: map[string]adapter.Codec{
			api.ChatFormatName: &translate.Codec{
				EncodeRequest:   gemini.EncodeRequest,
				NewResponse:     gemini.NewResponse,
				SendTemperature: settings.SendTemperature,
			},
			api.EmbeddingsFormatName: embeddingsCodec{},
		},
		Catalog: catalogReader{},
	}
}

type endpoint struct{ baseURL *url.URL }

func (e endpoint) GetCallURL(call api.Call) *url.URL {
	switch {
	case call.Request.IsEmbedding():
		return e.buildMethodURL(call.Model, "batchEmbedContents")
	case !call.Request.Stream:
		return e.buildMethodURL(call.Model, "generateContent")
	}
	target := e.buildMethodURL(call.Model, "streamGenerateContent")
	target.RawQuery = strings.TrimPrefix(target.RawQuery+"&alt=sse", "&")
	return target
}

func (e endpoint) GetCatalogURL() *url.URL { return e.baseURL.JoinPath("models") }

// buildMethodURL returns the URL of an API method of model. It escapes model, which may come from a caller, into a single
// path segment.
func (e endpoint) buildMethodURL(model, method string) *url.URL {
	segment := strings.TrimPrefix(model, modelPrefix) + ":" + method
	target := *e.baseURL
	target.Path = strings.TrimSuffix(e.baseURL.Path, "/") + "/models/" + segment
	target.RawPath = strings.TrimSuffix(e.baseURL.EscapedPath(), "/") + "/models/" + url.PathEscape(segment)
	return &target
}
