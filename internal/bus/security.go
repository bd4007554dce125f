package bus

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/httpserver"
)

// Security holds the credentials and certificates of a client, or those that an embedded server requires. Every field is optional.
type Security struct {
	User, Password string
	// CredentialsFile is a .creds file, which only an external server can verify.
	CredentialsFile string
	Certificates    *access.Certificates
}

// ValidateListenAddress rejects a non-loopback address unless a password is set.
func (s Security) ValidateListenAddress(address string) error {
	if err := httpserver.ValidateListenAddress(address, true); err != nil {
		return err
	}
	if s.Password == "" && !httpserver.IsLoopback(address) {
		return fmt.Errorf("%q is not a loopback address; use 127.0.0.1, or set nats.user and nats.password", address)
	}
	return nil
}

// BuildURL returns the URL at which this host reaches an embedded server. The tls scheme prevents a plaintext fallback.
func BuildURL(listen string, certificates *access.Certificates) string {
	if certificates.HasServerCertificate() {
		return "tls://" + httpserver.ResolveDialAddress(listen)
	}
	return "nats://" + httpserver.ResolveDialAddress(listen)
}

func (s Security) buildClientOptions(address string) []nats.Option {
	var hosts []string
	for server := range strings.SplitSeq(address, ",") {
		if !strings.Contains(server, "://") {
			server = "nats://" + strings.TrimSpace(server)
		}
		if parsed, err := url.Parse(strings.TrimSpace(server)); err == nil {
			hosts = append(hosts, parsed.Hostname())
		}
	}
	// nats.Secure would also require TLS, which only the URL or the server should decide.
	options := []nats.Option{nats.UserInfo(s.User, s.Password), func(o *nats.Options) error {
		o.TLSConfig = s.Certificates.NewClientConfig(hosts...)
		return nil
	}}
	if s.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(s.CredentialsFile))
	}
	return options
}
