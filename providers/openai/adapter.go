// Package openai implements the providers that use OpenAI's API, in each of their dialects.
package openai

import (
	"context"
	"net/url"

	"github.com/evalloop/evalloop/providers/format/embeddings"
	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/auth"
	"github.com/evalloop/evalloop/providers/internal/sse"
)

// ChatPath is the path of the chat endpoint, relative to the base URL.
const ChatPath = "/chat/completions"

// NewAdapter composes a provider that uses the dialect. It has the signature of adapter.Type.New.
func (d Dialect) NewAdapter(settings adapter.Settings) *adapter.Adapter {
	encoder := &requestEncoder{dialect: d, baseURL: settings.BaseURL, sendTemperature: settings.SendTemperature}
	return &adapter.Adapter{
		Client: adapter.Client{
			Endpoint:      newEndpoint(settings.BaseURL),
			Authenticator: auth.Bearer,
			Framer:        sse.Framer{},
			Classifier:    settings.Classifier,
			Transport:     settings.Transport,
		},
		Codecs: map[string]adapter.Codec{
			api.ChatFormatName:       chatCodec{encoder},
			api.EmbeddingsFormatName: embeddingsCodec{encoder},
		},
		Catalog: catalogReader{query: d.CatalogQuery, findUnlistedModel: d.FindUnlistedModel},
	}
}

type endpoint struct{ chatURL, embeddingsURL, catalogURL *url.URL }

func newEndpoint(baseURL *url.URL) *endpoint {
	return &endpoint{
		chatURL:       baseURL.JoinPath(ChatPath),
		embeddingsURL: baseURL.JoinPath("embeddings"),
		catalogURL:    baseURL.JoinPath("models"),
	}
}

func (e *endpoint) GetCallURL(call api.Call) *url.URL {
	if call.Request.IsEmbedding() {
		return e.embeddingsURL
	}
	return e.chatURL
}

func (e *endpoint) GetCatalogURL() *url.URL { return e.catalogURL }

// chatCodec passes chat requests and responses through, because the caller's format is the provider's.
type chatCodec struct{ encoder *requestEncoder }

func (c chatCodec) RoundTrip(ctx context.Context, client *adapter.Client, call api.Call) (api.Reply, *api.Failure) {
	if failure := c.encoder.validatePrivacy(call); failure != nil {
		return api.Reply{}, failure
	}
	response, failure := client.Post(ctx, call, c.encoder.encodeChat(call))
	if failure != nil {
		return api.Reply{}, failure
	}
	return openaichat.ReadResponse(ctx, client, call.Request, response, nil)
}

// embeddingsCodec passes embeddings requests and responses through.
type embeddingsCodec struct{ encoder *requestEncoder }

func (c embeddingsCodec) RoundTrip(ctx context.Context, client *adapter.Client, call api.Call) (api.Reply, *api.Failure) {
	if failure := c.encoder.validatePrivacy(call); failure != nil {
		return api.Reply{}, failure
	}
	response, failure := client.Post(ctx, call, c.encoder.encodeEmbeddings(call))
	if failure != nil {
		return api.Reply{}, failure
	}
	return embeddings.ReadResponse(ctx, client, call, response)
}
