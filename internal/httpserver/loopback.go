package httpserver

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// ValidateListenAddress rejects an address that other machines can reach, unless hasAuthentication is set.
func ValidateListenAddress(address string, hasAuthentication bool) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("%q is not a host:port address such as 127.0.0.1:8080", address)
	}
	if !hasAuthentication && !IsLoopback(address) {
		return fmt.Errorf("%q is not a loopback address; use 127.0.0.1, or set the config key tokens to enable authentication", address)
	}
	return nil
}

// IsLoopback reports whether only this machine can reach an address. Its port is optional.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	if host == "127.0.0.1" || strings.EqualFold(host, "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}

// ResolveDialAddress returns the address at which local clients reach a listener on address.
func ResolveDialAddress(address string) string {
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

// checkLocalRequest returns a 403 error if request has a non-loopback Host header or is cross-site. This keeps web pages
// from using the service through a visitor's browser, by DNS rebinding (which the Host header reveals) or by a cross-site
// request.
func checkLocalRequest(request *http.Request) error {
	if !IsLoopback(request.Host) {
		return NewError(http.StatusForbidden, "the Host header must be localhost or a loopback address")
	}
	return checkSameOrigin(request)
}

// checkSameOrigin returns a 403 error if request is cross-site. It trusts Sec-Fetch-Site first, since a proxy may have
// rewritten Host.
func checkSameOrigin(request *http.Request) error {
	site := request.Header.Get("Sec-Fetch-Site")
	origin := request.Header.Get("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	if site == "same-origin" || ((site == "" || site == "none") && (origin == "" || originHost == request.Host)) {
		return nil
	}
	return NewError(http.StatusForbidden, "cross-site requests are not allowed (detected from Sec-Fetch-Site or Origin)")
}
