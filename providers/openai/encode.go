package openai

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

// requestEncoder builds a request body from a prefix, which has the members that the attempt sets,
// and the caller's members, which are spliced in without copying.
type requestEncoder struct {
	dialect         Dialect
	baseURL         *url.URL
	sendTemperature bool
}

func (e *requestEncoder) validatePrivacy(call api.Call) *api.Failure {
	if call.Private && e.dialect.IsRemoteModel != nil && e.dialect.IsRemoteModel(e.baseURL, call.Model) {
		return api.NewBadRequest("the model is cloud-hosted rather than local, so it cannot serve a private request")
	}
	return nil
}

func (e *requestEncoder) encodeEmbeddings(call api.Call) transport.Body {
	return e.spliceMembers(newBodyPrefix(call), call, nil)
}

func (e *requestEncoder) encodeChat(call api.Call) transport.Body {
	var droppedKeys []string
	prefix := e.appendOutputLimits(newBodyPrefix(call), call)

	if e.shouldDropSampling(call) {
		droppedKeys = []string{"temperature", "top_p"}
	} else if call.Temperature != nil && !call.Request.Raw.HasTemperature {
		prefix = strconv.AppendFloat(rawjson.AppendKey(prefix, "temperature"), *call.Temperature, 'f', -1, 64)
	}

	if member := e.encodeReasoning(call); member != "" {
		prefix = rawjson.AppendStrings(prefix, ",", member)
		droppedKeys = append(droppedKeys, "reasoning_effort", "reasoning") // If present, they are null.
	}

	if e.shouldSendStreamOptions(call.Request) {
		prefix = rawjson.AppendStrings(prefix, `,"stream_options":{`, call.Request.Raw.StreamOptions, `"include_usage":true}`)
	}
	return e.spliceMembers(prefix, call, droppedKeys)
}

func newBodyPrefix(call api.Call) []byte {
	return rawjson.AppendQuoted(append(make([]byte, 0, 128), `{"model":`...), call.Model)
}

func (e *requestEncoder) appendOutputLimits(prefix []byte, call api.Call) []byte {
	limits := call.Request.Raw.OutputLimits
	tokens := max(call.Request.MaxTokens, call.MaxTokens)
	if tokens > 0 && (len(limits) == 0 || !e.dialect.AcceptsBothLimitKeys) {
		limits = []api.OutputLimit{{Key: cmp.Or(e.dialect.OutputLimitKey, maxTokensKey), Tokens: tokens}}
	}
	for _, limit := range limits {
		if call.MaxTokens > 0 {
			limit.Tokens = call.MaxTokens
		}
		prefix = strconv.AppendInt(rawjson.AppendKey(prefix, limit.Key), int64(limit.Tokens), 10)
	}
	return prefix
}

func (e *requestEncoder) shouldDropSampling(call api.Call) bool {
	if e.sendTemperature || e.dialect.RejectsSampling == nil {
		return false
	}
	hasSampling := call.Temperature != nil || call.Request.Raw.HasTemperature || call.Request.HasMember("top_p")
	return hasSampling && e.dialect.RejectsSampling(call)
}

func (e *requestEncoder) encodeReasoning(call api.Call) string {
	if e.dialect.EncodeReasoning != nil {
		return e.dialect.EncodeReasoning(call)
	}
	return encodeEffortMember(ResolveHostedEffort(call))
}

func (e *requestEncoder) shouldSendStreamOptions(request *api.Request) bool {
	if !request.Stream || e.dialect.RejectsStreamOptions {
		return false
	}
	return e.dialect.RequiresUsageOptIn || request.Raw.IncludeUsage || request.Raw.StreamOptions != ""
}

// spliceMembers completes prefix with the caller's members, except those in droppedKeys.
func (e *requestEncoder) spliceMembers(prefix []byte, call api.Call, droppedKeys []string) transport.Body {
	if e.dialect.AppendMember != nil {
		var replacedKey string
		prefix, replacedKey = e.dialect.AppendMember(prefix, call)
		if replacedKey != "" {
			droppedKeys = append(droppedKeys, replacedKey)
		}
	}

	request := call.Request
	messageIndex, _ := request.Raw.MessageIndex.(*openaichat.MessageIndex)
	body := append(make(transport.Body, 0, 2*len(request.Raw.Members)+2), rawjson.ViewAsString(prefix))
	for _, member := range request.Raw.Members {
		if e.dialect.RewriteMember != nil {
			member.Text = e.dialect.RewriteMember(request, member)
		}
		if member.Key == "messages" && e.dialect.RejectedFeatures != 0 && messageIndex != nil {
			body = messageIndex.AppendMessages(append(body, ","), e.dialect.RejectedFeatures)
		} else if member.Text != "" && !slices.Contains(droppedKeys, member.Key) {
			body = append(body, ",", member.Text)
		}
	}
	return append(body, "}")
}
