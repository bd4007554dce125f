package httpserver

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
)

// GetToken returns the caller's token. It returns access.Anonymous if tokens are disabled,
// and otherwise nil on a public route. It is valid only until the handler returns.
func GetToken(c *gin.Context) *access.Token {
	return getConnection(c.Request.Context()).token.Load()
}

// GetTenant returns the tenant of the request's token or, if tokens are disabled, of its header.
func GetTenant(c *gin.Context) (string, error) {
	tenant := ""
	for _, name := range [...]string{"X-Tenant", "X-Everdict-Tenant"} {
		for _, value := range c.Request.Header[name] {
			switch {
			case value == "":
				// The likely cause is an unset variable, and such writes must not go to the default tenant.
				return "", NewError(http.StatusBadRequest, "%s is empty; omit it to use the tenant %q", name, access.DefaultTenant)
			case !access.IsValidName(value):
				return "", NewError(http.StatusBadRequest, "%s must be printable text of at most %d bytes", name, access.MaxNameBytes)
			case tenant != "" && value != tenant:
				return "", NewError(http.StatusBadRequest, "the tenant headers conflict: %q and %q", tenant, value)
			}
			tenant = value
		}
	}
	token := GetToken(c)
	if token == nil {
		return "", NewError(http.StatusUnauthorized, "cannot determine the tenant: a public route has no token")
	}
	if token != access.Anonymous && tenant != "" && tenant != token.Tenant {
		return "", NewError(http.StatusForbidden, "the token belongs to the tenant %q, not %q", token.Tenant, tenant)
	}
	return cmp.Or(tenant, token.Tenant), nil
}
