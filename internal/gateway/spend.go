package gateway

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
)

const maxSpendRequestBytes = 1 << 20

// spendRequest is sent as a body and not as a query, because proxies log URLs.
type spendRequest struct {
	User   string `json:"user,omitempty"`
	Token  string `json:"token,omitempty" jsonschema_description:"The name of a token with a spend share, instead of user."`
	Tenant string `json:"tenant,omitempty" jsonschema:"default=default"`
}

// parseSpendRequest extracts the fields of a spendRequest from the JSON in body. It ignores unknown members, and
// members that are not strings.
func parseSpendRequest(body []byte) spendRequest {
	return spendRequest{
		User:   gjson.GetBytes(body, "user").Str,
		Token:  gjson.GetBytes(body, "token").Str,
		Tenant: cmp.Or(gjson.GetBytes(body, "tenant").Str, access.DefaultTenant),
	}
}

func (s *Service) handleGetCallerSpend(g *generation, c *gin.Context) error {
	body, err := httpserver.ReadBody(c, maxSpendRequestBytes)
	if err != nil {
		return err
	}

	var report any
	switch request := parseSpendRequest(body); {
	case request.Token != "":
		token, findErr := s.findTokenWithShare(request.Tenant, request.Token)
		if findErr != nil {
			return findErr
		}
		report, err = g.router.ShareSpend(c.Request.Context(), getTokenShare(token))
	case request.User != "":
		report, err = g.router.CallerSpend(c.Request.Context(), formatCallerID(request.Tenant, request.User))
	default:
		return httpserver.NewError(http.StatusBadRequest,
			`the body must set "user", as in {"user": "u-123"}, or "token" to a token with a spend limit, as in {"token": "shop"}`)
	}
	if err != nil {
		return httpserver.NewError(http.StatusServiceUnavailable, "%v", err)
	}
	c.PureJSON(http.StatusOK, report)
	return nil
}

func (s *Service) findTokenWithShare(tenant, name string) (*access.Token, error) {
	var tokens []access.Token
	if s.config.TokenFile != "" {
		var err error
		tokens, err = access.ReadTokenFile(s.config.TokenFile)
		if err != nil {
			return nil, httpserver.NewError(http.StatusServiceUnavailable, "%v", err)
		}
	}
	index := slices.IndexFunc(tokens, func(token access.Token) bool {
		return token.Tenant == tenant && token.Name == name && token.Spend != nil
	})
	if index < 0 {
		return nil, httpserver.NewError(http.StatusNotFound, "tenant %.128q has no token %.128q with a spend limit", tenant, name)
	}
	return &tokens[index], nil
}
