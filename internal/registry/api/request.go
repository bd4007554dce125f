package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/schema"
)

const defaultPageSize = 100

// request is one HTTP request. Its parse methods append to problems instead of returning an error, so that one
// response reports every invalid parameter. A handler checks problems after it has parsed all its parameters.
type request struct {
	gin      *gin.Context
	tenant   string
	query    url.Values
	problems schema.Problems
}

// newRequest wraps c and parses its query string. It rejects a query parameter that is not in allowedParameters. If a
// misspelled "draft" were ignored, the results of a pull request would reorder production traffic.
func newRequest(c *gin.Context, allowedParameters []string) (*request, error) {
	tenant, err := httpserver.GetTenant(c)
	if err != nil {
		return nil, err
	}
	r := &request{gin: c, tenant: tenant}
	if c.Request.URL.RawQuery == "" {
		return r, nil
	}

	if r.query, err = url.ParseQuery(c.Request.URL.RawQuery); err != nil {
		return nil, httpserver.NewError(http.StatusBadRequest, "invalid query string: %v", err)
	}
	for name, values := range r.query {
		switch {
		case !slices.Contains(allowedParameters, name):
			r.problems.Add(name, "is not a query parameter of this route; allowed parameters: %s",
				cmp.Or(strings.Join(allowedParameters, ", "), "none"))
		case len(values) > 1:
			r.problems.Add(name, "must not be repeated")
		}
	}
	return r, r.problems.Err()
}

// Context returns the context that ends when the client disconnects.
func (r *request) Context() context.Context {
	return r.gin.Request.Context()
}

func (r *request) getCaller() auth.Caller {
	return auth.Caller{Tenant: r.tenant, Token: httpserver.GetToken(r.gin)}
}

func (r *request) getScope(kind store.Kind) store.Scope {
	return store.Scope{Tenant: r.tenant, Kind: kind}
}

// parseBool returns the boolean query parameter name, or false if it is absent.
func (r *request) parseBool(name string) bool {
	if !r.query.Has(name) {
		return false
	}
	value, err := strconv.ParseBool(r.query.Get(name))
	if err != nil {
		r.problems.Add(name, "must be true or false, not %.60q", r.query.Get(name))
	}
	return value
}

// parseInt returns the integer query parameter name, which must be from minValue to maxValue, or nil if it is absent.
func (r *request) parseInt(name string, minValue, maxValue int) *int {
	if !r.query.Has(name) {
		return nil
	}
	value, err := strconv.Atoi(r.query.Get(name))
	if err != nil || value < minValue || value > maxValue {
		r.problems.Add(name, "must be an integer from %d to %d, not %.60q", minValue, maxValue, r.query.Get(name))
	}
	return &value
}

// parseList splits a comma-separated query parameter, and drops blank and duplicate elements. It returns at most
// documents.MaxRefs+1 elements, which is enough to detect an overlong list.
func (r *request) parseList(name string) (elements []string) {
	for element := range strings.SplitSeq(r.query.Get(name), ",") {
		element = strings.TrimSpace(element)
		if element != "" && len(elements) <= documents.MaxRefs && !slices.Contains(elements, element) {
			elements = append(elements, element)
		}
	}
	return elements
}

// parsePaging reads the query parameters "limit" and "cursor".
func (r *request) parsePaging() store.Paging {
	paging := store.Paging{Limit: defaultPageSize, Cursor: r.query.Get("cursor")}
	if limit := r.parseInt("limit", 1, client.MaxPageSize); limit != nil {
		paging.Limit = *limit
	}
	return paging
}

// parsePushOptions reads the query parameters "draft" and "merge".
func (r *request) parsePushOptions() documents.PushOptions {
	return documents.PushOptions{Draft: r.parseBool("draft"), Merge: r.parseBool("merge")}
}

// parsePathValue unescapes a path parameter.
func (r *request) parsePathValue(name string) string {
	value, err := url.PathUnescape(r.gin.Param(name))
	if err != nil {
		r.problems.Add(name, "%v", err)
	}
	return value
}

// parsePathRef reads the path parameter "ref", and returns all the problems so far. Call it after parsing the other
// parameters.
func (r *request) parsePathRef(kind store.Kind) (store.Ref, error) {
	ref := documents.ParseRefField(&r.problems, "ref", r.getScope(kind), r.parsePathValue("ref"))
	return ref, r.problems.Err()
}

// parseScorecardRefs parses texts, the elements of the parameter or field name.
func (r *request) parseScorecardRefs(name string, texts []string) []store.Ref {
	return documents.ParseRefList(&r.problems, name, r.getScope(store.Scorecards), texts)
}

// matchesETag reports whether the If-None-Match header includes etag.
func (r *request) matchesETag(etag string) bool {
	for _, header := range r.gin.Request.Header["If-None-Match"] {
		for candidate := range strings.SplitSeq(header, ",") {
			// A proxy that compresses the response makes its ETag weak.
			candidate = strings.TrimPrefix(strings.TrimSpace(candidate), "W/")
			if candidate == etag || candidate == "*" {
				return true
			}
		}
	}
	return false
}
