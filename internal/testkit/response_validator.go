package testkit

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
)

const (
	documentURL   = "urn:test:openapi"
	jsonMediaType = "application/json"
)

// ResponseValidator checks a service's real responses against its OpenAPI document. It is safe for concurrent use.
type ResponseValidator struct {
	t     testing.TB
	paths map[string]gjson.Result

	// mu guards compiler, which caches the schemas that it has compiled.
	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

// NewResponseValidator returns a validator for the OpenAPI document.
func NewResponseValidator(t testing.TB, document []byte) *ResponseValidator {
	t.Helper()
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		t.Fatalf("decoding the OpenAPI document: %v", err)
	}
	forbidUnknownProperties(decoded)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(documentURL, decoded); err != nil {
		t.Fatalf("loading the OpenAPI document: %v", err)
	}
	return &ResponseValidator{t: t, paths: gjson.GetBytes(document, "paths").Map(), compiler: compiler}
}

// forbidUnknownProperties modifies the schemas in node so that an undocumented field fails validation. The served document
// allows such fields, so that clients tolerate later versions. Standalone schemas keep their own rules.
func forbidUnknownProperties(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			forbidUnknownProperties(child)
		}
	case map[string]any:
		if node["$schema"] != nil {
			return
		}
		for _, child := range node {
			forbidUnknownProperties(child)
		}
		if node["type"] == "object" && node["properties"] != nil && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
	}
}

// Validate fails the test if response and its body do not match the document.
func (v *ResponseValidator) Validate(request *http.Request, response *http.Response, body []byte) {
	v.t.Helper()
	if err := v.FindMismatch(request.Method, request.URL.EscapedPath(), response, body); err != nil {
		v.t.Errorf("%s %s: status %d does not match the OpenAPI document: %v", request.Method, request.URL.Path, response.StatusCode, err)
	}
}

// FindMismatch returns how response and its body differ from the document, or nil. It ignores undocumented routes.
func (v *ResponseValidator) FindMismatch(method, path string, response *http.Response, body []byte) error {
	method = strings.ToLower(method)
	template, found := v.matchPath(method, path)
	if !found {
		return nil
	}
	responses := v.paths[template].Get(method + ".responses").Map()
	status := strconv.Itoa(response.StatusCode)
	if !responses[status].Exists() {
		if response.StatusCode < http.StatusBadRequest {
			return fmt.Errorf("status %s is not documented", status)
		}
		status = "default"
	}
	if len(body) == 0 {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // An invalid type is reported as undocumented.
	content, found := responses[status].Get("content").Map()[mediaType]
	if !found {
		return fmt.Errorf("media type %q is not documented", mediaType)
	}
	if !content.Get("schema").Exists() {
		return nil
	}
	return v.validateBody(body, "paths", template, method, "responses", status, "content", mediaType, "schema")
}

// matchPath returns the matching path template that has the fewest parameters.
func (v *ResponseValidator) matchPath(method, path string) (best string, found bool) {
	for template, operations := range v.paths {
		isMoreSpecific := !found || strings.Count(template, "{") < strings.Count(best, "{")
		if isMoreSpecific && matchesPathTemplate(template, path) && operations.Get(method).Exists() {
			best = template
			found = true
		}
	}
	return best, found
}

func matchesPathTemplate(template, path string) bool {
	expected := strings.Split(template, "/")
	actual := strings.Split(path, "/")
	if len(expected) != len(actual) {
		return false
	}
	for i, segment := range expected {
		if segment != actual[i] && !strings.HasPrefix(segment, "{") {
			return false
		}
	}
	return true
}

// validateBody validates body against the schema at the JSON Pointer that has pointerTokens.
func (v *ResponseValidator) validateBody(body []byte, pointerTokens ...string) error {
	location := documentURL + "#"
	for _, token := range pointerTokens {
		location += "/" + url.PathEscape(strings.ReplaceAll(token, "/", "~1"))
	}
	v.mu.Lock()
	schema, err := v.compiler.Compile(location)
	v.mu.Unlock()
	if err != nil {
		return err
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(instance)
}

// WrapTransport returns a transport that validates each response of next. It reads only JSON bodies, so streams still stream.
func (v *ResponseValidator) WrapTransport(next http.RoundTripper) http.RoundTripper {
	return validatingTransport{validator: v, next: next}
}

type validatingTransport struct {
	validator *ResponseValidator
	next      http.RoundTripper
}

func (t validatingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	var body []byte
	if strings.HasPrefix(response.Header.Get("Content-Type"), jsonMediaType) {
		body, err = io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil {
			return nil, err
		}
		response.Body = io.NopCloser(bytes.NewReader(body))
	}
	t.validator.Validate(request, response, body)
	return response, nil
}
