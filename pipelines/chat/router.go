package chat

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/pipelines/internal/web"
)

// routerGracePeriod extends the client's deadline, so that the router's own timeout response, which reports the cost,
// arrives first.
const routerGracePeriod = 30 * time.Second

// Router is the address of a router and the credentials for it.
type Router struct {
	URL string
	// Token is sent as a bearer token if it is not empty.
	Token string
	// TLS verifies the router's certificate. If it is nil, the system's root CAs are used.
	TLS *tls.Config
}

func (r Router) newClient() *client.Router {
	return client.NewRouter(r.URL, client.WithToken(r.Token), client.WithHTTPClient(web.GetClient(r.TLS)))
}

// RefreshCandidates makes the router reload its providers' catalogs, and then returns its model-candidates/1 document.
// If the router requires tokens, Token must have the admin role.
func (r Router) RefreshCandidates(ctx context.Context) ([]byte, error) {
	routerClient := r.newClient()
	if err := routerClient.CheckModels(ctx); err != nil {
		return nil, err
	}
	return routerClient.GetCandidates(ctx)
}

// transport sends chat completion requests to one router.
type transport struct {
	client *client.Router
	host   string // for error messages; the full URL may contain a secret
}

func newTransport(router Router) transport {
	return transport{client: router.newClient(), host: web.ParseHost(router.URL)}
}

// sendRequest sends one request that may cost at most maxUSD. It returns the router's response even with an error.
func (t transport) sendRequest(ctx context.Context, settings Settings, messages []Message, maxUSD float64) (response, error) {
	body, err := encodeRequest(settings, messages, maxUSD)
	if err != nil {
		return response{}, err
	}

	requestCtx, cancel := context.WithTimeout(ctx, settings.Timeout+routerGracePeriod)
	defer cancel()
	raw, err := t.client.CreateChatCompletion(requestCtx, body)
	if err != nil && ctx.Err() != nil {
		return response{}, context.Cause(ctx)
	}
	if err != nil && !errors.Is(err, client.ErrResponseTooLarge) {
		return response{}, fmt.Errorf("%w: %w", ErrRouterUnavailable, err)
	}

	resp := response{status: raw.Status, header: raw.Header, body: gjson.ParseBytes(raw.Body)}
	if err != nil {
		return resp, err
	}
	return resp, resp.classifyError(settings.Model, t.host)
}
