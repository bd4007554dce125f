package stats

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unsafe"
)

// FieldType determines how a field is encoded, validated and stored.
type FieldType uint8

// The values of FieldType, with the corresponding Go type in Attempt.
const (
	TimeField    FieldType = iota // time.Time
	StringField                   // any string type
	IntegerField                  // int
	BoolField                     // bool
	USDField                      // float64
)

// Field describes one field of Attempt. It is built from the struct tag `event:"name,option,..."`, with these options:
//
//	label     The field has few distinct values, so events share it through Event.Labels. Any other field, except At,
//	          is a measurement and also needs a field of Event with the same name in its tag, and code in fastpath.go.
//	required  A line without the field is invalid, and the encoder writes a zero value.
//	max=N     The upper bound of a number. The default is math.MaxInt32.
//	round     A fractional number is rounded instead of rejected.
//	negate    The wire and the database hold the negation of the Go value.
type Field struct {
	// Name is the JSON member name, and Column is its snake_case form.
	Name, Column string
	Type         FieldType

	isLabel, isRequired, isRounded, isNegated bool
	maxValue                                  int
	// enumValues lists the valid values of a string, or is nil if any value is valid.
	enumValues []string
	// prefix is `,"name":`.
	prefix string
	// Fields are accessed by offset, because reflection or accessor functions would move every Attempt to the heap.
	attemptOffset, eventOffset uintptr
}

// enum is a string type with a fixed set of values.
type enum interface{ listValues() []string }

// The field tables are in the declaration order of Attempt, which is also the order of encoded members and of columns.
var (
	allFields         = buildFields()
	labelFields       = filterFields(func(f *Field) bool { return f.isLabel })
	measurementFields = filterFields((*Field).isMeasurement)
)

// ListLabelFields returns the fields that Event.Labels holds, in declaration order.
func ListLabelFields() []Field { return slices.Clone(labelFields) }

// ListMeasurementFields returns the fields other than At that Event holds directly, in declaration order.
// Each is an IntegerField or a USDField.
func ListMeasurementFields() []Field { return slices.Clone(measurementFields) }

func (f *Field) isMeasurement() bool { return !f.isLabel && f.Type != TimeField }

func filterFields(keep func(*Field) bool) []Field {
	return slices.DeleteFunc(slices.Clone(allFields), func(f Field) bool { return !keep(&f) })
}

// buildFields returns one Field per struct field of Attempt. It panics on an invalid declaration, so that every test of this
// package fails.
func buildFields() (fields []Field) {
	for structField := range reflect.TypeFor[Attempt]().Fields() {
		field, err := parseField(structField)
		if err != nil {
			panic(fmt.Sprintf("invalid declaration of stats.Attempt.%s: %v", structField.Name, err))
		}
		fields = append(fields, field)
	}
	return fields
}

func parseField(structField reflect.StructField) (field Field, err error) {
	field, err = parseTag(structField.Tag.Get("event"))
	if err != nil {
		return field, err
	}
	field.attemptOffset = structField.Offset
	if values, isEnum := reflect.Zero(structField.Type).Interface().(enum); isEnum {
		field.enumValues = values.listValues()
	}

	switch kind := structField.Type.Kind(); {
	case structField.Type == reflect.TypeFor[time.Time]() && structField.Name == "At":
		field.Type = TimeField
	case kind == reflect.String && field.isLabel:
		field.Type = StringField
	case kind == reflect.Bool && field.isLabel:
		field.Type = BoolField
	case kind == reflect.Int:
		field.Type = IntegerField
	case kind == reflect.Float64 && !field.isLabel:
		field.Type = USDField
	default:
		return field, fmt.Errorf("type %s is not supported with label=%t", structField.Type, field.isLabel)
	}

	if field.isMeasurement() {
		field.eventOffset, err = findEventOffset(field)
	}
	return field, err
}

func parseTag(tag string) (field Field, err error) {
	name, options, _ := strings.Cut(tag, ",")
	if name == "" {
		return field, fmt.Errorf("event tag %q has no name", tag)
	}

	field = Field{Name: name, Column: convertToSnakeCase(name), maxValue: math.MaxInt32, prefix: `,"` + name + `":`}
	for option := range strings.SplitSeq(options, ",") {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "":
		case "label":
			field.isLabel = true
		case "required":
			field.isRequired = true
		case "round":
			field.isRounded = true
		case "negate":
			field.isNegated = true
		case "max":
			if field.maxValue, err = strconv.Atoi(value); err != nil {
				return field, err
			}
		default:
			return field, fmt.Errorf("unknown event tag option %q", option)
		}
	}
	return field, nil
}

func findEventOffset(field Field) (uintptr, error) {
	expectedKind := reflect.Int32
	if field.Type == USDField {
		expectedKind = reflect.Int64
	}
	for structField := range reflect.TypeFor[Event]().Fields() {
		if structField.Tag.Get("event") == field.Name && structField.Type.Kind() == expectedKind {
			return structField.Offset, nil
		}
	}
	return 0, fmt.Errorf("stats.Event has no %s field with the tag event:%q", expectedKind, field.Name)
}

func convertToSnakeCase(name string) string {
	var snakeCase strings.Builder
	for _, char := range name {
		if unicode.IsUpper(char) {
			snakeCase.WriteByte('_')
		}
		snakeCase.WriteRune(unicode.ToLower(char))
	}
	return snakeCase.String()
}

// getAttemptField returns the address of f in a. T must be the Go type of f.Type.
func getAttemptField[T any](a *Attempt, f *Field) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(a), f.attemptOffset))
}

// getEventField returns the address of the measurement f in e. T is int32 for an IntegerField and int64 for a USDField.
func getEventField[T int32 | int64](e *Event, f *Field) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(e), f.eventOffset))
}

// GetLabel returns the column value of the label f in a: a string, an int64 or a bool.
func (f *Field) GetLabel(a *Attempt) any {
	switch f.Type {
	case StringField:
		return *getAttemptField[string](a, f)
	case IntegerField:
		return int64(*getAttemptField[int](a, f))
	case BoolField:
		return *getAttemptField[bool](a, f) != f.isNegated
	default:
		panic("stats: field " + f.Name + " is not a label")
	}
}

// SetLabel is the inverse of GetLabel. An integer may have any signed type.
func (f *Field) SetLabel(a *Attempt, value any) {
	switch f.Type {
	case StringField:
		*getAttemptField[string](a, f) = value.(string)
	case IntegerField:
		*getAttemptField[int](a, f) = int(reflect.ValueOf(value).Int())
	case BoolField:
		*getAttemptField[bool](a, f) = value.(bool) != f.isNegated
	default:
		panic("stats: field " + f.Name + " is not a label")
	}
}

// CopyIntegers sets column[i] to the measurement f of events[i]. f.Type must be IntegerField.
func (f *Field) CopyIntegers(column []int32, events []Event) {
	for i := range events {
		column[i] = *getEventField[int32](&events[i], f)
	}
}

// CopyUSD sets column[i] to the measurement f of events[i], in dollars. f.Type must be USDField.
func (f *Field) CopyUSD(column []float64, events []Event) {
	for i := range events {
		column[i] = float64(*getEventField[int64](&events[i], f)) / 1e9
	}
}

// CountLabelBytes returns the total length of the string labels of a, excluding those with a fixed set of values.
func (a *Attempt) CountLabelBytes() (total int) {
	for i := range labelFields {
		if field := &labelFields[i]; field.Type == StringField && field.enumValues == nil {
			total += len(*getAttemptField[string](a, field))
		}
	}
	return total
}
