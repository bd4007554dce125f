package httpserver

import (
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
)

// authorizeRequest applies the connection limit and rule, and stores the caller's token in conn.
func (r *Routes) authorizeRequest(c *gin.Context, conn *connection, rule *access.Rule) error {
	if conn.overLimit {
		c.Header("Connection", "close")
		// Probes are still answered, so that a busy service is not restarted as a dead one.
		if !rule.Public {
			conn.recordDisconnect(reasonTooManyConnections)
			c.Header("Retry-After", "1")
			limit := conn.listener.limits.Connections
			return NewError(http.StatusServiceUnavailable, "the %s has reached limits.connections (%d); retry later", r.options.Name, limit)
		}
	}
	if r.options.Settings.TokenFile == "" {
		conn.token.Store(access.Anonymous)
		return nil
	}
	if rule.Public {
		return nil
	}

	token, err := r.authenticateRequest(c)
	if err != nil {
		return err
	}
	if err := rule.Authorize(token); err != nil {
		return WrapForbidden(err)
	}
	conn.token.Store(token)

	// A header that names another tenant is rejected on every route, even if the handler ignores tenants.
	_, err = GetTenant(c)
	return err
}

func (r *Routes) authenticateRequest(c *gin.Context) (*access.Token, error) {
	secret := getBearerSecret(c.Request)
	if secret == "" && r.options.Sessions {
		if ticket := getSessionTicket(c.Request); ticket != "" {
			if err := authorizeSessionRequest(c.Request); err != nil {
				return nil, err
			}
			secret = r.keyring.DecryptSessionTicket(ticket, time.Now())
			c.Set(sessionSecretKey, secret)
		}
	}
	if token := r.keyring.FindToken(secret); token != nil && secret != "" {
		return token, nil
	}

	c.Header("WWW-Authenticate", `Bearer realm="evalloop"`)
	if secret == "" {
		return nil, NewError(http.StatusUnauthorized,
			`the %s requires a token; send it as "Authorization: Bearer TOKEN"`, r.options.Name)
	}
	return nil, NewError(http.StatusUnauthorized, "invalid token: the %s has no such token, or it was revoked", r.options.Name)
}

func getBearerSecret(request *http.Request) string {
	scheme, secret, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// reloadTokens rereads the token file. It logs only the first failure and the recovery.
func (r *Routes) reloadTokens() {
	if r.keyring == nil {
		return
	}
	err := r.keyring.Reload()
	wasStale := r.tokensStale.Swap(err != nil)
	switch {
	case err != nil && !wasStale:
		r.options.Log.Error("cannot reload the token file; keeping the previous tokens", "service", r.options.Name, "error", err)
	case err == nil && wasStale:
		r.options.Log.Info("reloaded the token file after an earlier failure", "service", r.options.Name)
	}
}
