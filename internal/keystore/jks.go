package keystore

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"unicode"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kbin"
)

func parseJKS(data []byte, open secrets) (*store, error) {
	if !holdsWhatItClaims(data) {
		return nil, errors.New("the file is damaged or cut short")
	}
	storePassword, storeOK := latin1(open.store)
	keyPassword, keyOK := latin1(cmp.Or(open.key, open.store))
	if !storeOK || !keyOK {
		return nil, errors.New("a JKS password must be Latin-1 text; change it with keytool, or convert the store to PKCS#12")
	}
	file := jks.New(jks.WithOrderedAliases())
	// The password only guards against tampering. Java reads a store without it,
	// and the library has read every entry by the time it compares the digest.
	if err := file.Load(bytes.NewReader(data), storePassword); err != nil && (open.store != "" || err.Error() != "got invalid digest") {
		return nil, fmt.Errorf("the password is wrong, or the file is damaged: %w", err)
	}
	found := new(store)
	for _, alias := range file.Aliases() {
		var entries []jks.Certificate
		if trusted, err := file.GetTrustedCertificateEntry(alias); err == nil {
			entries = append(entries, trusted.Certificate)
		} else if entries, err = file.GetPrivateKeyEntryCertificateChain(alias); err != nil || len(entries) == 0 {
			return nil, fmt.Errorf("entry %q holds no certificate", alias)
		}
		chain := make([]*x509.Certificate, len(entries))
		for i, entry := range entries {
			var err error
			if chain[i], err = x509.ParseCertificate(entry.Content); err != nil {
				return nil, fmt.Errorf("entry %q: %w", alias, err)
			}
		}
		found.trusted = append(found.trusted, chain[0])
		if !open.wantKeys || !file.IsPrivateKeyEntry(alias) {
			continue
		}

		entry, err := openKey(file, alias, keyPassword)
		if err != nil {
			return nil, fmt.Errorf("ssl.key.password does not open entry %q: %w", alias, err)
		}
		key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		if err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
		identity, _, err := identityOf(key, chain)
		if err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
		found.identities = append(found.identities, identity)
	}
	return found, nil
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

// latin1 returns a password as the library wants it, which takes each byte for one of Java's characters.
func latin1(password string) (encoded []byte, ok bool) {
	for _, r := range password {
		if r > unicode.MaxLatin1 {
			return nil, false
		}
		encoded = append(encoded, byte(r))
	}
	return encoded, true
}

func openKey(file jks.KeyStore, alias string, password []byte) (entry jks.PrivateKeyEntry, err error) {
	// The library panics on a key that is shorter than its salt.
	defer func() {
		if recover() != nil {
			err = errors.New("the key is damaged")
		}
	}()
	return file.GetPrivateKeyEntry(alias, password)
}
