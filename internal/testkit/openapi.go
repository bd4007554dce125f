package testkit

import (
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/openapi"
)

// CheckOpenAPI fails unless document describes exactly the routes that engine serves.
func CheckOpenAPI(t testing.TB, document []byte, engine *gin.Engine) {
	t.Helper()
	var described, served []string
	for path, operations := range gjson.GetBytes(document, "paths").Map() {
		for method := range operations.Map() {
			described = append(described, path+" "+strings.ToUpper(method))
		}
	}
	for _, route := range engine.Routes() {
		served = append(served, openapi.ConvertPath(route.Path)+" "+route.Method)
	}
	slices.Sort(described)
	slices.Sort(served)
	if diff := cmp.Diff(served, described); diff != "" {
		t.Errorf("routes served (-) and described (+):\n%s", diff)
	}
}
