package input

import (
	"bufio"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// Decoder reads JSON one value at a time. It accepts invalid UTF-8, because unpaired surrogates mostly occur in model
// answers, which are not imported.
type Decoder struct {
	*jsontext.Decoder
	// fileSize is 0 unless the decoder reads a whole File.
	fileSize int64
	// memberText backs the values that the last call of ReadMembers stored.
	memberText []byte
}

func newDecoder(source io.Reader) *Decoder {
	buffered := bufio.NewReaderSize(source, 1<<15)
	return &Decoder{
		Decoder: jsontext.NewDecoder(buffered, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)),
	}
}

// StreamJSON calls read with a decoder for the result of open. After a syntax error, which may be Python's NaN or
// Infinity, it calls open and read once more with those constants replaced. So read must reset its own state.
func StreamJSON(open func() (io.Reader, error), read func(*Decoder) error) error {
	source, err := open()
	if err != nil {
		return err
	}

	err = read(newDecoder(source))
	_, isSyntaxErr := errors.AsType[*jsontext.SyntacticError](err)
	if isSyntaxErr && !errors.Is(err, io.ErrUnexpectedEOF) {
		if source, err = open(); err != nil {
			return err
		}
		err = read(newDecoder(NewNonFiniteReplacer(source)))
	}

	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("unexpected end of JSON; the file is truncated")
	}
	return err
}

// StreamJSON calls the function StreamJSON on the file's text, and adds the line number to its error.
func (f *File) StreamJSON(read func(*Decoder) error) error {
	var lastDecoder *Decoder
	open := func() (io.Reader, error) { return f.newTextReader(), nil }
	err := StreamJSON(open, func(decoder *Decoder) error {
		decoder.fileSize = f.Size
		lastDecoder = decoder
		return read(decoder)
	})

	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at line %d: %w", f.findLineNumber(syntaxErr.ByteOffset), syntaxErr.Err)
	}
	if _, ok := errors.AsType[duplicateKeyError](err); ok {
		return fmt.Errorf("line %d %w", f.findLineNumber(lastDecoder.InputOffset()), err)
	}
	return err
}

// ForEachChild reads the next object or array. It calls visit before each member or element, which visit must consume.
func (d *Decoder) ForEachChild(visit func() error) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for kind := d.PeekKind(); kind != '}' && kind != ']'; kind = d.PeekKind() {
		if err := visit(); err != nil {
			return err
		}
	}
	_, err := d.ReadToken()
	return err
}

// EstimateRemainingRows extrapolates the number of rows in the rest of the file from rowsRead, which must be positive.
func (d *Decoder) EstimateRemainingRows(rowsRead int) int {
	const minRowBytes, maxEstimate = 200, 8 << 20
	rowBytes := max(minRowBytes, d.InputOffset()/int64(rowsRead))
	return int(max(0, min(maxEstimate, (d.fileSize-d.InputOffset())/rowBytes)))
}

// duplicateKeyError is a key that occurs twice in one object. Neither value may be chosen silently.
type duplicateKeyError string

func (e duplicateKeyError) Error() string {
	return fmt.Sprintf("has the duplicate key %.60q", string(e))
}

// ReadMembers reads the next object, and stores each member in the field that findField returns for its key, unless
// that is nil. The fields must be zero at the start, and their strings are valid until the next call.
// A value that is not an object is skipped.
func (d *Decoder) ReadMembers(findField func(key string) *gjson.Result) error {
	if d.PeekKind() != '{' {
		return d.SkipValue()
	}

	d.memberText = d.memberText[:0]
	return d.ForEachChild(func() error {
		quotedKey, err := d.ReadValue()
		if err != nil {
			return err
		}
		key := strutil.ViewAsString(quotedKey[1 : len(quotedKey)-1])
		if strings.IndexByte(key, '\\') >= 0 {
			key = gjson.ParseBytes(quotedKey).Str
		}
		field := findField(key)
		if field != nil && field.Raw != "" {
			return duplicateKeyError(strings.Clone(key))
		}

		value, err := d.ReadValue()
		if err != nil || field == nil {
			return err
		}
		start := len(d.memberText)
		d.memberText = append(d.memberText, value...)
		raw := strutil.ViewAsString(d.memberText[start:])
		if value[0] == '{' { // Most members are objects, which gjson parses lazily.
			field.Type, field.Raw = gjson.JSON, raw
		} else {
			*field = gjson.Parse(raw)
		}
		return nil
	})
}

// GetNumberOrNaN returns value if it is a JSON number, and NaN otherwise.
func GetNumberOrNaN(value gjson.Result) float64 {
	if value.Type != gjson.Number {
		return math.NaN()
	}
	return value.Num
}
