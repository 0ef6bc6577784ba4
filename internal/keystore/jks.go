package keystore

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kbin"
	"golang.org/x/text/encoding/charmap"
)

const (
	jksMagic   = "\xfe\xed\xfe\xed"
	jceksMagic = "\xce\xce\xce\xce"
)

func (s *Store) readJKS(content []byte, source Source) error {
	if !holdsWhatItClaims(content) {
		return errors.New("the file is damaged or cut short")
	}
	// The library takes each byte of a password for one of Java's characters.
	latin1 := charmap.ISO8859_1.NewEncoder()
	storePassword, storeErr := latin1.Bytes([]byte(source.password))
	keyPassword, keyErr := latin1.Bytes([]byte(cmp.Or(source.keyPassword, source.password)))
	if storeErr != nil || keyErr != nil {
		return errors.New("a JKS password must be Latin-1 text; change it with keytool -storepasswd or -keypasswd")
	}
	file := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	// The password only guards against tampering. Java reads a store without it,
	// and the library has read every entry by the time it compares the digest.
	if err := file.Load(bytes.NewReader(content), storePassword); err != nil && (source.password != "" || err.Error() != "got invalid digest") {
		return fmt.Errorf("%w: %w", errWrongPassword, err)
	}
	for _, alias := range file.Aliases() {
		var err error
		if source.wantKeys {
			err = s.addJKSKey(file, alias, keyPassword)
		} else {
			err = s.trustJKSEntry(file, alias, source)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", nameOfEntry(alias), err)
		}
	}
	return nil
}

func nameOfEntry(alias string) string { return fmt.Sprintf("entry %q", alias) }

// trustJKSEntry trusts a key's own certificate, as Java does, and not the key's issuers.
func (s *Store) trustJKSEntry(file jks.KeyStore, alias string, source Source) error {
	entry, err := file.GetTrustedCertificateEntry(alias)
	if err != nil {
		chain, err := file.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil || len(chain) == 0 {
			s.leaveOut(nameOfEntry(alias), "it has no certificate")
			return err
		}
		entry.Certificate = chain[0]
	}
	certificate, err := s.readCertificate(entry.Certificate.Content)
	s.trust(source, certificate)
	return err
}

func (s *Store) addJKSKey(file jks.KeyStore, alias string, password []byte) error {
	if !file.IsPrivateKeyEntry(alias) {
		return nil
	}
	entry, err := openJKSKey(file, alias, password)
	if err != nil {
		return fmt.Errorf("ssl.key.password does not open it: %w", err)
	}
	var chain []*x509.Certificate
	for _, link := range entry.CertificateChain {
		certificate, err := s.readCertificate(link.Content)
		if err != nil {
			return err
		}
		if certificate != nil {
			chain = append(chain, certificate)
		}
	}
	key, err := parseKey(entry.PrivateKey)
	if err == nil {
		s.addIdentity(nameOfEntry(alias), key, chain)
	}
	return err
}

func openJKSKey(file jks.KeyStore, alias string, password []byte) (entry jks.PrivateKeyEntry, err error) {
	// The library panics on a key that is shorter than its salt.
	defer func() {
		if recover() != nil {
			err = errDamagedKey
		}
	}()
	return file.GetPrivateKeyEntry(alias, password)
}

// holdsWhatItClaims walks a store's lengths and counts, for which the library
// would allocate unchecked.
func holdsWhatItClaims(data []byte) bool {
	const keyTag, versionNamingTypes = 1, 2
	r := kbin.Reader{Src: data}
	_, version := r.Uint32(), r.Uint32()
	for entries := r.Uint32(); entries > 0 && r.Ok(); entries-- {
		tag := r.Uint32()
		r.Span(int(r.Uint16())) // the alias
		r.Int64()               // when it was made
		certificates := uint32(1)
		if tag == keyTag {
			r.Span(int(r.Int32()))
			certificates = r.Uint32()
		}
		for ; certificates > 0 && r.Ok(); certificates-- {
			if version == versionNamingTypes {
				r.Span(int(r.Uint16()))
			}
			r.Span(int(r.Int32()))
		}
	}
	return r.Ok()
}
