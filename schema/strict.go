package schema

import (
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// strictOptions keeps the input rules of encoding/json, on which existing files and clients depend: names match
// case-insensitively, the last duplicate name wins, and invalid UTF-8 is replaced.
var strictOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.RejectUnknownMembers(true))

// DecodeError is the error of UnmarshalStrict. It describes JSON types, never Go types.
type DecodeError struct {
	// Path is the dotted path of a value of the wrong type. It is empty for the root and for any other error.
	Path    string
	Message string
	// ActualKind is "object", "array", "string", "number" or "bool" for a value of the wrong type, and otherwise empty.
	ActualKind string
}

func (e *DecodeError) Error() string {
	return Problem{Path: e.Path, Message: e.Message}.String()
}

// UnmarshalStrict decodes the JSON value in data into target, and rejects members that target has no field for.
// The error is a *DecodeError. After an unknown field or a wrong type, the other members are still decoded.
func UnmarshalStrict(data []byte, target any) error {
	err := json.Unmarshal(data, target, strictOptions)
	if err == nil {
		return nil
	}

	typeErr, isTypeErr := errors.AsType[*jsonv1.UnmarshalTypeError](err)
	if !isTypeErr {
		return &DecodeError{Message: strings.TrimPrefix(err.Error(), "json: ")}
	}

	// typeErr.Value is the kind, optionally followed by the value. A string could be a secret, so it is not quoted.
	kind, _, _ := strings.Cut(typeErr.Value, " ")
	actual := kind
	if kind == "number" {
		actual = typeErr.Value
	}
	return &DecodeError{
		Path:       typeErr.Field,
		Message:    fmt.Sprintf("must be %s; found %.47s", describeJSONType(typeErr.Type), actual),
		ActualKind: kind,
	}
}

// AddDecodeError records an error of UnmarshalStrict for the value at path. It ignores a nil err.
func (ps *Problems) AddDecodeError(path string, err error) {
	if decodeErr, ok := errors.AsType[*DecodeError](err); ok {
		ps.Add(strings.Trim(path+"."+decodeErr.Path, "."), "%s", decodeErr.Message)
	} else if err != nil {
		ps.Add(path, "%v", err)
	}
}

func describeJSONType(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return describeJSONType(goType.Elem())
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return "a whole number"
	}
	return "a value of another type"
}
