// Package openaijson implements what OpenAI's chat and embeddings formats share: the top-level
// members of a request, the usage object and the error object.
package openaijson

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/schema"
)

const (
	// typicalMemberCount is enough for the forwarded members of most requests.
	typicalMemberCount = 6
	// maxRequestKeys limits the memory used to detect duplicate keys. OpenAI defines about 40 keys.
	maxRequestKeys = 1000
)

// Parser is the state of one pass over a request.
type Parser struct {
	// Text is the whole request. Offsets of Scanner refer to it.
	Text     string
	Scanner  jsonscan.Scanner
	Request  api.Request
	Problems schema.Problems
	// HasFiles means that the prompt has a file part.
	HasFiles bool

	promptKey         string
	readPrompt        func(*Parser)
	hasFreeFileParser bool
	// members backs Request.Raw.Members, so that a typical request needs one allocation.
	members [typicalMemberCount]api.Member
}

// ParseRequest implements api.Format.ParseRequest. It calls readPrompt to read the value of promptKey.
func ParseRequest(format api.Format, body []byte, promptKey string, readPrompt func(*Parser)) (*api.Request, error) {
	text := strings.TrimPrefix(rawjson.ViewAsString(body), "\ufeff")
	p := &Parser{Text: text, Scanner: jsonscan.New(text), promptKey: promptKey, readPrompt: readPrompt}
	p.Request.Format = format
	p.Request.BodyBytes = len(body)
	p.Request.ChoiceCount = 1
	p.Request.Raw.Members = p.members[:0]

	isObject := p.Scanner.Peek() == '{'
	p.readMembers()
	if p.HasFiles && !p.hasFreeFileParser {
		p.Request.PaidExtras = true
	}

	switch {
	case !utf8.ValidString(text):
		return nil, schema.Problems{{Message: "the request is not valid UTF-8"}}
	case !p.Scanner.IsValid():
		return nil, schema.Problems{{Message: fmt.Sprint("cannot parse the request: ", schema.ValidateJSON(text))}}
	case !isObject:
		return nil, schema.Problems{{Message: "the request must be a JSON object"}}
	case len(p.Problems) > 0:
		return nil, p.Problems
	}
	return &p.Request, nil
}

func (p *Parser) readMembers() {
	seenKeys := map[string]bool{}
	start := 0
	for key := range p.Scanner.ReadMembers() {
		if len(seenKeys) == maxRequestKeys {
			continue // The problem is reported after the loop.
		}
		if seenKeys[key] {
			p.Problems.Add(api.SanitizeIdentifier(key), "duplicate key in the request")
		}
		seenKeys[key] = true

		if p.readMember(key) {
			text := strings.TrimLeft(p.Text[start:p.Scanner.Offset()], rawjson.MemberSeparators)
			p.Request.Raw.Members = append(p.Request.Raw.Members, api.Member{Key: key, Text: text})
		}
		start = p.Scanner.Offset()
	}

	if len(seenKeys) == maxRequestKeys {
		p.Problems.Add("", "the request must have fewer than %d keys", maxRequestKeys)
		return
	}
	for _, key := range [...]string{"model", p.promptKey} {
		if !seenKeys[key] {
			p.Problems.Add(key, "is required")
		}
	}
}

// readMember reads the value of key, and reports whether the member is forwarded unchanged.
func (p *Parser) readMember(key string) (forward bool) {
	switch key {
	case "model":
		p.Request.Model = strings.Clone(rawjson.ReadUnquoted(&p.Scanner))
		if p.Request.Model == "" {
			p.Problems.Add(key, "must be a non-empty string")
		}
		return false
	case p.promptKey:
		p.readPrompt(p)
		return true
	case "tools", "functions":
		for range p.readNullableArray(key) {
			p.readTool()
		}
		return true
	}

	if !slices.Contains(settingKeys, key) {
		p.rejectCaseVariant(key)
		p.rejectMisplacedOption(key, p.Scanner.ReadRaw())
		return true
	}
	if p.Scanner.Peek() == 'n' { // A null setting is the same as an absent one.
		p.Scanner.ReadRaw()
		return false
	}
	return p.readSetting(key)
}

// rejectCaseVariant rejects keys such as "Model". Some servers match keys case-insensitively, and
// would use such a key instead of the member that the router set or removed.
func (p *Parser) rejectCaseVariant(key string) {
	for _, knownKeys := range [...][]string{{"model", "tools", p.promptKey}, settingKeys} {
		for _, knownKey := range knownKeys {
			if strings.EqualFold(key, knownKey) {
				p.Problems.Add(key, "keys are case-sensitive; expected %q", knownKey)
			}
		}
	}
}

// rejectMisplacedOption rejects the router's privacy and spend options outside the "evalloop"
// object, where they would have no effect and would be sent to the provider.
func (p *Parser) rejectMisplacedOption(key, value string) {
	switch key {
	case "private", "spendCap", "maxUsd":
		p.Problems.Add(key, `must be set inside the "evalloop" object`)
	case "extra_body": // Only OpenAI's Python SDK unwraps it.
		if gjson.Get(value, "evalloop").Exists() {
			p.Problems.Add("extra_body.evalloop", "must be set at the top level of the request")
		}
	}
}

func (p *Parser) readNullableArray(path string) iter.Seq[int] {
	if first := p.Scanner.Peek(); first != 'n' && first != '[' {
		p.Problems.Add(path, "must be an array")
	}
	return p.Scanner.ReadElements()
}
