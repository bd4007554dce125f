// Package apitest supports benchmarks of the registry's HTTP API.
package apitest

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

// NewStaticHandler returns a gin engine with no middleware, which responds to GET path with a fixed JSON body. It is
// the baseline against which the registry's own overhead is measured.
func NewStaticHandler(path string, status int, etag string, body []byte) http.Handler {
	engine := gin.New()
	engine.GET(path, func(c *gin.Context) {
		c.Header("ETag", etag)
		c.Data(status, "application/json; charset=utf-8", body)
	})
	return engine
}
