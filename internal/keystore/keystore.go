// Package keystore reads keys and certificates in the forms that Kafka's ssl.*
// settings name: JKS, PKCS#12 and PEM, and checks servers against them.
// Brokers and the command line share it.
//
// Libraries decode and decrypt the stores. Whatever cannot be used of a store is
// named, in an error or in [Store.Warnings].
package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klamm/klamm/internal/setting"
)

// maxFileBytes is some seventy times the size of a JDK's cacerts.
const maxFileBytes = 16 << 20

var errWrongPassword = errors.New("the password is wrong, or the file is damaged")

// Settings returns the value of one of Kafka's ssl.* keys, or "".
type Settings func(key setting.BrokerKey[string]) string

// FromProperties returns the settings of a client, which has a broker's names for its stores.
func FromProperties(properties map[string]string) Settings {
	return func(key setting.BrokerKey[string]) string { return properties[key.Name] }
}

// Source says where a key store or a trust store is, and what opens it. Equal
// sources give equal stores.
type Source struct {
	path, inline          string
	password, keyPassword string
	// wantKeys is set for a key store. A trust store's private keys stay unread.
	wantKeys bool
}

// KeyStore returns the source that ssl.keystore.* names.
func KeyStore(get Settings) Source {
	return Source{
		path:     get(setting.SSLKeystoreLocation),
		inline:   strings.TrimSpace(get(setting.SSLKeystoreKey) + "\n" + get(setting.SSLKeystoreCertificateChain)),
		password: get(setting.SSLKeystorePassword), keyPassword: get(setting.SSLKeyPassword), wantKeys: true,
	}
}

// TrustStore returns the source that ssl.truststore.* names.
func TrustStore(get Settings) Source {
	return Source{
		path:     get(setting.SSLTruststoreLocation),
		inline:   strings.TrimSpace(get(setting.SSLTruststoreCertificates)),
		password: get(setting.SSLTruststorePassword),
	}
}

// String names the setting and the file, and no secret.
func (s Source) String() string {
	locationKey, inlineKey := s.keys()
	if s.path == "" {
		return inlineKey
	}
	return locationKey + " " + s.path
}

func (s Source) keys() (location, inline string) {
	if s.wantKeys {
		return "ssl.keystore.location", "ssl.keystore.key"
	}
	return "ssl.truststore.location", "ssl.truststore.certificates"
}

// Load is [Source.Read] and then [Source.Parse].
func (s Source) Load() (*Store, error) {
	content, err := s.Read()
	if err != nil {
		return nil, err
	}
	return s.Parse(content)
}

// Warnings returns those of the stores that can be loaded, for a caller that does not keep them.
func Warnings(sources ...Source) (warnings []string) {
	for _, source := range sources {
		if store, err := source.Load(); err == nil {
			warnings = append(warnings, store.Warnings...)
		}
	}
	return warnings
}

// Read returns what the source holds now.
func (s Source) Read() ([]byte, error) {
	locationKey, inlineKey := s.keys()
	switch {
	case s.path == "":
		return []byte(s.inline), nil
	case s.inline != "":
		return nil, fmt.Errorf("%s: %s is set too; keep one", locationKey, inlineKey)
	}
	file, err := os.Open(s.path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", locationKey, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", locationKey, err)
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB", s, maxFileBytes>>20)
	}
	return content, nil
}

// Parse opens what [Source.Read] returned. The store is empty only if the settings name none.
func (s Source) Parse(content []byte) (*Store, error) {
	store := new(Store)
	if s.path == "" && s.inline == "" {
		return store, nil
	}
	err := s.parseInto(store, content)
	switch {
	case err != nil:
	case s.wantKeys && len(store.Identities) == 0:
		err = store.lacks("private key")
	case !s.wantKeys && len(store.Trusted) == 0:
		err = store.lacks("certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	for i, warning := range store.Warnings {
		store.Warnings[i] = fmt.Sprintf("%s: %s", s, warning)
	}
	return store, nil
}

// parseInto tells the format by the content. Java's tools write PKCS#12 into
// files named .jks, and Java reads them under either type.
func (s Source) parseInto(store *Store, content []byte) error {
	switch {
	case len(content) == 0:
		return errors.New("the file is empty")
	case bytes.HasPrefix(content, []byte(jceksMagic)):
		return errors.New("JCEKS is not read; convert it with keytool -importkeystore -deststoretype JKS")
	case bytes.HasPrefix(content, []byte(jksMagic)):
		return store.readJKS(content, s)
	}
	text, err := decodeText(content)
	if err != nil {
		return err
	}
	if s.path == "" || strings.Contains(text, pemBegin) {
		return store.readPEM(text, s)
	}
	if unmarshal(content, new(outline)) == nil {
		certificate, err := store.readCertificate(content)
		store.trust(s, certificate)
		return err
	}
	return store.readPKCS12(content, s)
}

// Store is what a key store or a trust store holds, in any format. It is immutable.
type Store struct {
	// Identities are a key store's keys, each with its chain of certificates.
	Identities []tls.Certificate
	// Trusted are a trust store's certificates.
	Trusted []*x509.Certificate
	// Warnings name what has been left out, and why.
	Warnings []string
}

// Pool returns nil, which stands for the system's authorities, if the store is empty.
func (s *Store) Pool() *x509.CertPool {
	if len(s.Trusted) == 0 {
		return nil
	}
	pool := x509.NewCertPool()
	for _, certificate := range s.Trusted {
		pool.AddCert(certificate)
	}
	return pool
}

func (s *Store) leaveOut(what string, why any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf("%s is left out: %v", what, why))
}

func (s *Store) lacks(what string) error {
	const mostReasons = 3
	if len(s.Warnings) == 0 {
		return fmt.Errorf("it holds no %s", what)
	}
	return fmt.Errorf("it holds no %s that can be used; %s", what, strings.Join(s.Warnings[:min(len(s.Warnings), mostReasons)], "; "))
}
