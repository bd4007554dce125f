// Package providers calls model providers.
//
// A [Format] parses a caller's request. A [Provider] sends it upstream, replies in the same
// format, and reports every error as a classified [Failure]. This package holds that contract and
// the tables of formats and provider types. The implementations are in the subpackages.
package providers

import (
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

type (
	// Provider is one configured endpoint. Its Send method makes one attempt.
	Provider = api.Provider
	// Call is the input of one attempt: the request, the model, the key and the router's overrides.
	Call = api.Call
	// Reply is a provider's response: Body for a non-streamed request, Stream for a streamed one.
	Reply = api.Reply
	// Stream is a streamed response whose first token has arrived.
	Stream = api.Stream
	// Usage is what an attempt consumed, as reported by the provider.
	Usage = api.Usage
)

// Size limits on responses. An attempt that exceeds one fails with KindBadOutput.
const (
	MaxReplyBytes     = api.MaxReplyBytes
	MaxEmbeddingBytes = api.MaxEmbeddingBytes
	MaxEventBytes     = api.MaxEventBytes
	MaxStreamBytes    = api.MaxStreamBytes
)

// SupportsFormat reports whether provider accepts requests in format. A provider that has no
// SupportsFormat method of its own is assumed to accept every chat format and no other.
func SupportsFormat(provider Provider, format Format) bool {
	if checker, ok := provider.(interface{ SupportsFormat(Format) bool }); ok {
		return checker.SupportsFormat(format)
	}
	return format.Operation() == OperationChat
}

// CloseIdleConnections closes the idle connections of the transport that providers share.
func CloseIdleConnections() { transport.CloseIdleConnections() }
