package keystore

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEveryFormatGivesTheSameKeyAndTrust(t *testing.T) {
	const password = "changeit"
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
	plainKey := must(x509.MarshalPKCS8PrivateKey(key))
	withCertificate := func(label string, der []byte) []byte {
		return append(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	store, jksFile := jks.New(), new(bytes.Buffer)
	entry := jks.PrivateKeyEntry{PrivateKey: plainKey, CertificateChain: []jks.Certificate{{Type: "X509", Content: certificate.Raw}}}
	require.NoError(t, store.SetPrivateKeyEntry("broker", entry, []byte(password)))
	require.NoError(t, store.Store(jksFile, []byte(password)))

	for name, c := range map[string]struct {
		content   []byte
		protected bool
	}{
		"JKS":             {jksFile.Bytes(), true},
		"PKCS#12":         {must(pkcs12.Modern.Encode(key, certificate, nil, password)), true},
		"PEM":             {withCertificate("PRIVATE KEY", plainKey), false},
		"PEM on one line": {bytes.ReplaceAll(withCertificate("PRIVATE KEY", plainKey), []byte("\n"), []byte(" ")), false},
		"encrypted PEM":   {withCertificate("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(key, []byte(password), nil))), true},
	} {
		path := filepath.Join(t.TempDir(), "store")
		require.NoError(t, os.WriteFile(path, c.content, 0o600))
		settings := func(password string) Settings {
			return func(key string) string {
				return map[string]string{".location": path, ".password": password}[filepath.Ext(key)]
			}
		}
		identities, err := Identities(settings(password))
		require.NoError(t, err, name)
		require.True(t, key.Equal(identities[0].PrivateKey), name)
		require.Equal(t, []*x509.Certificate{certificate}, must(Trusted(settings(password))), name)
		if c.protected {
			_, err = Identities(settings("not the password"))
			require.ErrorContains(t, err, path, name)
		}
	}
}

func FuzzPEM(f *testing.F) {
	f.Add([]byte("-----BEGIN PRIVATE KEY----- AAAA -----END PRIVATE KEY----------BEGIN CERTIFICATE"))
	f.Fuzz(func(t *testing.T, content []byte) {
		found, err := parsePEM(content, secrets{key: "password", wantKeys: true})
		if err == nil {
			require.LessOrEqual(t, len(found.trusted), bytes.Count(content, []byte("-----BEGIN CERTIFICATE")))
		}
	})
}

func FuzzJKS(f *testing.F) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate := jks.Certificate{Type: "X.509", Content: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}
	store, file := jks.New(), new(bytes.Buffer)
	entry := jks.PrivateKeyEntry{PrivateKey: must(x509.MarshalPKCS8PrivateKey(key)), CertificateChain: []jks.Certificate{certificate}}
	require.NoError(f, store.SetPrivateKeyEntry("broker", entry, []byte("password")))
	require.NoError(f, store.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: certificate}))
	require.NoError(f, store.Store(file, []byte("password")))
	f.Add(file.Bytes())

	const keyEntry = "\xfe\xed\xfe\xed\x00\x00\x00\x01\x00\x00\x00\x01" + "\x00\x00\x00\x01\x00\x01k12345678"
	const keyWithoutSalt = "\x00\x00\x00\x12\x30\x10\x30\x0c\x06\x0a\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01\x04\x00"
	f.Add([]byte(keyEntry + "\x00\x00\x00\x00\xff\xff\xff\xff")) // a chain of four billion
	f.Add(append(kbin.AppendBytes([]byte(keyEntry+keyWithoutSalt+"\x00\x00\x00\x01"), certificate.Content), make([]byte, 20)...))

	f.Fuzz(func(t *testing.T, content []byte) {
		// With no password for the store its digest goes unchecked, so changed bytes get as far as the keys.
		found, err := parseJKS(content, secrets{key: "password", wantKeys: true})
		if err != nil {
			return
		}
		for _, identity := range found.identities {
			require.NotNil(t, identity.PrivateKey)
			require.True(t, bytes.Contains(content, identity.Leaf.Raw))
		}
	})
}
