package bus_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/bus"
	"github.com/evalloop/evalloop/internal/testkit"
)

func TestStartServer_RequiresPasswordAndTrustedTLS(t *testing.T) {
	loadCertificates := func(files access.TLSFiles) *access.Certificates {
		certificates, err := files.Load()
		if err != nil {
			t.Fatal(err)
		}
		return certificates
	}
	ca := testkit.NewCertificateAuthority(t)
	cert, key := ca.IssueCertificate("127.0.0.1")
	trustedCA := loadCertificates(access.TLSFiles{CA: ca.File})
	server, err := bus.StartServer(bus.ServerOptions{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: testkit.NewLogger(t),
		Security: bus.Security{User: "u", Password: "p", Certificates: loadCertificates(access.TLSFiles{Cert: cert, Key: key})}})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	for expected, security := range map[string]bus.Security{
		"<nil>":                   {User: "u", Password: "p", Certificates: trustedCA},
		"Authorization Violation": {User: "u", Password: "wrong", Certificates: trustedCA},
		"Violation":               {Certificates: trustedCA},
		"unknown authority":       {User: "u", Password: "p"},
	} {
		conn, err := security.Connect(server.URL, "test", testkit.NewLogger(t))
		if err != nil {
			t.Fatal(err)
		}
		testkit.WaitUntil(t, "the connection's last error is "+expected, func() bool {
			lastError := strings.ToLower(fmt.Sprint(conn.LastError()))
			return conn.IsConnected() == (expected == "<nil>") && strings.Contains(lastError, strings.ToLower(expected))
		})
		conn.Close()
	}
}

func TestStartServer_RejectsStoreDirInUse(t *testing.T) {
	options := bus.ServerOptions{StoreDir: t.TempDir(), Log: testkit.NewLogger(t)}
	for range 2 {
		first, err := bus.StartServer(options)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := bus.StartServer(options); !strings.Contains(fmt.Sprint(err), options.StoreDir+" is in use") {
			t.Errorf("second StartServer error = %v, expected the store to be in use", err)
		}
		first.Close()
	}
}
