// Package console serves the registry's web UI. It reads only through the services' public APIs, with the user's
// token, so it cannot show data that the token may not read.
package console

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/httpserver"
)

// pathPrefix separates the pages from the API, which already uses paths such as /scorecards and /labels.
const pathPrefix = "/console/"

// HandlesPath reports whether path belongs to the console.
func HandlesPath(path string) bool {
	return path == "/" || strings.HasPrefix(path+"/", pathPrefix)
}

// Console serves the pages.
type Console struct {
	now      func() time.Time
	backends atomic.Pointer[backends]
	cache    *pageCache
}

// New returns a console that calls the services at the addresses in cfg.
func New(cfg config.Config, now func() time.Time) *Console {
	c := &Console{now: now, cache: newPageCache()}
	c.SetServiceAddresses(cfg)
	return c
}

// Close stops the cache's background goroutines.
func (c *Console) Close() { c.cache.entries.StopAllGoroutines() }

// SetServiceAddresses replaces the services' addresses with those in cfg. Call it after a service has bound port 0.
func (c *Console) SetServiceAddresses(cfg config.Config) { c.backends.Store(newBackends(cfg)) }

// RegisterRoutes adds the pages to the registry's routes.
func (c *Console) RegisterRoutes(routes *httpserver.Routes) {
	for _, p := range pages {
		rule := p.rule
		if p.name == homePage {
			rule = access.Authenticated
		}
		routes.Handle(http.MethodGet, buildPagePath(p.name), rule, func(ginCtx *gin.Context) error {
			return c.servePage(ginCtx, p)
		})
	}
	routes.Handle(http.MethodGet, pathPrefix+"sql.csv", access.ReadLive, func(ginCtx *gin.Context) error {
		return serveQueryCSV(c.newPageRequest(ginCtx))
	})
	routes.Handle(http.MethodGet, pathPrefix+"static/:file", access.Public, httpserver.AdaptHandler(serveStaticFile))
}

func (c *Console) servePage(ginCtx *gin.Context, p page) error {
	r := c.newPageRequest(ginCtx)
	r.Token = httpserver.GetToken(ginCtx)
	if p.rule.Authorize(r.Token) != nil {
		// Only the home page's route admits tokens that may not read the page, in order to redirect them.
		ginCtx.Redirect(http.StatusSeeOther, r.BuildPageURL("scorecards"))
		return nil
	}

	view, err := p.load(r)
	data := templateData{pageRequest: r, Title: p.title, Section: p.section, Data: view, Error: newPageError(err)}
	return renderPage(ginCtx, p.name, data)
}

// WriteError writes an HTTP error of the registry: as HTML on the console's paths, and as JSON on all others.
func (c *Console) WriteError(ginCtx *gin.Context, httpErr *httpserver.Error) {
	if !HandlesPath(ginCtx.Request.URL.Path) {
		ginCtx.PureJSON(httpErr.Status, gin.H{"error": httpErr})
		return
	}

	r := c.newPageRequest(ginCtx)
	templateName := "error"
	data := templateData{
		pageRequest: r,
		Title:       http.StatusText(httpErr.Status),
		Error:       &pageError{status: httpErr.Status, Message: httpErr.Message},
	}
	switch {
	case httpErr.Status == http.StatusUnauthorized:
		templateName = "sign-in"
		data.Title = "Sign in"
	case httpErr.Status == http.StatusNotFound:
		data.Error.Message = "no console page exists at this path"
	case httpErr.Status == http.StatusForbidden && r.IsCrossSite():
		data.Title = "Open this link?"
		data.Data = r.GetRequestURI()
	}

	if renderPage(ginCtx, templateName, data) != nil {
		ginCtx.String(httpErr.Status, "%s\n", httpErr.Message)
	}
}
