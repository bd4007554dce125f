package access

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newAdminToken(name string) Token {
	return Token{Name: name, Tenant: DefaultTenant, Role: Admin}
}

func TestCreateToken_ConcurrentUpdatesAreAtomicAndNoneIsLost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens.json")
	firstSecret := must(CreateToken(t.Context(), path, newAdminToken("first")))
	keyring := must(OpenKeyring(path, nil))
	firstToken := keyring.FindToken(firstSecret)
	secrets := make([]string, 16)
	var writers sync.WaitGroup
	for i := range secrets {
		writers.Go(func() {
			secrets[i] = must(CreateToken(t.Context(), path, newAdminToken(fmt.Sprint(i))))
			must(ReadTokenFile(path))
		})
	}
	writers.Wait()
	must(0, keyring.Reload())

	content := string(must(os.ReadFile(path)))
	for i, secret := range secrets {
		token := keyring.FindToken(secret)
		if token == nil || token.Name != fmt.Sprint(i) {
			t.Fatalf("token %d = %+v", i, token)
		}
		if strings.Contains(content, secret) || keyring.FindToken(token.SHA256) != nil {
			t.Errorf("the token file contains a usable secret for token %d", i)
		}
	}
	if !keyring.IsCurrent(firstToken) {
		t.Error("Reload invalidated an unchanged token")
	}
	if mode := must(os.Stat(path)).Mode(); mode.Perm() != 0o600 {
		t.Errorf("file mode = %s, expected 0600", mode)
	}
}

func TestRevokeToken_SymbolicLinkUpdatesTarget(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens.json")
	secret := must(CreateToken(t.Context(), path, newAdminToken("only")))
	keyring := must(OpenKeyring(path, nil))
	token := keyring.FindToken(secret)
	must(0, os.Symlink(path, path+".link"))
	must(0, RevokeToken(t.Context(), path+".link", DefaultTenant, "only"))
	must(0, keyring.Reload())
	if keyring.IsCurrent(token) || keyring.FindToken(secret) != nil {
		t.Error("the revoked token is still valid")
	}
}

func TestSessionTicket_ValidUntilExpiryOrRevocation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens.json")
	secret := must(CreateToken(t.Context(), path, newAdminToken("one")))
	otherSecret := must(CreateToken(t.Context(), path, newAdminToken("other")))
	keyring := must(OpenKeyring(path, nil))
	expiresAt := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	beforeExpiry := expiresAt.Add(-time.Second)
	ticket := EncryptSessionTicket(secret, expiresAt)
	otherTicket := EncryptSessionTicket(otherSecret, expiresAt)
	if keyring.DecryptSessionTicket(ticket, beforeExpiry) != secret || keyring.DecryptSessionTicket(otherTicket, beforeExpiry) != otherSecret {
		t.Fatal("a valid ticket was rejected")
	}

	unknownTicket := EncryptSessionTicket("unknown", expiresAt)
	for _, forged := range []string{"", secret, ticket[:11], ticket[:len(ticket)-4], ticket[:12] + otherTicket[12:], unknownTicket} {
		if keyring.DecryptSessionTicket(forged, beforeExpiry) != "" {
			t.Errorf("forged ticket %q was accepted", forged)
		}
	}
	if keyring.DecryptSessionTicket(ticket, expiresAt) != "" {
		t.Error("an expired ticket was accepted")
	}
	must(0, RevokeToken(t.Context(), path, DefaultTenant, "one"))
	must(0, keyring.Reload())
	if keyring.DecryptSessionTicket(ticket, beforeExpiry) != "" {
		t.Error("the ticket of a revoked token was accepted")
	}
}

func TestTokenFile_InvalidContentIsRejectedAndNotOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens.json")
	if _, err := OpenKeyring(path, nil); !strings.Contains(fmt.Sprint(err), "token create") {
		t.Errorf("missing file: error = %v, expected a hint to run token create", err)
	}
	secret := must(CreateToken(t.Context(), path, Token{Name: "shop", Tenant: DefaultTenant, Role: Application, Profiles: []string{"fast"}}))
	valid := string(must(os.ReadFile(path)))
	keyring := must(OpenKeyring(path, nil))
	for content, expected := range map[string]string{
		"":                   "empty",
		"{}":                 `"evalloop-tokens/1"`,
		valid[:len(valid)/2]: "JSON",
		valid + valid:        "JSON",
		strings.Replace(valid, "tokens/1", "tokens/2", 1):        `"evalloop-tokens/2"`,
		strings.Replace(valid, "profiles", "profile", 1):         `"profile"`,
		strings.Replace(valid, "application", "root", 1):         "tokens[0].role",
		strings.Replace(valid, `"sha256": "`, `"sha256": "0`, 1): "tokens[0].sha256",
	} {
		must(0, os.WriteFile(path, []byte(content), 0o600))
		_, openErr := OpenKeyring(path, nil)
		_, createErr := CreateToken(t.Context(), path, newAdminToken("new"))
		for _, err := range []error{openErr, createErr, keyring.Reload()} {
			if !strings.Contains(strings.ReplaceAll(fmt.Sprint(err), path, ""), expected) {
				t.Errorf("content %q: error = %v, expected it to contain %s", content, err, expected)
			}
		}
		if keyring.FindToken(secret) == nil || string(must(os.ReadFile(path))) != content {
			t.Errorf("content %q: the loaded tokens or the file changed", content)
		}
	}
	must(0, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(valid, "\n", "\r\n")), 0o600))
	must(OpenKeyring(path, nil))
}

func TestNewHTTPClient_VerifiesCAAndHostName(t *testing.T) {
	trustedCA := testkit.NewCertificateAuthority(t)
	untrustedCA := testkit.NewCertificateAuthority(t)
	certFile, keyFile := trustedCA.IssueCertificate("client.example")
	certificates := must(TLSFiles{Cert: certFile, Key: keyFile, CA: trustedCA.File}.Load())
	for _, test := range []struct {
		ca                                       *testkit.CertificateAuthority
		certificateHost, dialHost, expectedError string
	}{
		{trustedCA, "127.0.0.1", "127.0.0.1", "<nil>"},
		{trustedCA, "localhost", "localhost", "<nil>"},
		{trustedCA, "client.example", "127.0.0.1", "cannot validate certificate for 127.0.0.1"},
		{trustedCA, "other.example", "localhost", "not localhost"},
		{untrustedCA, "127.0.0.1", "127.0.0.1", "unknown authority"},
	} {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		keyPair := must(tls.LoadX509KeyPair(test.ca.IssueCertificate(test.certificateHost)))
		server.TLS = &tls.Config{Certificates: []tls.Certificate{keyPair}}
		server.StartTLS()
		url := strings.Replace(server.URL, "127.0.0.1", test.dialHost, 1)
		response, err := certificates.NewHTTPClient(url).Get(url)
		if err == nil {
			response.Body.Close()
		}
		server.Close()
		if !strings.Contains(fmt.Sprint(err), test.expectedError) {
			t.Errorf("certificate for %s at %s: error = %v, expected %s", test.certificateHost, test.dialHost, err, test.expectedError)
		}
	}
}
