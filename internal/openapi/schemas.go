package openapi

import (
	"encoding"
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

const componentRefPrefix = "#/components/schemas/"

// Type replaces the schema that reflection would give a Go type.
type Type struct {
	goType reflect.Type
	schema any
}

// DefineEnum restricts T to values.
func DefineEnum[T ~string](values ...T) Type {
	return Type{goType: reflect.TypeFor[T](), schema: object{"type": "string", "enum": values}}
}

// DefineSchema gives T the JSON Schema in text. Invalid JSON makes Generate fail.
func DefineSchema[T any](text string) Type {
	return Type{goType: reflect.TypeFor[T](), schema: json.RawMessage(text)}
}

// defineDocument is DefineSchema for a standalone schema, whose "#/$defs/…" references must point into T's component.
func defineDocument[T any](text string) Type {
	componentRef := componentRefPrefix + reflect.TypeFor[T]().Name()
	return DefineSchema[T](strings.ReplaceAll(text, `"#/$defs/`, `"`+componentRef+"/$defs/"))
}

// schemaSet collects the named schemas of a document.
type schemaSet struct {
	components object
	overrides  map[reflect.Type]any
	names      map[reflect.Type]string
}

func newSchemaSet(types []Type) *schemaSet {
	set := &schemaSet{components: object{}, overrides: map[reflect.Type]any{}, names: map[reflect.Type]string{}}
	documentTypes := []Type{
		defineDocument[scorecard.Scorecard](schema.ScorecardJSONSchema),
		defineDocument[candidates.Candidates](schema.CandidatesJSONSchema),
	}
	for _, override := range slices.Concat(documentTypes, types) {
		set.overrides[override.goType] = override.schema
	}
	return set
}

// reflectType returns the schema of goType, which is a reference if goType is a named struct or has an override.
func (s *schemaSet) reflectType(goType reflect.Type) *jsonschema.Schema {
	if mapped := s.mapType(goType); mapped != nil {
		return mapped
	}
	return s.reflectInline(goType)
}

// reflectInline expands goType itself, and uses references for the types within it.
func (s *schemaSet) reflectInline(goType reflect.Type) *jsonschema.Schema {
	isRoot := true
	reflector := jsonschema.Reflector{
		Anonymous:                 true,
		DoNotReference:            true,
		AllowAdditionalProperties: true,
		AdditionalFields:          listNullableFields,
		Mapper: func(nested reflect.Type) *jsonschema.Schema {
			if isRoot && nested == goType {
				isRoot = false
				return nil
			}
			return s.mapType(nested)
		},
	}
	inline := reflector.ReflectFromType(goType)
	inline.Version = ""
	return inline
}

// mapType returns nil for a type whose schema the reflector can expand in place.
func (s *schemaSet) mapType(goType reflect.Type) *jsonschema.Schema {
	override, hasOverride := s.overrides[goType]
	switch {
	case hasOverride:
		return s.addComponent(goType, func() any { return override })
	case goType == reflect.TypeFor[time.Time]():
		return nil
	case implementsInterface[json.Marshaler](goType):
		// The Go fields say nothing about a custom encoding, so any value is valid.
		return &jsonschema.Schema{}
	case implementsInterface[encoding.TextMarshaler](goType):
		return &jsonschema.Schema{Type: "string"}
	case goType.Kind() == reflect.Struct && goType.Name() != "":
		return s.addComponent(goType, func() any { return s.reflectInline(goType) })
	}
	return nil
}

func implementsInterface[I any](goType reflect.Type) bool {
	return reflect.PointerTo(goType).Implements(reflect.TypeFor[I]())
}

// addComponent returns a reference to goType's schema, and calls build on the first use of goType.
func (s *schemaSet) addComponent(goType reflect.Type, build func() any) *jsonschema.Schema {
	name, exists := s.names[goType]
	if !exists {
		name = s.chooseName(goType)
		// The name is reserved first, so that a recursive type terminates.
		s.names[goType] = name
		s.components[name] = nil
		s.components[name] = build()
	}
	return &jsonschema.Schema{Ref: componentRefPrefix + name}
}

// typeArgumentSyntax matches what turns "List[example.com/client.Record]" into "ListRecord" when removed.
var typeArgumentSyntax = regexp.MustCompile(`[\w./-]+\.|\W`)

// chooseName prefixes the package name if another type has the same name.
func (s *schemaSet) chooseName(goType reflect.Type) string {
	name := capitalizeName(typeArgumentSyntax.ReplaceAllString(goType.Name(), ""))
	for {
		if _, isTaken := s.components[name]; !isTaken {
			return name
		}
		name = capitalizeName(path.Base(goType.PkgPath())) + name
	}
}

func capitalizeName(name string) string {
	return strings.ToUpper(name[:1]) + name[1:]
}

// listNullableFields returns the fields that encoding/json writes as null when they are nil, tagged so that the reflector allows null.
func listNullableFields(structType reflect.Type) []reflect.StructField {
	var nullable []reflect.StructField
	for field := range structType.Fields() {
		kind := field.Type.Kind()
		canBeNil := kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map
		isOmitted := strings.Contains(field.Tag.Get("json"), ",omit")
		if canBeNil && !isOmitted && !field.Anonymous && !implementsInterface[json.Marshaler](field.Type) {
			field.Tag = reflect.StructTag(`jsonschema:"nullable,`+field.Tag.Get("jsonschema")+`" `) + field.Tag
			nullable = append(nullable, field)
		}
	}
	return nullable
}
