package console

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
)

// pageRequest is one request for a page. All view state is in the query string, so that the URL can be shared.
// Templates call its exported methods.
type pageRequest struct {
	// Token is nil on an error page.
	Token *access.Token
	Now   time.Time

	ctx      context.Context
	ginCtx   *gin.Context
	query    url.Values
	secret   string
	backends *backends
	cache    *pageCache
}

func (c *Console) newPageRequest(ginCtx *gin.Context) *pageRequest {
	return &pageRequest{
		Now:      c.now(),
		ctx:      ginCtx.Request.Context(),
		ginCtx:   ginCtx,
		query:    ginCtx.Request.URL.Query(),
		secret:   httpserver.GetSecret(ginCtx),
		backends: c.backends.Load(),
		cache:    c.cache,
	}
}

// GetParam returns the value of a query parameter, or "".
func (r *pageRequest) GetParam(name string) string { return r.query.Get(name) }

func (r *pageRequest) getTrimmedParam(name string) string { return strings.TrimSpace(r.GetParam(name)) }

// GetTenant returns the tenant parameter. If it is "", the registry uses the token's tenant.
func (r *pageRequest) GetTenant() string { return r.GetParam("tenant") }

// GetRequestURI returns the path and query string of the request.
func (r *pageRequest) GetRequestURI() string { return r.ginCtx.Request.URL.RequestURI() }

// IsSignedIn reports whether the request has a session.
func (r *pageRequest) IsSignedIn() bool { return r.secret != "" && r.Token != access.Anonymous }

// IsCrossSite reports whether the navigation came from another origin, in which case the session cookie is not used.
func (r *pageRequest) IsCrossSite() bool {
	site := r.ginCtx.GetHeader("Sec-Fetch-Site")
	return site == "cross-site" || site == "same-site"
}

// BuildPageURL returns the URL of the named page in the current tenant. params alternates names and values.
func (r *pageRequest) BuildPageURL(pageName string, params ...string) string {
	return buildURL(buildPagePath(pageName), url.Values{}, append(params, "tenant", r.GetTenant()))
}

// BuildURLWith returns the current URL with params overridden and pagination reset. params alternates names and
// values; an empty value removes the parameter.
func (r *pageRequest) BuildURLWith(params ...string) string {
	overrides := append([]string{"page", "", "cursor", ""}, params...)
	return buildURL(r.ginCtx.Request.URL.Path, maps.Clone(r.query), overrides)
}

// buildURL modifies query.
func buildURL(path string, query url.Values, params []string) string {
	for pair := range slices.Chunk(params, 2) {
		name, value := pair[0], pair[1]
		if value == "" {
			query.Del(name)
		} else {
			query.Set(name, value)
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

type hiddenField struct{ Name, Value string }

// ListHiddenFields returns the parameters that a form must resubmit to preserve the view, given the name of the
// form's own field. If field is "*", the form sets the whole view and only the tenant is preserved.
func (r *pageRequest) ListHiddenFields(field string) []hiddenField {
	var fields []hiddenField
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		isReplaced := field == "*" || name == field || name == "page" || name == "cursor"
		if name == "tenant" || !isReplaced {
			fields = append(fields, hiddenField{Name: name, Value: r.GetParam(name)})
		}
	}
	return fields
}

// newSearchFilter returns a predicate that is true if any of its arguments contains the parameter q, ignoring case.
func (r *pageRequest) newSearchFilter() func(names ...string) bool {
	term := strings.ToLower(r.getTrimmedParam("q"))
	return func(names ...string) bool {
		for _, name := range names {
			if term == "" || strings.Contains(strings.ToLower(name), term) {
				return true
			}
		}
		return false
	}
}
