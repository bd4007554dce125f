// Package httpserver is the HTTP layer that the three services share: authentication, client limits,
// the health, metrics and OpenAPI routes, error responses and graceful shutdown.
package httpserver

import (
	"cmp"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
)

// Options describes a service.
type Options struct {
	// Name is "router", "collector" or "registry".
	Name     string
	Log      *slog.Logger
	Settings Settings
	// Sessions adds /session, and accepts its cookie instead of a bearer token.
	Sessions bool
	// Description, Types and ErrorBody go into /openapi.json. ErrorBody is needed only if WriteError changes the body.
	Description string
	Types       []openapi.Type
	ErrorBody   openapi.Body
	// Ready determines the status of /readyz. If it is nil, the service is ready as soon as it listens.
	Ready func() bool
	// NoRouteHint returns the alternative to an unsupported path, or "".
	NoRouteHint func(path string) string
	// WriteError replaces the default ErrorResponse.
	WriteError func(*gin.Context, *Error)
}

// Handler serves one route. A returned *Error or schema.Problems is sent to the
// caller. Any other error is logged, and the caller gets a generic 500.
type Handler func(*gin.Context) error

// AdaptHandler converts a gin handler that writes its own errors, such as a file server.
func AdaptHandler(handler gin.HandlerFunc) Handler {
	return func(c *gin.Context) error {
		handler(c)
		return nil
	}
}

// Route is an API route with its access rule and its entry in /openapi.json.
type Route struct {
	Method    string
	Path      string
	Rule      access.Rule
	Handler   Handler
	Operation openapi.Operation
}

// Routes is a service's route table.
type Routes struct {
	Engine *gin.Engine
	// Metrics is served as /metrics.
	Metrics *prometheus.Registry

	options Options
	// hasAccessRule has the key "METHOD path" for each route that Handle added.
	hasAccessRule map[string]bool
	// documented lists the routes of /openapi.json.
	documented []openapi.Route
	// keyring is set by Start if there is a token file.
	keyring     *access.Keyring
	tokensStale atomic.Bool
	disconnects *prometheus.CounterVec
	failures    failureCounter
}

// gin's mode is a global variable, and the default mode prints to stdout.
var setGinReleaseMode = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

// NewRoutes returns a route table with the routes that every service has.
func NewRoutes(options Options) *Routes {
	setGinReleaseMode()
	routes := &Routes{
		Engine:        gin.New(),
		Metrics:       prometheus.NewRegistry(),
		options:       options,
		hasAccessRule: map[string]bool{},
		disconnects:   newDisconnectCounter(),
		failures:      newFailureCounter(),
	}
	routes.Metrics.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		routes.disconnects,
		routes.failures,
		newBooleanGauge("evalloop_tokens_stale",
			"1 while the token file is unreadable and the previous tokens are in use.", &routes.tokensStale),
	)
	process := cmp.Or(options.Settings.Process, new(ProcessState))
	process.registerMetrics(routes.Metrics)

	routes.configureEngine()
	routes.registerCommonRoutes(process)
	if options.Sessions {
		routes.registerSessionRoutes()
	}
	return routes
}

func (r *Routes) configureEngine() {
	r.Engine.HandleMethodNotAllowed = true
	// A ref may contain an escaped slash.
	r.Engine.UseEscapedPath = true
	if r.options.Settings.TokenFile == "" {
		r.Engine.Use(func(c *gin.Context) {
			if err := checkLocalRequest(c.Request); err != nil {
				r.abortWithError(c, err)
			}
		})
	}
	r.Engine.NoRoute(r.handleUnknownPath)
	r.Engine.NoMethod(r.handleUnknownMethod)
}

func (r *Routes) handleUnknownPath(c *gin.Context) {
	hint := "/openapi.json lists its routes"
	if r.options.NoRouteHint != nil {
		hint = cmp.Or(r.options.NoRouteHint(c.Request.URL.Path), hint)
	}
	r.abortWithError(c, NewError(http.StatusNotFound, "the %s has no such route; %s", r.options.Name, hint))
}

func (r *Routes) handleUnknownMethod(c *gin.Context) {
	r.abortWithError(c, NewError(http.StatusMethodNotAllowed, "method not allowed; this route accepts %s", c.Writer.Header().Get("Allow")))
}

// Register adds a route, and documents it in /openapi.json.
func (r *Routes) Register(route Route) {
	r.Handle(route.Method, route.Path, route.Rule, route.Handler)
	r.documented = append(r.documented, openapi.Route{
		Method:    route.Method,
		Path:      route.Path,
		Operation: route.Operation,
		Public:    route.Rule.Public,
	})
}

// Handle adds a route that is not part of the API, such as a console page. Only callers that rule authorizes reach handler.
func (r *Routes) Handle(method, path string, rule access.Rule, handler Handler) {
	if rule.IsZero() {
		panic(method + " " + path + " has no access rule")
	}
	r.hasAccessRule[method+" "+path] = true
	r.Engine.Handle(method, path, func(c *gin.Context) {
		conn := getConnection(c.Request.Context())
		defer conn.token.Store(nil)
		if err := r.authorizeRequest(c, conn, &rule); err != nil {
			discardBody(c)
			r.abortWithError(c, err)
			return
		}
		if err := handler(c); err != nil {
			r.abortWithError(c, err)
		}
	})
}
