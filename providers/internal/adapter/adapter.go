// Package adapter composes a provider from its components: a Codec for each format, an Endpoint,
// an Authenticator, a Framer, an ErrorClassifier and a CatalogReader.
package adapter

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

// Type is an entry in the table of provider types.
type Type struct {
	// BaseURL is the default base URL, or "" if the config must set one.
	BaseURL string
	// EUBaseURL is the default base URL for the region "eu", or "" if the type has no regions.
	EUBaseURL string
	Traits    api.Traits
	// ErrorRules recognize the vendor's own errors. They are part of Settings.Classifier.
	ErrorRules []classify.Rule
	// New composes a provider. It makes no network request.
	New func(Settings) *Adapter
}

// Settings are the validated inputs of Type.New.
type Settings struct {
	BaseURL    *url.URL
	Transport  http.RoundTripper
	Classifier ErrorClassifier
	// SendTemperature sends a temperature even to models that are assumed to reject one.
	SendTemperature bool
}

// Adapter implements api.Provider and api.ModelLister. It must not be modified after its first use.
type Adapter struct {
	Client Client
	// Codecs is keyed by api.Format.Name.
	Codecs  map[string]Codec
	Catalog CatalogReader
}

// Send implements api.Provider. It uses the codec for the request's format if there is one, and
// otherwise translates the request through the intermediate form.
func (a *Adapter) Send(ctx context.Context, call api.Call) (api.Reply, error) {
	var reply api.Reply
	var failure *api.Failure
	if codec := a.Codecs[call.Request.Format.Name()]; codec != nil {
		reply, failure = codec.RoundTrip(ctx, &a.Client, call)
	} else {
		reply, failure = a.sendTranslatedRequest(ctx, call)
	}
	if failure != nil {
		return api.Reply{}, failure
	}
	return reply, nil
}

func (a *Adapter) sendTranslatedRequest(ctx context.Context, call api.Call) (api.Reply, *api.Failure) {
	original := call.Request
	if !a.SupportsFormat(original.Format) {
		message := fmt.Sprintf("the provider does not support the request format %q", original.Format.Name())
		return api.Reply{}, api.NewBadRequest(message)
	}

	translator := original.Format.(api.Translator)
	translated, err := translator.TranslateRequest(original)
	if err != nil {
		return api.Reply{}, api.NewBadRequest(err.Error())
	}

	call.Request = translated
	reply, failure := a.Codecs[api.ChatFormatName].RoundTrip(ctx, &a.Client, call)
	if failure != nil {
		return api.Reply{}, failure
	}
	return translator.TranslateReply(original, reply), nil
}

// SupportsFormat reports whether Send accepts requests in format, directly or by translation.
func (a *Adapter) SupportsFormat(format api.Format) bool {
	_, isTranslator := format.(api.Translator)
	return a.Codecs[format.Name()] != nil || (isTranslator && a.Codecs[api.ChatFormatName] != nil)
}

// ListModels implements api.ModelLister.
func (a *Adapter) ListModels(ctx context.Context, key string, requestedIDs []string) ([]api.Model, error) {
	models, failure := a.Catalog.ReadCatalog(ctx, &a.Client, key, requestedIDs)
	if failure != nil {
		return nil, failure
	}
	return models, nil
}
