package openai

import (
	"net/url"
	"strings"

	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/catalog"
)

// Dialect describes how one provider's API differs from the others that follow OpenAI's.
// Every field is optional.
type Dialect struct {
	// OutputLimitKey is the member that carries the output limit. The default is "max_tokens".
	OutputLimitKey string
	// AcceptsBothLimitKeys keeps whichever output limit member the caller used.
	AcceptsBothLimitKeys bool
	// RequiresUsageOptIn means that streams have no usage unless stream_options.include_usage is set.
	RequiresUsageOptIn bool
	// RejectsStreamOptions means that the API has no stream_options, and always reports usage.
	RejectsStreamOptions bool
	// RejectedFeatures are removed from the messages.
	RejectedFeatures openaichat.CompatFlags

	// EncodeReasoning returns the member that sets the call's reasoning effort, or "".
	// The default sends "reasoning_effort".
	EncodeReasoning func(call api.Call) string
	// RejectsSampling reports whether the model would reject temperature and top_p for the call.
	RejectsSampling func(call api.Call) bool
	// AppendMember may append `,"key":value` to prefix. It then returns key, and the caller's member
	// of that key is dropped.
	AppendMember func(prefix []byte, call api.Call) (extended []byte, key string)
	// RewriteMember returns the text to send for one of the caller's members, or "" to drop it.
	RewriteMember func(request *api.Request, member api.Member) string
	// IsRemoteModel reports whether a model of a local server in fact runs in a cloud.
	IsRemoteModel func(baseURL *url.URL, model string) bool

	// CatalogQuery is added to catalog requests.
	CatalogQuery url.Values
	// FindUnlistedModel resolves an id that the provider serves but its catalog omits.
	FindUnlistedModel func(list *catalog.List, id string) (api.Model, bool)
}

const (
	maxTokensKey           = "max_tokens"
	maxCompletionTokensKey = "max_completion_tokens"
)

// The message features that each provider rejects.
const (
	rejectedByOpenAI  = openaichat.FlagNullValue | openaichat.FlagToolCallExtra | openaichat.FlagInvalidIDLength
	rejectedByStrict  = openaichat.FlagNullValue | openaichat.FlagToolCallExtra | openaichat.FlagResponseOnlyKey
	rejectedByMistral = rejectedByStrict | openaichat.FlagReasoningKey | openaichat.FlagDeveloperRole | openaichat.FlagNonMistralID
)

var hostedTraits = api.Traits{RequiresKey: true}

// Type is OpenAI's own API.
var Type = adapter.Type{
	BaseURL:    "https://api.openai.com/v1",
	Traits:     hostedTraits,
	ErrorRules: ErrorRules,
	New: Dialect{
		OutputLimitKey:     maxCompletionTokensKey,
		RequiresUsageOptIn: true,
		RejectedFeatures:   rejectedByOpenAI,
		EncodeReasoning:    encodeGPTReasoning,
		RejectsSampling:    isSamplingRejectedByGPT,
	}.NewAdapter,
}

// CompatibleType is any server that follows OpenAI's API, such as vLLM or llama.cpp.
var CompatibleType = adapter.Type{
	New: Dialect{AcceptsBothLimitKeys: true, RequiresUsageOptIn: true, FindUnlistedModel: findLocalModel}.NewAdapter,
}

// OllamaType is a local Ollama server.
var OllamaType = adapter.Type{
	BaseURL: "http://localhost:11434/v1",
	Traits:  api.Traits{Free: true, Private: true, RemoteModelSuffix: "cloud"},
	New:     Dialect{RequiresUsageOptIn: true, IsRemoteModel: isOllamaCloudModel, FindUnlistedModel: findLocalModel}.NewAdapter,
}

// GroqType is Groq.
var GroqType = adapter.Type{
	BaseURL: "https://api.groq.com/openai/v1",
	Traits:  hostedTraits,
	New: Dialect{
		OutputLimitKey:       maxCompletionTokensKey,
		RejectsStreamOptions: true,
		RejectedFeatures:     rejectedByStrict,
		EncodeReasoning:      encodeGroqReasoning,
	}.NewAdapter,
}

// CerebrasType is Cerebras.
var CerebrasType = adapter.Type{
	BaseURL: "https://api.cerebras.ai/v1",
	Traits:  hostedTraits,
	New:     Dialect{OutputLimitKey: maxCompletionTokensKey, RejectsStreamOptions: true, RejectedFeatures: rejectedByStrict}.NewAdapter,
}

// MistralType is Mistral.
var MistralType = adapter.Type{
	BaseURL: "https://api.mistral.ai/v1",
	Traits:  api.Traits{RequiresKey: true, SurchargeEstimator: api.EstimateNoSurcharge},
	New: Dialect{
		RejectsStreamOptions: true,
		RejectedFeatures:     rejectedByMistral,
		EncodeReasoning:      encodeMistralReasoning,
		RewriteMember:        rewriteMistralMember,
	}.NewAdapter,
}

// TogetherType is Together.
var TogetherType = adapter.Type{
	BaseURL: "https://api.together.xyz/v1",
	Traits:  hostedTraits,
	New:     Dialect{RejectsStreamOptions: true, EncodeReasoning: encodeTogetherReasoning}.NewAdapter,
}

// RequestyType is Requesty.
var RequestyType = adapter.Type{
	BaseURL:   "https://router.requesty.ai/v1",
	EUBaseURL: "https://router.eu.requesty.ai/v1",
	Traits:    hostedTraits,
	New:       Dialect{RequiresUsageOptIn: true, FindUnlistedModel: findRequestyPolicy}.NewAdapter,
}

// NewGatewayType returns the type of a hosted gateway at baseURL that has no known deviations.
func NewGatewayType(baseURL string) adapter.Type {
	return adapter.Type{BaseURL: baseURL, Traits: hostedTraits, New: Dialect{RequiresUsageOptIn: true}.NewAdapter}
}

func isOllamaCloudModel(baseURL *url.URL, model string) bool {
	_, tag, _ := strings.Cut(strings.ToLower(model), ":")
	isCloudHost := strings.HasSuffix("."+strings.ToLower(baseURL.Hostname()), ".ollama.com")
	return tag == "cloud" || strings.HasSuffix(tag, "-cloud") || isCloudHost
}

// rewriteMistralMember renames or drops the OpenAI members that Mistral lacks, because Mistral
// rejects unknown members. It drops only members that do not affect the response.
func rewriteMistralMember(request *api.Request, member api.Member) string {
	switch member.Key {
	case "seed":
		return `"random_seed":` + request.GetMember(member.Key).Raw
	case "dimensions":
		return `"output_dimension":` + request.GetMember(member.Key).Raw
	case "store", "service_tier", "prompt_cache_key", "prompt_cache_retention":
		return ""
	}
	return member.Text
}

// findLocalModel resolves Ollama's default tag, and any id on a server that ignores the id.
func findLocalModel(list *catalog.List, id string) (api.Model, bool) {
	model, ok := list.FindModel(id + ":latest")
	return model, ok || list.ServesAnyID
}

// findRequestyPolicy returns a catalog entry if id names a routing policy. It assumes that the policy exists, because the
// catalog may omit it.
func findRequestyPolicy(_ *catalog.List, id string) (api.Model, bool) {
	return api.Model{}, strings.HasPrefix(id, "policy/")
}
