package httpserver

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
)

const (
	// sessionCookieName holds an encrypted ticket and not the token, because browsers send a cookie to every port of a host.
	sessionCookieName = "evalloop_session"
	sessionLifetime   = 12 * time.Hour
	// sessionSecretKey is the gin.Context key of the secret that was decrypted from the ticket.
	sessionSecretKey = "secret"
)

// session describes the caller's token. Fields are in the response's key order.
type session struct {
	Name          string      `json:"name"`
	Role          access.Role `json:"role"`
	Sources       []string    `json:"sources"`
	Tenant        string      `json:"tenant"`
	TokensEnabled bool        `json:"tokens" jsonschema_description:"False if the service has no token file."`
}

func (r *Routes) registerSessionRoutes() {
	sessionResponses := []openapi.Response{{Status: http.StatusOK, Description: "The caller's token.", Body: openapi.NewJSONBody[session]()}}
	r.Register(Route{
		Method: http.MethodGet, Path: "/session", Rule: access.Authenticated, Handler: handleGetSession,
		Operation: openapi.Operation{Summary: "Describe the caller's token", Responses: sessionResponses},
	})
	r.Register(Route{
		Method: http.MethodPost, Path: "/session", Rule: access.Authenticated, Handler: handleCreateSession,
		Operation: openapi.Operation{Summary: "Exchange the bearer token for a read-only session cookie", Responses: sessionResponses},
	})
	// The route is public so that the cookie of a revoked token can be cleared too.
	r.Register(Route{
		Method: http.MethodDelete, Path: "/session", Rule: access.Public, Handler: handleDeleteSession,
		Operation: openapi.Operation{
			Summary:   "Clear the session cookie",
			Responses: []openapi.Response{{Status: http.StatusNoContent, Description: "The cookie is cleared."}},
		},
	})
}

func handleGetSession(c *gin.Context) error {
	token := GetToken(c)
	c.Header("Cache-Control", "no-store")
	c.PureJSON(http.StatusOK, session{
		Name:          token.Name,
		Role:          token.Role,
		Sources:       append([]string{}, token.Sources...),
		Tenant:        token.Tenant,
		TokensEnabled: token != access.Anonymous,
	})
	return nil
}

func handleCreateSession(c *gin.Context) error {
	secret := getBearerSecret(c.Request)
	if secret != "" && GetToken(c) != access.Anonymous {
		ticket := access.EncryptSessionTicket(secret, time.Now().Add(sessionLifetime))
		setSessionCookie(c, ticket, int(sessionLifetime.Seconds()))
	}
	return handleGetSession(c)
}

func handleDeleteSession(c *gin.Context) error {
	if err := checkSameOrigin(c.Request); err != nil {
		return err
	}
	setSessionCookie(c, "", -1)
	c.Status(http.StatusNoContent)
	return nil
}

func setSessionCookie(c *gin.Context, ticket string, maxAgeSeconds int) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name:     sessionCookieName,
		Value:    ticket,
		Path:     "/",
		MaxAge:   maxAgeSeconds,
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
		// Origin reveals TLS that a reverse proxy terminated.
		Secure: c.Request.TLS != nil || strings.HasPrefix(c.GetHeader("Origin"), "https://"),
	})
}

func getSessionTicket(request *http.Request) string {
	cookie, err := request.Cookie(sessionCookieName)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// GetSecret returns the secret of the request's token, for calling another service on the caller's behalf.
func GetSecret(c *gin.Context) string {
	return cmp.Or(getBearerSecret(c.Request), c.GetString(sessionSecretKey))
}

// authorizeSessionRequest returns an error unless request is a same-origin GET or HEAD, which is all that the console
// needs. SameSite is not enough, because another port or subdomain counts as the same site.
func authorizeSessionRequest(request *http.Request) error {
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		return NewError(http.StatusForbidden, `a session cookie allows only GET and HEAD requests; send the token as "Authorization: Bearer TOKEN"`)
	}
	return checkSameOrigin(request)
}
