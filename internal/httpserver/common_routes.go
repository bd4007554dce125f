package httpserver

import (
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
)

const readinessPath = "/readyz"

func (r *Routes) registerCommonRoutes(process *ProcessState) {
	plainText := openapi.NewMediaBody("text/plain")
	r.Register(Route{
		Method: http.MethodGet, Path: "/healthz", Rule: access.Public, Handler: handleLiveness,
		Operation: openapi.Operation{
			Summary:   "Liveness probe",
			Responses: []openapi.Response{{Status: http.StatusOK, Description: "The process is running.", Body: plainText}},
		},
	})
	r.Register(Route{
		Method: http.MethodGet, Path: readinessPath, Rule: access.Public, Handler: r.newReadinessHandler(process),
		Operation: openapi.Operation{
			Summary: "Readiness probe",
			Responses: []openapi.Response{
				{Status: http.StatusOK, Description: "The service accepts requests.", Body: plainText},
				{Status: http.StatusServiceUnavailable, Description: "The service is starting or stopping."},
			},
		},
	})
	r.Register(Route{
		Method: http.MethodGet, Path: "/metrics", Rule: access.ReadLive,
		Handler: AdaptHandler(gin.WrapH(promhttp.HandlerFor(r.Metrics, promhttp.HandlerOpts{}))),
		Operation: openapi.Operation{
			Summary:   "Prometheus metrics",
			Responses: []openapi.Response{{Status: http.StatusOK, Description: "Metrics in Prometheus text format.", Body: plainText}},
		},
	})
	r.Register(Route{
		Method: http.MethodGet, Path: "/openapi.json", Rule: access.Public, Handler: r.newOpenAPIHandler(),
		Operation: openapi.Operation{
			Summary:   "This document",
			Responses: []openapi.Response{{Status: http.StatusOK, Description: "OpenAPI 3.1.", Body: openapi.NewMediaBody(gin.MIMEJSON)}},
		},
	})
}

func handleLiveness(c *gin.Context) error {
	c.String(http.StatusOK, "ok\n")
	return nil
}

func (r *Routes) newReadinessHandler(process *ProcessState) Handler {
	return func(c *gin.Context) error {
		if process.Stopping.Load() {
			return NewError(http.StatusServiceUnavailable, "the %s is stopping", r.options.Name)
		}
		if r.options.Ready != nil && !r.options.Ready() {
			return NewError(http.StatusServiceUnavailable, "the %s is starting", r.options.Name)
		}
		c.String(http.StatusOK, "ready\n")
		return nil
	}
}

// newOpenAPIHandler returns the handler of /openapi.json. It generates the document on the first request, when every route
// has been registered.
func (r *Routes) newOpenAPIHandler() Handler {
	getDocument := sync.OnceValues(r.GenerateOpenAPI)
	return func(c *gin.Context) error {
		document, err := getDocument()
		if err != nil {
			return err
		}
		c.Data(http.StatusOK, gin.MIMEJSON, document)
		return nil
	}
}

// GenerateOpenAPI returns the OpenAPI document of the routes that have been registered.
func (r *Routes) GenerateOpenAPI() ([]byte, error) {
	errorBody := r.options.ErrorBody
	if errorBody.IsZero() {
		errorBody = openapi.NewJSONBody[ErrorResponse]()
	}
	return openapi.Generate(openapi.Service{
		Title:       "Evalloop " + r.options.Name,
		Description: r.options.Description,
		Routes:      r.documented,
		ErrorBody:   errorBody,
		Types:       r.options.Types,
	})
}
