package keystore

import (
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

const convertPKCS12 = "convert it to JKS with keytool -importkeystore -deststoretype JKS, or to PEM with openssl pkcs12 -nodes"

func (s *Store) readPKCS12(content []byte, source Source) error {
	var parts []asn1.RawValue // the version, the entries and perhaps a MAC
	rest, err := asn1.Unmarshal(content, &parts)
	if err != nil {
		return fmt.Errorf("it is cut short, or is not PEM, JKS or PKCS#12 in DER; if it is PKCS#12 in BER, %s", convertPKCS12)
	}
	content = content[:len(content)-len(rest)] // Java ignores what follows, such as a line break
	// Java takes any password for a file with no MAC, and the library only the empty one.
	password, hasMAC := source.password, len(parts) > 2
	if !hasMAC {
		password = ""
	}

	trusted, trustErr := pkcs12.DecodeTrustStore(content, password)
	if trustErr == nil {
		for _, certificate := range trusted {
			s.trust(source, certificate)
		}
		return nil
	}
	key, first, others, err := pkcs12.DecodeChain(content, password)
	if err != nil {
		// A file with a key has two parts, which DecodeTrustStore refuses.
		if !source.wantKeys && !errors.As(trustErr, new(pkcs12.NotImplementedError)) {
			err = trustErr
		}
		return explainPKCS12(err, password, hasMAC)
	}
	certificates := append([]*x509.Certificate{first}, others...)
	hasTrustedEntry, hasSecretKey := findOtherEntries(content, password)
	if hasSecretKey {
		s.leaveOut("a secret key", "TLS has no use for it")
	}
	if !source.wantKeys {
		s.trustKeyStore(chainOf(key, certificates), certificates, hasTrustedEntry)
		return nil
	}
	s.addIdentity("the private key", key, certificates)
	if !hasTrustedEntry {
		s.leaveOutUnchained(certificates)
	}
	return nil
}

func explainPKCS12(err error, password string, hasMAC bool) error {
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword) && password == "":
		return errors.New("its password is not set")
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return errWrongPassword
	case isNegativeSerial(err):
		return explainSerial(err)
	case !hasMAC:
		return fmt.Errorf("%w; a PKCS#12 file with no MAC is read only if nothing in it is encrypted, and it has one key or only trusted certificates; %s", err, convertPKCS12)
	}
	return fmt.Errorf("%w; a PKCS#12 file is read only if it has one key, under the store's password, or only trusted certificates, and Go can parse them all; %s", err, convertPKCS12)
}

// findOtherEntries says what keytool has stored beside a key. DecodeChain passes
// over both kinds, and ToPEM names the first thing that it does not know. So an
// Ed25519 key or a secret key hides a trusted entry, and less is then trusted.
func findOtherEntries(content []byte, password string) (trustedEntry, secretKey bool) {
	const trustedKeyUsage, secretBag = "2.16.840.1.113894.746875.1.1", "1.2.840.113549.1.12.10.1.5"
	_, err := pkcs12.ToPEM(content, password) //nolint:staticcheck // deprecated for its faulty PEM, which is not used
	if err == nil {
		return false, false
	}
	return strings.HasSuffix(err.Error(), trustedKeyUsage), strings.HasSuffix(err.Error(), secretBag)
}

// trustKeyStore trusts what Java does: the key's own certificate and the trusted
// entries, but not the key's issuers. The library does not say which certificates
// are trusted entries. In a file that has any, they are those beyond the key's
// chain, since keytool keeps no others.
func (s *Store) trustKeyStore(chain, certificates []*x509.Certificate, hasTrustedEntry bool) {
	if len(chain) > 0 {
		s.Trusted = append(s.Trusted, chain[0])
	}
	if hasTrustedEntry {
		// An authority that is also in the chain is stored twice, so this compares pointers.
		entries := slices.DeleteFunc(slices.Clone(certificates), func(c *x509.Certificate) bool { return slices.Contains(chain, c) })
		if len(entries) == 0 {
			entries = chain[len(chain)-1:] // the entry was taken for the end of the chain
		}
		s.Trusted = append(s.Trusted, entries...)
	}
	for _, certificate := range certificates {
		if !slices.ContainsFunc(s.Trusted, certificate.Equal) {
			s.leaveOut(describe(certificate), "it is not known to be marked as trusted; to trust it, put it in a trust store that has no key")
		}
	}
}
