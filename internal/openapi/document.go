package openapi

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

// Service is the input of Generate.
type Service struct {
	Title       string
	Description string
	Routes      []Route
	// ErrorBody is the body of error responses that do not name their own.
	ErrorBody Body
	Types     []Type
}

// Route is an operation and its address. Path uses gin's syntax, as in "/labels/:source".
type Route struct {
	Method    string
	Path      string
	Operation Operation
	// Public means that the route needs no token.
	Public bool
}

type object = map[string]any

var pathParameterPattern = regexp.MustCompile(`[:*](\w+)`)

// ConvertPath converts a path from gin's syntax to OpenAPI's, as in "/labels/{source}".
func ConvertPath(path string) string {
	return pathParameterPattern.ReplaceAllString(path, "{$1}")
}

// Generate returns the service's OpenAPI document as JSON.
func Generate(service Service) ([]byte, error) {
	builder := documentBuilder{schemas: newSchemaSet(service.Types), errorBody: service.ErrorBody}
	paths := map[string]object{}
	for _, route := range service.Routes {
		path := ConvertPath(route.Path)
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(route.Method)] = builder.buildOperation(route)
	}
	return json.MarshalIndent(object{
		"openapi": "3.1.0",
		"info":    addDescription(object{"title": service.Title, "version": "1"}, service.Description),
		// The empty requirement covers a service that has no token file.
		"security": []object{{"token": []string{}}, {}},
		"paths":    paths,
		"components": object{
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			"schemas":         builder.schemas.components,
		},
	}, "", "  ")
}

type documentBuilder struct {
	schemas   *schemaSet
	errorBody Body
}

func (b documentBuilder) buildOperation(route Route) object {
	operation := addDescription(object{"summary": route.Operation.Summary}, route.Operation.Description)
	if route.Public {
		operation["security"] = []object{}
	}
	if parameters := b.buildParameters(route); len(parameters) > 0 {
		operation["parameters"] = parameters
	}
	if request := route.Operation.Request; !request.IsZero() {
		operation["requestBody"] = object{"required": !request.optional, "content": b.buildContent(request)}
	}
	responses := object{"default": b.buildResponse("An error.", b.errorBody)}
	for _, response := range route.Operation.Responses {
		if response.Status >= http.StatusBadRequest && response.Body.IsZero() {
			response.Body = b.errorBody
		}
		responses[strconv.Itoa(response.Status)] = b.buildResponse(response.Description, response.Body)
	}
	operation["responses"] = responses
	return operation
}

func (b documentBuilder) buildParameters(route Route) []object {
	parameters := slices.Clone(route.Operation.Parameters)
	for _, match := range pathParameterPattern.FindAllStringSubmatch(route.Path, -1) {
		isListed := slices.ContainsFunc(parameters, func(parameter Parameter) bool {
			return parameter.location == inPath && parameter.name == match[1]
		})
		if !isListed {
			parameters = append(parameters, NewPathParameter(match[1], ""))
		}
	}
	var objects []object
	for _, parameter := range parameters {
		schema := b.schemas.reflectType(parameter.valueType)
		schema.Default = parameter.defaultValue
		fields := object{"name": parameter.name, "in": parameter.location, "required": parameter.required, "schema": schema}
		objects = append(objects, addDescription(fields, parameter.description))
	}
	return objects
}

func (b documentBuilder) buildResponse(description string, body Body) object {
	response := object{"description": description}
	if !body.IsZero() {
		response["content"] = b.buildContent(body)
	}
	return response
}

func (b documentBuilder) buildContent(body Body) object {
	contents := object{}
	schemas := map[string][]*jsonschema.Schema{}
	for _, alternative := range body.alternatives {
		contents[alternative.mediaType] = object{}
		if alternative.valueType != nil {
			schemas[alternative.mediaType] = append(schemas[alternative.mediaType], b.schemas.reflectType(alternative.valueType))
		}
	}
	for mediaType, alternatives := range schemas {
		schema := alternatives[0]
		if len(alternatives) > 1 {
			schema = &jsonschema.Schema{AnyOf: alternatives}
		}
		contents[mediaType] = object{"schema": schema}
	}
	return contents
}

func addDescription(fields object, description string) object {
	if description != "" {
		fields["description"] = description
	}
	return fields
}
