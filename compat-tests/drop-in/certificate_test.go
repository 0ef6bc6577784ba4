package dropin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"
)

// identity is a self-signed certificate and its key, in the forms that people mount.
// The stores have the format that keytool writes by default.
type identity struct{ keyStore, trustStore, certificatePEM, keyPEM string }

func selfSigned(t *testing.T, host, password string) identity {
	text := func(data []byte, err error) string {
		require.NoError(t, err)
		return string(data)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = host
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return identity{
		keyStore:       text(pkcs12.Modern.Encode(key, certificate, nil, password)),
		trustStore:     text(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{certificate}, password)),
		certificatePEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		keyPEM:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte(text(x509.MarshalPKCS8PrivateKey(key)))})),
	}
}
