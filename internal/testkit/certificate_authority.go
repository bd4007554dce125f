package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// CertificateAuthority is a private CA for one test.
type CertificateAuthority struct {
	// File is the path of the CA's certificate.
	File string

	t           testing.TB
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewCertificateAuthority creates a self-signed CA.
func NewCertificateAuthority(t testing.TB) *CertificateAuthority {
	ca := &CertificateAuthority{t: t}
	ca.certificate = &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test CA"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	ca.File, _ = ca.signCertificate(ca.certificate)
	return ca
}

// IssueCertificate returns the paths of a certificate and key for host, which is a DNS name or an IP address.
func (ca *CertificateAuthority) IssueCertificate(host string) (certFile, keyFile string) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	return ca.signCertificate(template)
}

// signCertificate generates a key for template. The first key becomes the CA's signing key.
func (ca *CertificateAuthority) signCertificate(template *x509.Certificate) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	failOnError(ca.t, err)
	if ca.key == nil {
		ca.key = key
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(time.Hour)
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key)
	failOnError(ca.t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	failOnError(ca.t, err)
	return ca.writePEMFile("CERTIFICATE", certificateDER), ca.writePEMFile("PRIVATE KEY", keyDER)
}

func (ca *CertificateAuthority) writePEMFile(blockType string, der []byte) (path string) {
	path = filepath.Join(ca.t.TempDir(), "block.pem")
	failOnError(ca.t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), 0o600))
	return path
}
