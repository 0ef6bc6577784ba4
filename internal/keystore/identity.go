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
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
)

// minRSABits is the least that crypto/rsa signs with.
const minRSABits = 1024

var errDamagedKey = errors.New("the key is damaged")

// parseKey takes PKCS#8, PKCS#1 and SEC 1, whatever label the key came under.
// It returns nil for a key that is whole, but of a kind that crypto/x509 lacks.
func parseKey(der []byte) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	if unmarshal(der, new([]asn1.RawValue)) != nil {
		return nil, errDamagedKey
	}
	return nil, nil
}

func servesTLS(key crypto.PrivateKey) bool {
	switch key := key.(type) {
	case *rsa.PrivateKey:
		return key.N.BitLen() >= minRSABits
	case *ecdsa.PrivateKey:
		return key.Curve != elliptic.P224()
	case ed25519.PrivateKey:
		return true
	}
	return false
}

// addIdentity adds a key with its chain, or says why it is left out.
func (s *Store) addIdentity(name string, key crypto.PrivateKey, certificates []*x509.Certificate) {
	if !servesTLS(key) {
		s.leaveOut(name, fmt.Sprintf("TLS here needs RSA of %d bits or more (not RSASSA-PSS), EC on P-256, P-384 or P-521, or Ed25519", minRSABits))
		return
	}
	chain := chainOf(key, certificates)
	if len(chain) == 0 {
		s.leaveOut(name, "no certificate matches it")
		return
	}
	identity := tls.Certificate{PrivateKey: key, Leaf: chain[0]}
	for _, link := range chain {
		identity.Certificate = append(identity.Certificate, link.Raw)
	}
	s.Identities = append(s.Identities, identity)
}

// chainOf picks a key's certificate and its issuers out of certificates in any
// order. Of several certificates for the key it takes the first.
func chainOf(key crypto.PrivateKey, certificates []*x509.Certificate) (chain []*x509.Certificate) {
	const longest = 32
	signer, canSign := key.(crypto.Signer)
	next := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && canSign && public.Equal(signer.Public())
	})
	for next >= 0 && len(chain) < longest {
		link := certificates[next]
		if chain = append(chain, link); issuedBy(link, link) {
			break
		}
		next = slices.IndexFunc(certificates, func(c *x509.Certificate) bool { return issuedBy(link, c) && !slices.ContainsFunc(chain, c.Equal) })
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
