package console

import (
	"errors"
	"io"
	"net/http"
)

// maxDrainBytes is how much of a challenge's body is read so that its connection can be reused.
const maxDrainBytes = 4 << 10

// challengeAuthTransport sends the Authorization header only in response to an Evalloop authentication challenge.
// If no router is running, another program may be listening on its default port, and must not receive users' tokens.
type challengeAuthTransport struct{ next http.RoundTripper }

func (t challengeAuthTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	anonymous := request.Clone(request.Context())
	anonymous.Header.Del("Authorization")
	response, err := t.next.RoundTrip(anonymous)
	if err != nil || request.Header.Get("Authorization") == "" || !isAuthChallenge(response) {
		return response, err
	}

	_, _ = io.CopyN(io.Discard, response.Body, maxDrainBytes) // An error only prevents connection reuse.
	response.Body.Close()

	retry := request.Clone(request.Context())
	if request.GetBody != nil {
		if retry.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(retry)
}

func isAuthChallenge(response *http.Response) bool {
	return response.Header.Get("WWW-Authenticate") == `Bearer realm="evalloop"`
}

// errAuthChallenge means that an Evalloop service requires a token, and received none or an unknown one.
var errAuthChallenge = errors.New("the service responded with an authentication challenge")

// challengeErrorTransport converts an Evalloop authentication challenge to errAuthChallenge, which distinguishes it
// from another program's status 401.
type challengeErrorTransport struct{ next http.RoundTripper }

func (t challengeErrorTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && isAuthChallenge(response) {
		response.Body.Close()
		return nil, errAuthChallenge
	}
	return response, err
}
