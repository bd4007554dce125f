package gateway

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/routing"
	"github.com/evalloop/evalloop/routing/spend"
)

// applyToken enforces the token's profile restriction, and sets the request's tenant, caller and spend share.
func applyToken(request *routing.Request, token *access.Token, tenant string) error {
	if !allowsProfile(token, request.Model()) {
		return httpserver.NewError(http.StatusForbidden, "the token does not allow the model %.100q; allowed profiles: %s",
			request.Model(), strings.Join(token.Profiles, ", "))
	}
	if len(token.Profiles) > 0 && len(request.Route) > 0 {
		return httpserver.NewError(http.StatusForbidden, "evalloop.route is not allowed for a token that is restricted to profiles")
	}
	request.Tenant = tenant
	request.Caller = formatCallerID(tenant, cmp.Or(token.Caller, request.Caller))
	request.Share = getTokenShare(token)
	return nil
}

// getTokenShare returns the spend share of token. It names the share after the token's caller if it has one, so that a
// token and its replacement use the same ledger. The name is part of a stored key.
func getTokenShare(token *access.Token) spend.Share {
	if token.Spend == nil {
		return spend.Share{}
	}
	return spend.Share{Name: token.Tenant + "\x00" + cmp.Or(token.Caller, token.Name), Limits: token.Spend}
}

func allowsProfile(token *access.Token, name string) bool {
	return len(token.Profiles) == 0 || slices.Contains(token.Profiles, name)
}

// formatCallerID scopes user to tenant. Tenant names contain no NUL, so no user can collide with another tenant's.
// The result is part of a stored key.
func formatCallerID(tenant, user string) string {
	if user == "" || (tenant == access.DefaultTenant && user[0] != 0) {
		return user
	}
	return "\x00user\x00" + tenant + "\x00" + user
}
