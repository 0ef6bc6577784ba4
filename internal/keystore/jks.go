package keystore

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/klamm/klamm/internal/keystore/internal/pbe"
)

// JCEKS has the layout of JKS, and differs in how it encrypts a key.
const (
	jksMagic   = "\xfe\xed\xfe\xed"
	jceksMagic = "\xce\xce\xce\xce"
)

var errCutShort = errors.New("the file is damaged or cut short")

// jksEntry is a trusted certificate if it has no key.
type jksEntry struct {
	alias        string
	encryptedKey []byte
	chain        [][]byte
}

func (s *Store) readJKS(content []byte, source Source) error {
	entries, err := splitJKS(content, source.password)
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b jksEntry) int { return cmp.Compare(a.alias, b.alias) })
	for _, entry := range entries {
		if err := s.addJKSEntry(entry, source); err != nil {
			return err
		}
	}
	return nil
}

func splitJKS(content []byte, password string) (entries []jksEntry, err error) {
	const keyTag, secretTag, versionNamingTypes = 1, 3, 2
	r := kbin.Reader{Src: content[len(jksMagic):]}
	version := r.Uint32()
	for count := r.Uint32(); count > 0 && r.Ok(); count-- {
		tag := r.Uint32()
		entry := jksEntry{alias: string(r.Span(int(r.Uint16())))}
		r.Int64() // when it was made
		certificates := uint32(1)
		switch tag {
		case keyTag:
			entry.encryptedKey, certificates = r.Span(int(r.Int32())), r.Uint32()
		case secretTag:
			// It is a serialized Java object, whose length only Java can find.
			return nil, fmt.Errorf("entry %q is a secret key, past which the file cannot be read; convert the store to PKCS#12 with keytool -importkeystore", entry.alias)
		}
		for ; certificates > 0 && r.Ok(); certificates-- {
			if version == versionNamingTypes {
				r.Span(int(r.Uint16()))
			}
			entry.chain = append(entry.chain, r.Span(int(r.Int32())))
		}
		entries = append(entries, entry)
	}
	signed := content[:len(content)-len(r.Src)]
	digest := r.Span(sha1.Size)
	if !r.Ok() {
		return nil, errCutShort
	}
	// The password only guards against tampering, so Java reads a store without it.
	expected := sha1.Sum(slices.Concat(pbe.Password{Text: password}.UTF16(), []byte("Mighty Aphrodite"), signed))
	if password != "" && !bytes.Equal(digest, expected[:]) {
		return nil, pbe.ErrPassword
	}
	return entries, nil
}

func (s *Store) addJKSEntry(entry jksEntry, source Source) error {
	name := fmt.Sprintf("entry %q", entry.alias)
	if len(entry.chain) == 0 {
		s.leaveOut(name, "it has no certificate")
		return nil
	}
	if !source.wantKeys {
		// Java trusts a key's own certificate, and not the key's issuers.
		certificate, err := s.readCertificate(entry.chain[0])
		s.trust(source, certificate)
		return err
	}
	if len(entry.encryptedKey) == 0 {
		return nil
	}
	var chain []*x509.Certificate
	for _, der := range entry.chain {
		certificate, err := s.readCertificate(der)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if certificate != nil {
			chain = append(chain, certificate)
		}
	}
	key, err := decryptKey(entry.encryptedKey, pbe.Password{Text: cmp.Or(source.keyPassword, source.password)})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return s.addIdentity(name, key, chain)
}
