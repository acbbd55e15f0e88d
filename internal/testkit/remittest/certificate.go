package remittest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificate is a self-signed certificate for loopback.
type Certificate struct {
	CertFile, KeyFile string
	Roots             *x509.CertPool // trusts it alone
}

// WriteCertificate writes a new certificate and key into a folder, over any from before. It is also for the names.
func WriteCertificate(t testing.TB, folder string, names ...string) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		DNSNames:    append([]string{"localhost"}, names...),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(time.Hour),
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	made := Certificate{CertFile: filepath.Join(folder, "cert.pem"), KeyFile: filepath.Join(folder, "key.pem"), Roots: x509.NewCertPool()}
	made.Roots.AppendCertsFromPEM(certPEM)
	err = errors.Join(certErr, keyErr, os.WriteFile(made.CertFile, certPEM, 0o600), os.WriteFile(made.KeyFile, keyPEM, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return made
}
