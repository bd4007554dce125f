// Package openapi generates an OpenAPI 3.1 document from a service's routes and the Go types of their bodies.
package openapi

import "reflect"

// Operation describes one method of one path.
type Operation struct {
	Summary     string
	Description string
	// Parameters may omit path parameters, which are derived from the path.
	Parameters []Parameter
	// Request is the zero Body for an operation without a request body.
	Request   Body
	Responses []Response
}

// ListQueryParameters returns the names that the query string may contain.
func (o Operation) ListQueryParameters() []string {
	var names []string
	for _, parameter := range o.Parameters {
		if parameter.location == inQuery {
			names = append(names, parameter.name)
		}
	}
	return names
}

// Response describes one status of an operation.
type Response struct {
	Status      int
	Description string
	// Body defaults to the service's error body if Status is 400 or higher.
	Body Body
}

// The locations of a parameter.
const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
)

// Parameter describes a value in the path, the query string or a header.
type Parameter struct {
	name         string
	location     string
	description  string
	valueType    reflect.Type
	defaultValue any
	required     bool
}

// NewPathParameter describes a path parameter.
func NewPathParameter(name, description string) Parameter {
	return newParameter[string](inPath, name, description).AsRequired()
}

// NewQueryParameter describes an optional query parameter whose value has type T.
func NewQueryParameter[T any](name, description string) Parameter {
	return newParameter[T](inQuery, name, description)
}

// NewHeaderParameter describes an optional request header.
func NewHeaderParameter(name, description string) Parameter {
	return newParameter[string](inHeader, name, description)
}

func newParameter[T any](location, name, description string) Parameter {
	return Parameter{name: name, location: location, description: description, valueType: reflect.TypeFor[T]()}
}

// AsRequired returns a copy of p that requests must include.
func (p Parameter) AsRequired() Parameter {
	p.required = true
	return p
}

// WithDefault returns a copy of p with a default value.
func (p Parameter) WithDefault(value any) Parameter {
	p.defaultValue = value
	return p
}

// Body describes the alternative contents of a request or response body.
type Body struct {
	alternatives []content
	optional     bool
}

type content struct {
	mediaType string
	// valueType is nil for content that has no schema.
	valueType reflect.Type
}

// NewJSONBody describes a body that is the JSON encoding of a T.
func NewJSONBody[T any]() Body {
	return Body{alternatives: []content{{mediaType: "application/json", valueType: reflect.TypeFor[T]()}}}
}

// NewMediaBody describes a body of mediaType that has no schema.
func NewMediaBody(mediaType string) Body {
	return Body{alternatives: []content{{mediaType: mediaType}}}
}

// MergeBodies describes a body that matches at least one of bodies.
func MergeBodies(bodies ...Body) Body {
	var merged Body
	for _, body := range bodies {
		merged.alternatives = append(merged.alternatives, body.alternatives...)
	}
	return merged
}

// AsOptional returns a copy of b that requests may omit.
func (b Body) AsOptional() Body {
	b.optional = true
	return b
}

// IsZero reports whether b describes no content.
func (b Body) IsZero() bool {
	return len(b.alternatives) == 0
}
