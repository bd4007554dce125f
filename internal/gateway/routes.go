package gateway

import (
	"net/http"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/spend"
)

func (s *Service) newRoutes() *httpserver.Routes {
	routes := httpserver.NewRoutes(httpserver.Options{
		Name:        "router",
		Log:         s.log,
		Settings:    s.config.Settings,
		Description: "Errors use OpenAI's schema, with the error kind in error.code. A token is required if a token file is configured.",
		Types:       []openapi.Type{openapi.DefineSchema[embeddingInput](`{"type": ["string", "array"]}`)},
		ErrorBody:   openapi.NewJSONBody[errorResponse](),
		WriteError:  writeHTTPError,
		NoRouteHint: findNoRouteHint,
	})
	s.registerMetrics(routes.Metrics)
	register := func(method, path string, rule access.Rule, handle generationHandler, operation openapi.Operation) {
		routes.Register(httpserver.Route{Method: method, Path: path, Rule: rule, Handler: s.bindGeneration(handle), Operation: operation})
	}

	for _, format := range providers.ListFormats() {
		register(http.MethodPost, format.Path(), access.CallModels, newInferenceHandler(format), describeFormat(format))
	}
	register(http.MethodGet, "/v1/models", access.CallModels, handleListModels, openapi.Operation{
		Summary:   "List the profiles and tiers",
		Responses: describeSuccess("OpenAI's list of models.", openapi.NewJSONBody[modelList]()),
	})
	register(http.MethodGet, "/v1/models/*model", access.CallModels, handleGetModel, openapi.Operation{
		Summary:   "Get a profile, a tier or PROVIDER/MODEL",
		Responses: describeSuccess("OpenAI's model object.", openapi.NewJSONBody[modelObject]()),
	})
	register(http.MethodGet, "/candidates", access.ReadLive, handleListCandidates, openapi.Operation{
		Summary:   "List the models that the router can call",
		Responses: describeSuccess("A model-candidates/1 document.", openapi.NewJSONBody[candidates.Candidates]()),
	})
	register(http.MethodGet, "/order", access.ReadLive, handleGetOrder, openapi.Operation{
		Summary:    "Explain a profile's failover order",
		Parameters: []openapi.Parameter{openapi.NewQueryParameter[string]("profile", "A profile or tier name.").WithDefault(routing.Fast)},
		Responses: describeSuccess(
			"The lists, with each model's rank reason, guard violation, probe share, load share and hedge delay.",
			openapi.NewJSONBody[routing.Order]()),
	})
	register(http.MethodGet, "/health", access.ReadLive, s.handleGetHealth, openapi.Operation{
		Summary:   "Get the router's health status",
		Responses: describeSuccess("The router's scorecards, breakers, lists, spending and event queue.", openapi.NewJSONBody[healthResponse]()),
	})
	register(http.MethodPost, "/models/check", access.Operate, handleCheckModels, openapi.Operation{
		Summary:   "Fetch every provider's catalog now",
		Responses: describeSuccess("Each resolved list, with its dropped and replaced models.", openapi.NewJSONBody[routing.ModelCheck]()),
	})
	register(http.MethodPost, "/spend/caller", access.Operate, s.handleGetCallerSpend, openapi.Operation{
		Summary: "Get the spending of one caller or token",
		Request: openapi.NewJSONBody[spendRequest](),
		Responses: describeSuccess(
			"Daily and monthly usage: of the user and the user's own key, or of the token's share.",
			openapi.MergeBodies(openapi.NewJSONBody[spend.CallerReport](), openapi.NewJSONBody[spend.Report]())),
	})
	return routes
}
