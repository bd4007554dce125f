// Package auth implements adapter.Authenticator.
package auth

import (
	"net/http"
	"strings"
	"unicode"

	"github.com/evalloop/evalloop/providers/internal/api"
)

// Bearer sends the key as a bearer token.
var Bearer = Header{Name: "Authorization", Prefix: "Bearer "}

// Header sends the API key in a request header. An empty key sends no header.
type Header struct {
	// Name must be in canonical form.
	Name string
	// Prefix precedes the key in the header's value.
	Prefix string
}

// Authenticate implements adapter.Authenticator.
func (h Header) Authenticate(request *http.Request, key string) *api.Failure {
	key, failure := NormalizeKey(key)
	if failure != nil {
		return failure
	}
	if key != "" {
		request.Header[h.Name] = []string{h.Prefix + key}
	}
	return nil
}

// NormalizeKey trims white space from key, and fails if a control character remains.
func NormalizeKey(key string) (string, *api.Failure) {
	key = strings.TrimSpace(key) // A key that was read from a file ends in a newline.
	if strings.ContainsFunc(key, unicode.IsControl) {
		return "", &api.Failure{
			Kind: api.KindAuth, AccountWide: true,
			Message: "the API key contains a line break or control character",
		}
	}
	return key, nil
}
