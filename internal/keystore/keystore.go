// Package keystore reads keys and certificates in the forms that Kafka's ssl.*
// settings name: JKS, PKCS#12 and PEM, and checks servers against them.
// Brokers and the command line share it.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

// Settings returns the value of one of Kafka's ssl.* keys, or "".
type Settings func(key string) string

// store is what a key store or a trust store holds, in any format.
type store struct {
	identities []tls.Certificate
	trusted    []*x509.Certificate
}

// secrets open a store. Without wantKeys its private keys stay unread.
type secrets struct {
	store, key string
	wantKeys   bool
}

// Identities returns the keys of ssl.keystore.* with their certificates, or
// nothing if the settings name no key.
func Identities(get Settings) ([]tls.Certificate, error) {
	open := secrets{store: get("ssl.keystore.password"), key: get("ssl.key.password"), wantKeys: true}
	inline := get("ssl.keystore.key") + "\n" + get("ssl.keystore.certificate.chain")
	found, origin, err := readStore(get, "ssl.keystore.location", "ssl.keystore.key", inline, open)
	if found == nil && err == nil {
		return nil, nil
	}
	if err == nil && len(found.identities) == 0 {
		err = errors.New("it holds no private key")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return found.identities, nil
}

// Trusted returns the certificates of ssl.truststore.*, or nothing if the
// system's authorities are to be trusted.
func Trusted(get Settings) ([]*x509.Certificate, error) {
	open := secrets{store: get("ssl.truststore.password")}
	found, origin, err := readStore(get, "ssl.truststore.location", "ssl.truststore.certificates", get("ssl.truststore.certificates"), open)
	if found == nil && err == nil {
		return nil, nil
	}
	if err == nil && len(found.trusted) == 0 {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return found.trusted, nil
}

// readStore tells the format by the content. Java's tools write PKCS#12 into
// files named .jks, and Java reads them under either type.
func readStore(get Settings, locationKey, inlineKey, inline string, open secrets) (found *store, origin string, err error) {
	path, hasInline := get(locationKey), len(bytes.TrimSpace([]byte(inline))) > 0
	switch {
	case path != "" && hasInline:
		return nil, locationKey, fmt.Errorf("%s is set too; keep one", inlineKey)
	case hasInline:
		found, err = parsePEM([]byte(inline), open)
		return found, inlineKey, err
	case path == "":
		return nil, "", nil
	}
	data, err := os.ReadFile(path)
	switch {
	case err != nil:
		return nil, locationKey, err
	case bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		found, err = parseJKS(data, open)
	case bytes.Contains(data, []byte("-----BEGIN ")):
		found, err = parsePEM(data, open)
	default:
		found, err = parsePKCS12(data, open)
	}
	return found, locationKey + " " + path, err
}

func parsePKCS12(data []byte, open secrets) (*store, error) {
	if trusted, err := pkcs12.DecodeTrustStore(data, open.store); err == nil {
		return &store{trusted: trusted}, nil
	}
	key, first, others, err := pkcs12.DecodeChain(data, open.store)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errors.New("the password is wrong")
	}
	if err != nil {
		return nil, fmt.Errorf("it is not PEM, JKS, or PKCS#12 with one key or only trusted certificates: %w", err)
	}
	identity, apart, err := identityOf(key, append([]*x509.Certificate{first}, others...))
	if err != nil {
		return nil, err
	}
	// Java trusts a key's own certificate and those stored apart, not the key's
	// issuers. If something was stored apart and nothing is left, it was the
	// authority, which has been taken for the end of the key's chain.
	if !open.wantKeys && len(apart) == 0 && hasTrustedEntry(data, open.store) {
		authority, err := x509.ParseCertificate(identity.Certificate[len(identity.Certificate)-1])
		if err != nil {
			return nil, err
		}
		apart = append(apart, authority)
	}
	return &store{identities: []tls.Certificate{identity}, trusted: append(apart, identity.Leaf)}, nil
}

// hasTrustedEntry reports whether keytool has marked a certificate as trusted.
// In a file with a key, the library shows that mark only by refusing it.
func hasTrustedEntry(data []byte, password string) bool {
	const trustedKeyUsage = "2.16.840.1.113894.746875.1.1"
	_, err := pkcs12.ToPEM(data, password) //nolint:staticcheck // its faulty PEM is not used
	return err != nil && strings.HasSuffix(err.Error(), trustedKeyUsage)
}

// identityOf picks a key's certificate and its issuers out of certificates in
// any order, and returns the rest apart.
func identityOf(key any, certificates []*x509.Certificate) (identity tls.Certificate, apart []*x509.Certificate, err error) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return identity, nil, errors.New("the private key cannot sign")
	}
	apart = slices.Clone(certificates)
	next := slices.IndexFunc(apart, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if next < 0 {
		return identity, nil, errors.New("no certificate matches the private key")
	}
	identity = tls.Certificate{PrivateKey: key, Leaf: apart[next]}
	for next >= 0 {
		link := apart[next]
		identity.Certificate = append(identity.Certificate, link.Raw)
		apart = slices.Delete(apart, next, next+1)
		if bytes.Equal(link.RawIssuer, link.RawSubject) {
			break
		}
		next = slices.IndexFunc(apart, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, link.RawIssuer) })
	}
	return identity, apart, nil
}
