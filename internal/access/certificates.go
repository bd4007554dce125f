package access

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
)

// TLSFiles names PEM files. All are optional.
type TLSFiles struct {
	// Cert and Key enable TLS on every listener of the process.
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// CA is trusted in addition to the system's roots, for the other services and NATS.
	CA string `yaml:"ca"`
}

// Certificates holds a process's server certificate and trusted roots. A nil value has no certificate and trusts the system's roots.
type Certificates struct{ current atomic.Pointer[tlsMaterial] }

type tlsMaterial struct {
	// certificate is nil without TLSFiles.Cert, and roots is nil without TLSFiles.CA.
	certificate *tls.Certificate
	roots       *x509.CertPool
}

// Load reads the files. It returns nil if no path is set.
func (f TLSFiles) Load() (*Certificates, error) {
	if f == (TLSFiles{}) {
		return nil, nil
	}
	if (f.Cert == "") != (f.Key == "") {
		return nil, errors.New("cert and key must be set together")
	}
	var loaded tlsMaterial
	if f.Cert != "" {
		pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot load the certificate %s: %w", f.Cert, err)
		}
		loaded.certificate = &pair
	}
	if f.CA != "" {
		text, err := os.ReadFile(f.CA)
		if err == nil {
			loaded.roots, err = x509.SystemCertPool()
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA file: %w", err)
		}
		if !loaded.roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("the CA file %s contains no PEM certificate", f.CA)
		}
	}
	certificates := new(Certificates)
	certificates.current.Store(&loaded)
	return certificates, nil
}

// HasServerCertificate reports whether listeners use TLS.
func (c *Certificates) HasServerCertificate() bool {
	return c != nil && c.current.Load().certificate != nil
}

// CanReplaceWith reports whether next keeps TLS enabled or disabled. Listeners and clients cannot switch after they start.
func (c *Certificates) CanReplaceWith(next *Certificates) bool {
	return (c == nil) == (next == nil) && c.HasServerCertificate() == next.HasServerCertificate()
}

// ReplaceWith makes later handshakes use next. It does nothing unless CanReplaceWith(next) is true.
func (c *Certificates) ReplaceWith(next *Certificates) {
	if c != nil && c.CanReplaceWith(next) {
		c.current.Store(next.current.Load())
	}
}

// NewServerConfig returns the TLS config for listeners, or nil if there is no server certificate.
func (c *Certificates) NewServerConfig() *tls.Config {
	if !c.HasServerCertificate() {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return c.current.Load().certificate, nil
	}}
}

// NewClientConfig returns a config that verifies the servers at hosts, or nil if c is nil.
//
// It uses custom verification in order to follow ReplaceWith, and to accept the process's own
// certificate under any name: services on one machine connect to each other at
// 127.0.0.1, which a public certificate never covers.
func (c *Certificates) NewClientConfig(hosts ...string) *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(peer tls.ConnectionState) error {
		// ServerName is empty if an IP address was dialled.
		if peer.ServerName != "" {
			return c.current.Load().verifyChain(peer.PeerCertificates, peer.ServerName)
		}
		return c.current.Load().verifyChain(peer.PeerCertificates, hosts...)
	}}
}

func (m *tlsMaterial) verifyChain(chain []*x509.Certificate, hosts ...string) error {
	if m.certificate != nil && chain[0].Equal(m.certificate.Leaf) {
		return nil
	}
	options := x509.VerifyOptions{Roots: m.roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return err
	}
	err := errors.New("cannot verify the certificate: no host name was given")
	for _, host := range hosts {
		if err = chain[0].VerifyHostname(host); err == nil {
			break
		}
	}
	return err
}

// NewClientConfigForURL returns the result of NewClientConfig for the host of baseURL. It returns nil for an invalid URL,
// which the first request reports.
func (c *Certificates) NewClientConfigForURL(baseURL string) *tls.Config {
	address, err := url.Parse(baseURL)
	if err != nil {
		return nil
	}
	return c.NewClientConfig(address.Hostname())
}

// NewHTTPClient returns a client for the service at baseURL.
func (c *Certificates) NewHTTPClient(baseURL string) *http.Client {
	if c == nil {
		return http.DefaultClient
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = c.NewClientConfigForURL(baseURL)
	return &http.Client{Transport: transport}
}
