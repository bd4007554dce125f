package api

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// BytesPerToken converts between text sizes and token counts where the provider reports none.
const BytesPerToken = 4

// Request is a parsed request: the features that routing uses, and the raw bytes that codecs
// forward. It is immutable, so any number of attempts may share it.
type Request struct {
	// Format parsed the request, and is the format of the reply.
	Format Format
	// Model is the name that the caller requested: a profile, a tier or PROVIDER/MODEL.
	Model  string
	Stream bool
	// User identifies the caller: "user", or else "safety_identifier". Neither is forwarded.
	User string
	// Options is the raw JSON of the "evalloop" object, or "". It is not forwarded.
	Options string
	// MaxTokens is the caller's output limit, or 0. If the request has two limits, it is the larger.
	MaxTokens int
	// ChoiceCount is the number of completions requested, at least 1.
	ChoiceCount int
	// InputCount is the number of embeddings requested.
	InputCount int
	ImageCount int
	HasImages  bool
	HasTools   bool
	// PaidExtras means that a type with Traits.ChargesForExtras may charge even on a free model:
	// for a web search, a hosted tool, a preset or file parsing.
	PaidExtras bool
	// LinksFiles means that a file is referenced by URL or id, so its size is unknown.
	LinksFiles bool
	JSONOutput JSONOutput

	// BodyBytes is the size of the whole request.
	BodyBytes int
	// PromptBytes approximates the text that the model reads: messages, tools and the output
	// schema, without images, audio and files.
	PromptBytes int
	// ImageBytes is the part of BodyBytes taken by images.
	ImageBytes int
	// FileBytes is the part of BodyBytes taken by documents, audio and video.
	FileBytes int

	// Raw is for formats and codecs only.
	Raw RawRequest
}

// JSONOutput is a request's structured output requirement.
type JSONOutput struct {
	// Required means that the text of the response must be JSON.
	Required bool
	// Schema is the raw JSON Schema of that text, or "" to accept any object.
	Schema string
	// SchemaPath is the path of Schema in the request, for error messages.
	SchemaPath string
	// Err is a schema.Problems if the requirement is malformed. Parsing does not return it,
	// because a caller may disable output validation and leave the requirement to the provider.
	Err error
}

// RawRequest is the part of a request that a codec forwards or rewrites.
type RawRequest struct {
	// Members are the top-level members that can be forwarded unchanged, in their original order.
	Members []Member
	// OutputLimits are not in Members, because an attempt may lower or rename them.
	OutputLimits []OutputLimit
	// StreamOptions is the members of stream_options except include_usage, each followed by a comma.
	StreamOptions  string
	IncludeUsage   bool
	HasTemperature bool
	// MessageIndex is nil, or the format's own index of the messages that a codec may have to rewrite.
	MessageIndex any
}

// Member is a top-level member of a request.
type Member struct {
	// Key is decoded.
	Key string
	// Text is `"key":value` as the caller wrote it.
	Text string
}

// OutputLimit is a member that limits the output tokens, such as max_tokens.
type OutputLimit struct {
	Key    string
	Tokens int
}

// IsEmbedding reports whether the request is for embeddings, which have no output tokens.
func (r *Request) IsEmbedding() bool { return r.Format.Operation() == OperationEmbed }

// StreamFormat returns r.Format if it supports streaming, as it does whenever r.Stream is set, and nil otherwise.
func (r *Request) StreamFormat() StreamFormat {
	format, _ := r.Format.(StreamFormat)
	return format
}

// WithFormat returns a copy of the request with another Format.
func (r *Request) WithFormat(format Format) *Request {
	clone := *r
	clone.Format = format
	return &clone
}

// WithoutStream returns a copy of the request with streaming disabled.
func (r *Request) WithoutStream() *Request {
	clone := *r
	clone.Stream = false
	clone.Raw.IncludeUsage = false
	clone.Raw.StreamOptions = ""
	if index := r.findMember("stream"); index >= 0 {
		clone.Raw.Members = slices.Delete(slices.Clone(r.Raw.Members), index, index+1)
	}
	return &clone
}

// WriteFingerprint writes to hash everything that affects the response: all of the request except
// User, Options and the streaming settings. The order of the members does not matter.
// Cache keys are derived from the output, so it must not change between releases.
func (r *Request) WriteFingerprint(hash io.Writer) {
	entries := make([]string, 0, len(r.Raw.Members)+len(r.Raw.OutputLimits)+1)
	for _, member := range r.Raw.Members {
		if member.Key != "stream" {
			entries = append(entries, member.Text)
		}
	}
	entries = append(entries, string(rawjson.AppendQuoted([]byte(`"model":`), r.Model)))
	for _, limit := range r.Raw.OutputLimits {
		entries = append(entries, fmt.Sprintf("%q:%d", limit.Key, limit.Tokens))
	}

	// Formats may share members but not cached responses. Stored keys of the built-in formats have no name.
	if name := r.Format.Name(); name != ChatFormatName && name != EmbeddingsFormatName {
		entries = append(entries, "format="+name)
	}

	slices.Sort(entries)
	for _, entry := range entries {
		_, _ = hash.Write(rawjson.ViewAsBytes(entry)) // Writes to a hash never fail.
		_, _ = hash.Write(rawjson.ViewAsBytes(","))
	}
}

func (r *Request) findMember(key string) int {
	return slices.IndexFunc(r.Raw.Members, func(member Member) bool { return member.Key == key })
}

// HasMember reports whether key is in Raw.Members.
func (r *Request) HasMember(key string) bool { return r.findMember(key) >= 0 }

// GetMember returns the value of key in Raw.Members, or the zero Result. key must not contain a colon.
func (r *Request) GetMember(key string) gjson.Result {
	index := r.findMember(key)
	if index < 0 {
		return gjson.Result{}
	}
	_, value, _ := strings.Cut(r.Raw.Members[index].Text, ":")
	return gjson.Parse(value)
}

// IterateMembers yields the key and the raw value of each of Raw.Members.
func (r *Request) IterateMembers(yield func(key, value string) bool) {
	for _, member := range r.Raw.Members {
		scanner := jsonscan.New(member.Text)
		afterKey := member.Text[len(scanner.ReadRaw()):]
		if !yield(member.Key, strings.TrimLeft(afterKey, ": \t\r\n")) {
			return
		}
	}
}

// HasReasoningOption reports whether the request configures reasoning, in any vendor's syntax.
func (r *Request) HasReasoningOption() bool {
	return slices.ContainsFunc([]string{"reasoning_effort", "reasoning", "thinking"}, func(key string) bool {
		return r.GetMember(key).Type != gjson.Null
	})
}

var identifierPattern = regexp.MustCompile(`^[a-z]{1,16}(\[\d{1,6}\]|\.\[?\d{1,6}\]?|[._][a-z]{1,16}){0,8}$`)

// SanitizeIdentifier returns text if it has the form of an error code or a field path, and ""
// otherwise. API keys, URLs and sentences do not have that form, so the result is safe in a message.
func SanitizeIdentifier(text string) string {
	if identifierPattern.MatchString(text) {
		return text
	}
	return ""
}
