// Package yamldoc loads a file that contains one YAML document, such as a config, a run file or a gate policy.
package yamldoc

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/schema/yamlhint"
)

// ErrMultipleDocuments is the error of Parse for input with a second document.
var ErrMultipleDocuments = errors.New(`content follows a "---" separator; expected one YAML document`)

// Options configures Parse.
type Options struct {
	// AllowTrailingEmptyDocuments accepts "---" separators that are followed by no value, or by null.
	AllowTrailingEmptyDocuments bool
}

// Document is a syntactically valid YAML document.
type Document struct {
	// Root is the top-level value. It is nil if the input is empty or contains only comments.
	Root *yaml.Node

	text string
}

// Parse parses data, which is UTF-8, or UTF-16 with a byte order mark. A syntax error includes a yamlhint hint.
func Parse(data []byte, options Options) (Document, error) {
	text, err := schema.DecodeText(data)
	if err != nil {
		return Document{}, err
	}

	for {
		root, err := parseRoot(text, options)
		if repaired, ok := separateComment(text, err); ok {
			text = repaired
			continue
		}
		if err != nil && !errors.Is(err, ErrMultipleDocuments) {
			err = yamlhint.WrapSyntaxError(err, text)
		}
		return Document{Root: root, text: text}, err
	}
}

func parseRoot(text string, options Options) (root *yaml.Node, err error) {
	// Unlike yaml.NewLoader, yaml.NewDecoder reports errors as "line N: cause", without parser internals.
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case root == nil:
			root = node.Content[0]
		case !options.AllowTrailingEmptyDocuments || node.Content[0].ShortTag() != "!!null":
			return nil, ErrMultipleDocuments
		}
	}
}

// separateComment inserts a space into text if err is about a comment that directly follows a value, as in `"a"# b`.
// YAML 1.2 requires the space, but Evalloop's files may omit it.
func separateComment(text string, err error) (repaired string, ok bool) {
	loadErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || !strings.Contains(loadErr.Message, "comment without preceding whitespace") {
		return "", false
	}

	runes := []rune(text)
	index := loadErr.Mark.Index
	if index == 0 || index >= len(runes) || runes[index] != '#' || runes[index-1] == ' ' {
		return "", false
	}
	return string(runes[:index]) + " " + string(runes[index:]), true
}

// ValidateKeysAndAliases rejects duplicate keys, recursive aliases and excessive alias expansion.
// Call it before traversing Root without decoding it.
func (d Document) ValidateKeysAndAliases() error {
	return d.wrapError(d.decode(new(any), false))
}

// DecodeStrict decodes the document into target, and rejects keys that target has no field for. Unknown keys and
// wrong types are reported together in a *yaml.LoadErrors. An empty document leaves target unchanged.
func (d Document) DecodeStrict(target any) error {
	err := d.decode(target, true)
	if _, isFieldError := errors.AsType[*yaml.LoadErrors](err); isFieldError {
		return err
	}
	return d.wrapError(err)
}

// decode decodes the document into target. It parses the text again, because only a yaml.Decoder formats errors as
// Parse does.
func (d Document) decode(target any, rejectUnknownKeys bool) error {
	if d.Root == nil {
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(d.text))
	decoder.KnownFields(rejectUnknownKeys)
	return decoder.Decode(target)
}

func (d Document) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return yamlhint.WrapSyntaxError(err, d.text)
}
