package openaichat

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/providers/internal/transport"
)

// CompatFlags is a bit set of message features that one provider produces and another rejects.
type CompatFlags uint8

// The flags.
const (
	// FlagResponseOnlyKey is a member that only responses have, such as "refusal".
	FlagResponseOnlyKey CompatFlags = 1 << iota
	// FlagReasoningKey is the member "reasoning".
	FlagReasoningKey
	// FlagNullValue is a null member other than "content".
	FlagNullValue
	// FlagToolCallExtra is a tool call's "extra_content" (a reasoning signature) or "index" (from a stream).
	FlagToolCallExtra
	// FlagDeveloperRole is the role "developer".
	FlagDeveloperRole
	// FlagInvalidIDLength is a tool call id that is empty or longer than 40 bytes.
	FlagInvalidIDLength
	// FlagNonMistralID is a tool call id that is not exactly 9 letters and digits.
	FlagNonMistralID
)

const (
	maxToolCallIDBytes = 40
	mistralIDBytes     = 9
)

// MessageIndex locates the messages that have CompatFlags, so that an attempt rewrites only those
// and neither reads nor copies the others. It is the type of api.RawRequest.MessageIndex.
type MessageIndex struct {
	// messages is the raw array.
	messages string
	flagged  []flaggedMessage
}

// flaggedMessage is a range of MessageIndex.messages.
type flaggedMessage struct {
	start, end int
	flags      CompatFlags
}

func getMessageMemberFlags(key string, isNull bool) CompatFlags {
	var flags CompatFlags
	switch key {
	case "content":
		return 0
	case "reasoning_content", "reasoning_details", "refusal", "annotations", "audio":
		flags = FlagResponseOnlyKey
	case "reasoning":
		flags = FlagReasoningKey
	}
	if isNull {
		flags |= FlagNullValue
	}
	return flags
}

func getToolCallMemberFlags(key string) CompatFlags {
	if key == "extra_content" || key == "index" {
		return FlagToolCallExtra
	}
	return 0
}

func getToolCallIDFlags(id string) CompatFlags {
	isNonAlphanumeric := func(r rune) bool { return (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') }
	switch {
	case id == "" || len(id) > maxToolCallIDBytes:
		return FlagInvalidIDLength | FlagNonMistralID
	case len(id) != mistralIDBytes || strings.ContainsFunc(id, isNonAlphanumeric):
		return FlagNonMistralID
	}
	return 0
}

// AppendMessages appends the "messages" member to body, without the features in rejected.
func (m *MessageIndex) AppendMessages(body transport.Body, rejected CompatFlags) transport.Body {
	body = append(body, `"messages":`)
	offset := 0
	for _, message := range m.flagged {
		flags := message.flags & rejected
		if flags == 0 {
			continue
		}
		original := m.messages[message.start:message.end]
		rewritten := appendRewrittenObject(make([]byte, 0, len(original)), original, flags.rewriteMessageMember)
		body = append(body, m.messages[offset:message.start], rawjson.ViewAsString(rewritten))
		offset = message.end
	}
	return append(body, m.messages[offset:])
}

// rewriteMessageMember returns value without the features in f, or "" to drop the member.
func (f CompatFlags) rewriteMessageMember(key, value string) string {
	switch {
	case f&getMessageMemberFlags(key, value == "null") != 0:
		return ""
	case key == "role" && f&FlagDeveloperRole != 0 && rawjson.Unquote(value) == "developer":
		return `"system"`
	case key == "tool_call_id":
		return f.rewriteToolCallID(value)
	case key == "tool_calls" && f&(FlagToolCallExtra|FlagInvalidIDLength|FlagNonMistralID) != 0 && value[0] == '[':
		return f.rewriteToolCalls(value)
	}
	return value
}

func (f CompatFlags) rewriteToolCalls(array string) string {
	rewritten := append(make([]byte, 0, len(array)), '[')
	scanner := jsonscan.New(array)
	for i := range scanner.ReadElements() {
		if i > 0 {
			rewritten = append(rewritten, ',')
		}
		rewritten = appendRewrittenObject(rewritten, scanner.ReadRaw(), f.rewriteToolCallMember)
	}
	return rawjson.ViewAsString(append(rewritten, ']'))
}

func (f CompatFlags) rewriteToolCallMember(key, value string) string {
	switch {
	case f&getToolCallMemberFlags(key) != 0:
		return ""
	case key == "id":
		return f.rewriteToolCallID(value)
	}
	return value
}

// rewriteToolCallID returns the tool call id in rawID, replaced if it has a feature in f. It derives the new id from the
// old id alone, so that a call and its result still match.
func (f CompatFlags) rewriteToolCallID(rawID string) string {
	id := rawjson.Unquote(rawID)
	if f&getToolCallIDFlags(id) == 0 {
		return rawID
	}
	digest := sha256.Sum256([]byte(id))
	return `"` + hex.EncodeToString(digest[:5])[:mistralIDBytes] + `"`
}

// appendRewrittenObject appends object with each value passed through rewrite. A result of "" drops the member.
func appendRewrittenObject(dst []byte, object string, rewrite func(key, value string) string) []byte {
	dst = append(dst, '{')
	emptyLength := len(dst)
	previousEnd := 0
	scanner := jsonscan.New(object)
	for key := range scanner.ReadMembers() {
		keyAndColon := strings.TrimLeft(object[previousEnd:scanner.Offset()], rawjson.MemberSeparators)
		value := rewrite(key, scanner.ReadRaw())
		previousEnd = scanner.Offset()
		if value == "" {
			continue
		}
		if len(dst) > emptyLength {
			dst = append(dst, ',')
		}
		dst = rawjson.AppendStrings(dst, keyAndColon, value)
	}
	return append(dst, '}')
}
