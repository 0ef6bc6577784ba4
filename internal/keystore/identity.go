package keystore

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"

	"github.com/klamm/klamm/internal/keystore/internal/pbe"
)

// minRSABits is the least that crypto/rsa signs with.
const minRSABits = 1024

var errKeyKind = fmt.Errorf("TLS here needs RSA of %d bits or more (not RSASSA-PSS), EC on P-256, P-384 or P-521, or Ed25519", minRSABits)

// privateKeyInfo is the outline of a PKCS#8 key of any kind.
type privateKeyInfo struct {
	Version   int
	Algorithm pkix.AlgorithmIdentifier
	Key       []byte
}

// decryptKey opens a PKCS#8 EncryptedPrivateKeyInfo with the first password that fits.
func decryptKey(der []byte, passwords ...pbe.Password) ([]byte, error) {
	var encrypted struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	if unmarshal(der, &encrypted) != nil {
		return nil, errors.New("the encrypted key is damaged")
	}
	for _, password := range slices.Compact(passwords) {
		plain, err := pbe.Decrypt(encrypted.Algorithm, encrypted.Data, password)
		if err != nil && !errors.Is(err, pbe.ErrPassword) {
			return nil, err
		}
		if err == nil && unmarshal(plain, new(privateKeyInfo)) == nil {
			return plain, nil
		}
	}
	return nil, fmt.Errorf("ssl.key.password does not open it: %w", pbe.ErrPassword)
}

// parseKey takes PKCS#8, PKCS#1 and SEC 1, whatever label the key came under.
// It returns errKeyKind for a key that is whole but of no use.
func parseKey(der []byte) (crypto.Signer, error) {
	var key any
	var err error
	if key, err = x509.ParsePKCS8PrivateKey(der); err != nil {
		if key, err = x509.ParsePKCS1PrivateKey(der); err != nil {
			key, err = x509.ParseECPrivateKey(der)
		}
	}
	if err != nil {
		if unmarshal(der, new([]asn1.RawValue)) != nil {
			return nil, errors.New("the key is damaged")
		}
		return nil, errKeyKind
	}
	switch key := key.(type) {
	case *rsa.PrivateKey:
		if key.N.BitLen() >= minRSABits {
			return key, nil
		}
	case *ecdsa.PrivateKey:
		if key.Curve != elliptic.P224() {
			return key, nil
		}
	case ed25519.PrivateKey:
		return key, nil
	}
	return nil, errKeyKind
}

// addIdentity picks a key's certificate and its issuers out of certificates in
// any order. Of several certificates for the key it takes the first.
func (s *Store) addIdentity(name string, keyDER []byte, certificates []*x509.Certificate) error {
	key, err := parseKey(keyDER)
	if errors.Is(err, errKeyKind) {
		s.leaveOut(name, err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	leaf := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(key.Public())
	})
	if leaf < 0 {
		return s.lacksCertificateFor(name)
	}
	identity := tls.Certificate{PrivateKey: key, Leaf: certificates[leaf]}
	for _, link := range chainOf(identity.Leaf, certificates) {
		identity.Certificate = append(identity.Certificate, link.Raw)
	}
	s.Identities = append(s.Identities, identity)
	return nil
}

func (s *Store) lacksCertificateFor(name string) error {
	if len(s.Warnings) > 0 {
		return fmt.Errorf("no certificate matches %s; %s", name, s.Warnings[0])
	}
	return fmt.Errorf("no certificate matches %s", name)
}

// chainOf returns a certificate and its issuers, as far as they are among the others.
func chainOf(leaf *x509.Certificate, others []*x509.Certificate) []*x509.Certificate {
	const longest = 32
	chain := []*x509.Certificate{leaf}
	for link := leaf; !issuedBy(link, link) && len(chain) < longest; chain = append(chain, link) {
		next := slices.IndexFunc(others, func(c *x509.Certificate) bool { return issuedBy(link, c) && !slices.ContainsFunc(chain, c.Equal) })
		if next < 0 {
			break
		}
		link = others[next]
	}
	return chain
}

// issuedBy goes by the key as well as the name, since a renewed authority keeps its name.
func issuedBy(certificate, issuer *x509.Certificate) bool {
	if !bytes.Equal(certificate.RawIssuer, issuer.RawSubject) {
		return false
	}
	err := issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature)
	return err == nil || errors.Is(err, x509.ErrUnsupportedAlgorithm) || errors.As(err, new(x509.InsecureAlgorithmError))
}

// leaveOutUnchained names the certificates of a key store that no key shows.
func (s *Store) leaveOutUnchained(certificates []*x509.Certificate) {
	shown := make(map[string]bool)
	for _, identity := range s.Identities {
		for _, der := range identity.Certificate {
			shown[string(der)] = true
		}
	}
	for _, certificate := range certificates {
		if len(shown) > 0 && !shown[string(certificate.Raw)] {
			s.leaveOut(describe(certificate), "it is in no key's chain")
		}
	}
}
