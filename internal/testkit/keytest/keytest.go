// Package keytest makes certificates and stores for tests.
package keytest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Password opens every store and key that this package makes.
const Password = "store-secret"

// Party is a key and its certificate.
type Party struct {
	Key *ecdsa.PrivateKey
	*x509.Certificate
}

// Must panics on an error, which here means a mistake in the test.
func Must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Issue returns a party for 127.0.0.1, or a root authority if issuer is nil.
// Each change may alter the certificate before it is signed.
func Issue(issuer *Party, name string, changes ...func(*x509.Certificate)) *Party {
	p := &Party{Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}}
	for _, change := range changes {
		change(p.Certificate)
	}
	if issuer == nil {
		issuer = p
	}
	p.Certificate = Must(x509.ParseCertificate(Must(x509.CreateCertificate(rand.Reader, p.Certificate, issuer.Certificate, p.Key.Public(), issuer.Key))))
	return p
}

// Authority is a change that lets a party issue certificates.
func Authority(c *x509.Certificate) { c.IsCA = true }

// Leaf is a change that keeps a self-signed party from being an authority.
func Leaf(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = false, false }

// Expired is a change that ended a certificate yesterday.
func Expired(c *x509.Certificate) { c.NotAfter = time.Now().Add(-24 * time.Hour) }

// SHA1 is a change that has a certificate signed with SHA-1.
func SHA1(c *x509.Certificate) { c.SignatureAlgorithm = x509.ECDSAWithSHA1 }

// KeyDER returns the key as PKCS#8.
func (p *Party) KeyDER() []byte { return Must(x509.MarshalPKCS8PrivateKey(p.Key)) }

// KeyPEM returns the key as a PEM block.
func (p *Party) KeyPEM() string { return string(PEM("PRIVATE KEY", p.KeyDER())) }

// CertificatePEM returns the certificate as a PEM block.
func (p *Party) CertificatePEM() string { return string(PEM("CERTIFICATE", p.Raw)) }

// Client returns a configuration that shows the party's certificate to any server, and checks none.
func (p *Party) Client() *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &tls.Certificate{Certificate: [][]byte{p.Raw}, PrivateKey: p.Key}, nil
	}}
}

// PEM returns one block.
func PEM(label string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der})
}

// Format is a value of ssl.keystore.type.
type Format string

// Formats lists what [Format.KeyStore] and [Format.TrustStore] can write.
var Formats = []Format{"PEM", "PKCS12", "JKS"}

// KeyStore returns a file with a party's key, its certificate and its issuers. A PEM key is not encrypted.
func (f Format) KeyStore(p *Party, issuers ...*Party) []byte {
	switch f {
	case "PEM":
		return append(PEM("PRIVATE KEY", p.KeyDER()), f.TrustStore(append([]*Party{p}, issuers...)...)...)
	case "PKCS12":
		return Must(pkcs12.Modern.Encode(p.Key, p.Certificate, certificatesOf(issuers), Password))
	}
	store, entry := jks.New(), jks.PrivateKeyEntry{PrivateKey: p.KeyDER()}
	for _, link := range append([]*Party{p}, issuers...) {
		entry.CertificateChain = append(entry.CertificateChain, jks.Certificate{Type: "X.509", Content: link.Raw})
	}
	check(store.SetPrivateKeyEntry("key", entry, []byte(Password)))
	return encodeJKS(store)
}

// TrustStore returns a file that trusts some parties.
func (f Format) TrustStore(trusted ...*Party) (content []byte) {
	switch f {
	case "PEM":
		for _, p := range trusted {
			content = append(content, PEM("CERTIFICATE", p.Raw)...)
		}
		return content
	case "PKCS12":
		return Must(pkcs12.Modern.EncodeTrustStore(certificatesOf(trusted), Password))
	}
	store := jks.New()
	for i, p := range trusted {
		check(store.SetTrustedCertificateEntry(fmt.Sprint("trusted-", i), jks.TrustedCertificateEntry{Certificate: jks.Certificate{Type: "X.509", Content: p.Raw}}))
	}
	return encodeJKS(store)
}

func encodeJKS(store jks.KeyStore) []byte {
	var file bytes.Buffer
	check(store.Store(&file, []byte(Password)))
	return file.Bytes()
}

func certificatesOf(parties []*Party) (certificates []*x509.Certificate) {
	for _, p := range parties {
		certificates = append(certificates, p.Certificate)
	}
	return certificates
}
