package openapi_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/scorecard"
)

type color string

type node struct {
	Name      string               `json:"name" jsonschema_description:"Unique among siblings."`
	Color     color                `json:"color,omitempty"`
	Children  []node               `json:"children"`
	Extra     json.RawMessage      `json:"extra"`
	Scorecard *scorecard.Scorecard `json:"scorecard,omitempty"`
	CreatedAt time.Time            `json:"createdAt,omitzero"`
}

type page[T any] struct {
	Items []T `json:"items"`
}

type errorResponse struct {
	Message string `json:"message"`
}

func generateDocument(t *testing.T) []byte {
	document, err := openapi.Generate(openapi.Service{
		Title:     "trees",
		ErrorBody: openapi.NewJSONBody[errorResponse](),
		Types:     []openapi.Type{openapi.DefineEnum[color]("red", "black")},
		Routes: []openapi.Route{{Method: http.MethodGet, Path: "/trees/:id", Operation: openapi.Operation{
			Parameters: []openapi.Parameter{openapi.NewQueryParameter[int]("limit", "The page size.").WithDefault(20)},
			Responses: []openapi.Response{
				{Status: http.StatusOK, Body: openapi.MergeBodies(openapi.NewJSONBody[page[node]](), openapi.NewMediaBody("text/csv"))},
			},
		}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestGenerate_DescribesParametersAndNamedTypes(t *testing.T) {
	document := generateDocument(t)
	for path, expected := range map[string]string{
		`paths./trees/\{id\}.get.parameters.#.name`:                  `["limit","id"]`,
		`paths./trees/\{id\}.get.parameters.0.schema`:                `{"type":"integer","default":20}`,
		`components.schemas.Node.required`:                           `["name","children","extra"]`,
		`components.schemas.Node.properties.name.description`:        `"Unique among siblings."`,
		`components.schemas.Node.properties.createdAt.format`:        `"date-time"`,
		`components.schemas.Pagenode.properties.items.oneOf.0.items`: `{"$ref":"#/components/schemas/Node"}`,
	} {
		if actual := gjson.GetBytes(document, path).Get("@ugly").Raw; actual != expected {
			t.Errorf("%s = %s, expected %s", path, actual, expected)
		}
	}
}

func TestGenerate_SchemasAcceptOnlyMatchingResponses(t *testing.T) {
	validator := testkit.NewResponseValidator(t, generateDocument(t))
	const validScorecard = `{"schema": "model-scorecard/1", "source": "s", "generatedAt": "2027-01-01", "scores": [], "unknown": 1}`
	buildPage := func(fields string) string {
		return `{"items": [{"name": "root", "children": null, "extra": null` + fields + `}]}`
	}
	for name, test := range map[string]struct {
		status  int
		body    string
		isValid bool
	}{
		"valid page":          {http.StatusOK, buildPage(`, "color": "red", "scorecard": ` + validScorecard), true},
		"valid error":         {http.StatusNotFound, `{"message": "not found"}`, true},
		"invalid enum value":  {http.StatusOK, buildPage(`, "color": "green"`), false},
		"invalid scorecard":   {http.StatusOK, buildPage(`, "scorecard": {"source": ""}`), false},
		"undocumented field":  {http.StatusOK, buildPage(`, "height": 1`), false},
		"missing field":       {http.StatusOK, `{}`, false},
		"undocumented status": {http.StatusCreated, buildPage(""), false},
	} {
		response := &http.Response{StatusCode: test.status, Header: http.Header{"Content-Type": {"application/json"}}}
		err := validator.FindMismatch(http.MethodGet, "/trees/oak", response, []byte(test.body))
		if (err == nil) != test.isValid {
			t.Errorf("%s: error = %v, expected isValid = %t", name, err, test.isValid)
		}
	}
}
