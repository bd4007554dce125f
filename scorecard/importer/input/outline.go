package input

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// Outline is a file's first JSON object without its large members. Keys may be in any order, so the format is known
// only after the whole object is read. To avoid a second pass, the scan streams large members to MemberConsumers.
type Outline struct {
	// Members are the object's members. A consumed member has the value [].
	Members map[string]gjson.Result
	// IsOnlyValue is set if nothing follows the object. It is false for JSON Lines with several rows.
	IsOnlyValue bool
	// DocumentType is the "schema" member if that starts with "model-". Evalloop's own documents have their own
	// parsers, so the scan stops there and leaves the other fields zero.
	DocumentType string
}

// HasMember reports whether the object has a member with the given key.
func (o Outline) HasMember(key string) bool { return o.Members[key].Exists() }

// Member identifies a member whose value is the decoder's next value.
type Member struct {
	// Key is the key as written, without its quotes.
	Key  string
	Kind jsontext.Kind
	// IsTopLevel is false for a member of the top-level "results" object, the only nested object that is scanned.
	IsTopLevel bool
}

// MemberConsumer is implemented by a format that streams or skips large members during ScanOutline.
type MemberConsumer interface {
	// ConsumeMember either reads the member's whole value from decoder and returns true, or reads nothing.
	// The file may still turn out to have another format, so unexpected content must not be an error here.
	ConsumeMember(member Member, decoder *Decoder) (consumed bool, err error)
}

var errStopScan = errors.New("scan stopped at an Evalloop document")

// ScanOutline sets f.Outline. It offers each member to the consumers in order, until one consumes it.
// It calls newConsumers before each pass; see StreamJSON.
func (f *File) ScanOutline(newConsumers func() []MemberConsumer) error {
	return f.StreamJSON(func(decoder *Decoder) error {
		scanner := outlineScanner{decoder: decoder, consumers: newConsumers()}
		object, err := scanner.scanObject(true)
		if errors.Is(err, errStopScan) {
			f.Outline = Outline{DocumentType: scanner.documentType}
			return nil
		} else if err != nil {
			return err
		}

		_, nextErr := decoder.ReadToken()
		f.Outline = Outline{
			Members:     gjson.Parse(strutil.ViewAsString(object)).Map(),
			IsOnlyValue: errors.Is(nextErr, io.EOF),
		}
		return nil
	})
}

type outlineScanner struct {
	decoder      *Decoder
	consumers    []MemberConsumer
	documentType string
}

// scanObject returns the JSON text of the next object, with [] in place of each consumed value.
func (s *outlineScanner) scanObject(isTopLevel bool) ([]byte, error) {
	object := []byte("{")
	seenKeys := map[string]bool{}
	err := s.decoder.ForEachChild(func() error {
		token, err := s.decoder.ReadValue()
		if err != nil {
			return err
		}
		quotedKey := string(token)
		if seenKeys[quotedKey] {
			return duplicateKeyError(gjson.Parse(quotedKey).Str)
		}
		seenKeys[quotedKey] = true

		member := Member{Key: quotedKey[1 : len(quotedKey)-1], Kind: s.decoder.PeekKind(), IsTopLevel: isTopLevel}
		value, err := s.scanValue(member)
		if err != nil {
			return err
		}
		if isTopLevel && member.Key == "schema" && strings.HasPrefix(strutil.ViewAsString(value), `"model-`) {
			s.documentType = string(value[1 : len(value)-1])
			return errStopScan
		}

		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(object, quotedKey...)
		object = append(object, ':')
		object = append(object, value...)
		return nil
	})
	return append(object, '}'), err
}

func (s *outlineScanner) scanValue(member Member) ([]byte, error) {
	for _, consumer := range s.consumers {
		if consumed, err := consumer.ConsumeMember(member, s.decoder); consumed || err != nil {
			return []byte("[]"), err
		}
	}
	if member.IsTopLevel && member.Key == "results" && member.Kind == '{' {
		return s.scanObject(false)
	}
	return s.decoder.ReadValue()
}
