package keystore

import (
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"slices"

	"github.com/klamm/klamm/internal/keystore/internal/pbe"
)

// These are types of bags, and then of their attributes.
const (
	plainKeyBag     = "1.2.840.113549.1.12.10.1.1"
	encryptedKeyBag = "1.2.840.113549.1.12.10.1.2"
	certificateBag  = "1.2.840.113549.1.12.10.1.3"

	friendlyName    = "1.2.840.113549.1.9.20"
	localKeyID      = "1.2.840.113549.1.9.21"
	trustedKeyUsage = "2.16.840.1.113894.746875.1.1" // Java's mark of a trusted entry
)

// pkcs12Entries are the bags of a file, by kind.
type pkcs12Entries struct {
	keys []safeBag
	// certificates has them all, and the other two say how each is marked.
	certificates []*x509.Certificate
	trusted      map[*x509.Certificate]bool
	byAttribute  map[string]*x509.Certificate
}

func (s *Store) readPKCS12(content []byte, source Source) error {
	bags, password, err := openPKCS12(content, source.password)
	if err != nil {
		return err
	}
	entries, err := s.sortBags(bags)
	if err != nil {
		return err
	}
	if !source.wantKeys {
		s.trustPKCS12(entries, source)
		return nil
	}
	// keytool ignores -keypass for this format, so ssl.key.password often names a password that the key never got.
	passwords := []pbe.Password{password}
	if source.keyPassword != "" {
		passwords = []pbe.Password{{Text: source.keyPassword}, password}
	}
	for i, bag := range entries.keys {
		name, key := nameOfKey(bag, i), bag.Value.Bytes
		if bag.Type.String() == encryptedKeyBag {
			if key, err = decryptKey(key, slices.Clone(passwords)...); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		certificates := entries.certificates
		if own := entries.certificateOf(bag); own != nil {
			certificates = append([]*x509.Certificate{own}, certificates...)
		}
		if err := s.addIdentity(name, key, certificates); err != nil {
			return err
		}
	}
	s.leaveOutUnchained(slices.DeleteFunc(entries.certificates, func(c *x509.Certificate) bool { return entries.trusted[c] }))
	return nil
}

func (s *Store) sortBags(bags []safeBag) (*pkcs12Entries, error) {
	entries := &pkcs12Entries{trusted: make(map[*x509.Certificate]bool), byAttribute: make(map[string]*x509.Certificate)}
	for _, bag := range bags {
		switch bag.Type.String() {
		case plainKeyBag, encryptedKeyBag:
			entries.keys = append(entries.keys, bag)
		case certificateBag:
			var value struct {
				Type asn1.ObjectIdentifier
				DER  []byte `asn1:"explicit,tag:0"`
			}
			if unmarshal(bag.Value.Bytes, &value) != nil {
				return nil, errCutShort
			}
			certificate, err := s.readCertificate(value.DER)
			if err != nil {
				return nil, err
			}
			if certificate != nil {
				entries.add(certificate, bag)
			}
		default:
			s.leaveOut(fmt.Sprintf("an entry of type %s", bag.Type), "it is neither a certificate nor a private key")
		}
	}
	return entries, nil
}

func (e *pkcs12Entries) add(certificate *x509.Certificate, bag safeBag) {
	e.certificates = append(e.certificates, certificate)
	e.trusted[certificate] = bag.attribute(trustedKeyUsage) != ""
	for _, name := range []string{localKeyID, friendlyName} {
		if value := bag.attribute(name); value != "" && e.byAttribute[value] == nil {
			e.byAttribute[value] = certificate
		}
	}
}

// certificateOf returns the certificate that the file pairs with a key, or nil.
func (e *pkcs12Entries) certificateOf(key safeBag) *x509.Certificate {
	if id := key.attribute(localKeyID); id != "" {
		return e.byAttribute[id]
	}
	if named := e.byAttribute[key.attribute(friendlyName)]; named != nil || len(e.keys) > 1 || len(e.certificates) == 0 {
		return named
	}
	return e.certificates[0]
}

// trustPKCS12 trusts what Java does: the entries that are marked so, and each
// key's own certificate, but not the key's issuers.
func (s *Store) trustPKCS12(entries *pkcs12Entries, source Source) {
	accounted := make(map[string]bool)
	for _, key := range entries.keys {
		if own := entries.certificateOf(key); own != nil {
			entries.trusted[own] = true
		}
	}
	for _, certificate := range entries.certificates {
		if entries.trusted[certificate] {
			s.trust(source, certificate)
			accounted[string(certificate.Raw)] = true
		}
	}
	for _, certificate := range entries.certificates {
		if !accounted[string(certificate.Raw)] {
			accounted[string(certificate.Raw)] = true
			s.leaveOut(describe(certificate), "it is not marked as trusted; to trust it, add it with keytool -importcert, or use a PEM file")
		}
	}
}

func nameOfKey(key safeBag, index int) string {
	var names []string
	if _, err := asn1.UnmarshalWithParams([]byte(key.attribute(friendlyName)), &names, "set"); err == nil && len(names) > 0 {
		return fmt.Sprintf("entry %q", names[0])
	}
	return fmt.Sprintf("private key %d", index+1)
}
