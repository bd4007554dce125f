package api

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/openapi"
)

// route is one operation of the API. /openapi.json is generated from these values.
type route struct {
	// pattern is a method and a gin path, such as "GET /labels/:source".
	pattern string
	rule    access.Rule
	handle  func(*request) error

	summary     string
	description string
	// parameters must list every allowed query parameter: any other is rejected.
	parameters []openapi.Parameter
	body       openapi.Body
	responses  []openapi.Response
	// isGlobal is true for an operation that is not scoped to a tenant.
	isGlobal bool
}

func (r route) registerRoute(routes *httpserver.Routes, mapper errorMapper) {
	operation := openapi.Operation{
		Summary:     r.summary,
		Description: r.description,
		Parameters:  r.parameters,
		Request:     r.body,
		Responses:   r.responses,
	}
	if !r.isGlobal {
		operation.Parameters = append([]openapi.Parameter{tenantParameter}, r.parameters...)
	}
	allowedParameters := operation.ListQueryParameters()
	handle := r.handle

	method, path, _ := strings.Cut(r.pattern, " ")
	routes.Register(httpserver.Route{
		Method:    method,
		Path:      path,
		Rule:      r.rule,
		Operation: operation,
		Handler: func(c *gin.Context) error {
			request, err := newRequest(c, allowedParameters)
			if err != nil {
				return err
			}
			if err := handle(request); err != nil {
				return mapper.mapError(c, err)
			}
			return nil
		},
	})
}

// Parameters that several resources share.
var (
	tenantParameter = openapi.NewHeaderParameter("X-Tenant", "The tenant. X-Everdict-Tenant is an alias.").
			WithDefault(access.DefaultTenant)
	ifNoneMatchParameter = openapi.NewHeaderParameter("If-None-Match", "The ETag of an earlier response.")
	refParameter         = openapi.NewPathParameter("ref", "An id, SOURCE, SOURCE@VERSION or SOURCE@LABEL.")
	sourceParameter      = openapi.NewQueryParameter[string]("source", "Lists only the records of this source.")
	draftParameter       = openapi.NewQueryParameter[bool]("draft", "Stores the document with an id and no version number.")
	mergeParameter       = openapi.NewQueryParameter[bool]("merge",
		"Atomically merges the scores into the scores of the source's newest version.")
)

// appendPagingParameters returns parameters followed by those that request.parsePaging reads.
func appendPagingParameters(parameters ...openapi.Parameter) []openapi.Parameter {
	return append(parameters,
		openapi.NewQueryParameter[int]("limit", fmt.Sprintf("The page size, from 1 to %d.", client.MaxPageSize)).
			WithDefault(defaultPageSize),
		openapi.NewQueryParameter[string]("cursor", "The `next` value of the previous page."),
	)
}

var notModifiedResponse = openapi.Response{
	Status:      http.StatusNotModified,
	Description: "If-None-Match has the current ETag.",
}

// describeResponse documents a response whose body is a T.
func describeResponse[T any](status int, description string) openapi.Response {
	return openapi.Response{Status: status, Description: description, Body: openapi.NewJSONBody[T]()}
}

// describeOK documents an operation whose only success is a 200 with a T.
func describeOK[T any](description string) []openapi.Response {
	return []openapi.Response{describeResponse[T](http.StatusOK, description)}
}

// describeUpsert documents the responses of request.writeUpsertResult.
func describeUpsert[T any]() []openapi.Response {
	return []openapi.Response{
		describeResponse[T](http.StatusCreated, "Created."),
		describeResponse[T](http.StatusOK, "The resource already existed."),
	}
}
