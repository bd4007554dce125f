package simulator

// format renders responses in one provider's wire format.
type format struct {
	renderTemplate   func(model string, output content) template
	appendUsage      func(dst []byte, counts usage) []byte
	renderErrorBody  func(status int) string
	renderErrorEvent func(errorBody string) string
	keepAlive        string
	// toolResultMarker occurs in a request that contains a tool result.
	toolResultMarker string
}

var formats = []*format{openAIFormat, anthropicFormat, geminiFormat}

// content is a model's output, independent of the format.
type content struct {
	reasoning  string
	textChunks []string
	toolCalls  []ToolCall
	isFiltered bool
}

// usagePlaceholder marks the position of the usage, which depends on the request. JSON never contains this byte.
const usagePlaceholder = "\x00"

// template is content rendered both as a complete body and as a stream.
type template struct {
	body string
	// streamStart has no content. Each of chunks has some.
	streamStart string
	chunks      []string
	streamEnd   string
	// streamEndWithUsageChunk, if set, replaces streamEnd for a request that sets include_usage.
	streamEndWithUsageChunk string
}

// templateSet has all of a model's responses in one format.
type templateSet struct {
	text, toolCalls, empty, filtered template
	textChunkCount                   int
}

// usage counts cachedTokens as a part of promptTokens.
type usage struct {
	promptTokens, cachedTokens, completionTokens int
	costUSD                                      float64
	hasCost                                      bool
}

// signature is the simulated models' reasoning signature: "simulated" in base64.
const signature = `"c2ltdWxhdGVk"`
