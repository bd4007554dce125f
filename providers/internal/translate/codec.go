package translate

import (
	"context"
	"errors"
	"net/http"

	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/auth"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

// Codec implements adapter.Codec for requests in the intermediate form and a provider with another wire format.
type Codec struct {
	// EncodeRequest returns the segments of the request body. An error fails the attempt as a bad request.
	EncodeRequest func(*Conversation) ([]string, error)
	// NewResponse returns a Response with the wire format's Decoder.
	NewResponse     func(*Conversation) *Response
	SendTemperature bool
}

// RoundTrip implements adapter.Codec. Reasoning signatures are valid only for one model and account,
// so a request that is rejected for them, which is not billed, is sent once more without them.
func (c *Codec) RoundTrip(ctx context.Context, client *adapter.Client, call api.Call) (api.Reply, *api.Failure) {
	// A malformed key affects every request, so it takes precedence over a translation error.
	if _, failure := auth.NormalizeKey(call.Key); failure != nil {
		return api.Reply{}, failure
	}
	conversation, err := parseConversation(call, c.SendTemperature)
	if err != nil {
		return api.Reply{}, newTranslationFailure(err)
	}
	for {
		body, err := c.EncodeRequest(conversation)
		if err != nil {
			return api.Reply{}, newTranslationFailure(err)
		}

		isSignatureError := false
		//nolint:bodyclose // ReadResponse closes the body, or the stream that it returns does.
		response, failure := client.PostWithErrorHook(ctx, call, body, func(rejection *classify.ErrorResponse) {
			rejection.PromptBytes = call.Request.PromptBytes
			isSignatureError = rejection.HasStatus(http.StatusBadRequest) && rejection.MessageContains("signature", "thinking")
		})
		if failure == nil {
			return openaichat.ReadResponse(ctx, client, call.Request, response, c.NewResponse(conversation))
		}
		if !isSignatureError || !conversation.dropSignatures() {
			return api.Reply{}, failure
		}
	}
}

// newTranslationFailure converts err to a bad request failure. It redacts an unsupported key that could contain a secret
// or part of the prompt.
func newTranslationFailure(err error) *api.Failure {
	if unsupported, ok := errors.AsType[UnsupportedError](err); ok && api.SanitizeIdentifier(unsupported.Key) == "" {
		err = UnsupportedError{Key: "a top-level key of the request"}
	}
	return api.NewBadRequest(err.Error())
}
