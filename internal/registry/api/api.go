// Package api is the registry's HTTP interface. It parses requests, calls the domain packages, and maps their
// results and errors to responses. It is the only package of the registry that imports gin.
//
// Each resource has one file, with its routes, their OpenAPI descriptions and their handlers.
package api

import (
	"log/slog"
	"slices"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/console"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/registry/claims"
	"github.com/evalloop/evalloop/internal/registry/definitions"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/labels"
	"github.com/evalloop/evalloop/internal/registry/runs"
	"github.com/evalloop/evalloop/internal/registry/schedules"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/views"
	"github.com/evalloop/evalloop/pipelines"
)

// Services holds the domain services that the handlers call.
type Services struct {
	Documents      *documents.Reader
	DocumentWriter *documents.Writer
	ParseLimiter   *documents.ParseLimiter
	Feed           *documents.Feed
	Ranker         *documents.Ranker
	Definitions    *definitions.Service
	Gate           *labels.Gate
	Labels         *labels.Reader
	Promoter       *labels.Promoter
	Releases       *labels.Releases
	Runs           *runs.Reader
	RunQueue       *runs.Queue
	Retention      *runs.Retention
	Schedules      *schedules.Service
	Scheduler      *schedules.Scheduler
	Claims         *claims.Service
	Views          *views.Service
	Backups        BackupSource
}

// Options configures the HTTP server.
type Options struct {
	Log      *slog.Logger
	Settings httpserver.Settings
	// Console serves the web pages on the same address.
	Console *console.Console
	Now     func() time.Time
	// LogOutage logs a database outage. It must limit its own rate, because every request calls it during one.
	LogOutage func(message string, err error)
}

// NewRoutes returns the registry's routes, including the console's, ready to be started.
func NewRoutes(services Services, options Options) *httpserver.Routes {
	routes := httpserver.NewRoutes(httpserver.Options{
		Name:        "registry",
		Description: apiDescription,
		Types:       schemaOverrides,
		Log:         options.Log,
		Settings:    options.Settings,
		Sessions:    true,
		WriteError:  options.Console.WriteError,
	})
	// gin would unescape a path like a query string, and turn the source "chrf++" into "chrf  ".
	routes.Engine.UnescapePathValues = false
	options.Console.RegisterRoutes(routes)

	mapper := errorMapper{logOutage: options.LogOutage}
	for _, route := range listRoutes(services, options.Now) {
		route.registerRoute(routes, mapper)
	}
	return routes
}

func listRoutes(s Services, now func() time.Time) []route {
	return slices.Concat(
		pushHandler{s.DocumentWriter, s.RunQueue, s.ParseLimiter, now}.listRoutes(),
		documentHandler{store.Scorecards, s.Documents, s.Runs}.listRoutes(),
		documentHandler{store.Candidates, s.Documents, s.Runs}.listRoutes(),
		feedHandler{s.Feed, s.Documents}.listRoutes(),
		rankHandler{s.Ranker}.listRoutes(),
		gateHandler{s.Gate, s.Documents}.listRoutes(),
		labelHandler{s.Labels, s.Promoter}.listRoutes(),
		releaseHandler{s.Releases}.listRoutes(),
		definitionHandler{client.Datasets, pipelines.KindDataset, s.Definitions, s.ParseLimiter}.listRoutes(),
		definitionHandler{client.Harnesses, pipelines.KindHarness, s.Definitions, s.ParseLimiter}.listRoutes(),
		definitionHandler{client.Judges, pipelines.KindJudge, s.Definitions, s.ParseLimiter}.listRoutes(),
		runHandler{s.Runs, s.RunQueue, s.ParseLimiter}.listRoutes(),
		trialHandler{s.Runs, s.Retention}.listRoutes(),
		scheduleHandler{s.Schedules, s.Scheduler}.listRoutes(),
		claimHandler{s.Claims}.listRoutes(),
		viewHandler{s.Views}.listRoutes(),
		backupHandler{s.Backups}.listRoutes(),
	)
}
