// Package keystore reads keys and certificates in the forms that Kafka's ssl.*
// settings name: JKS, PKCS#12 and PEM. Brokers and the command line share it.
package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Settings returns the value of one of Kafka's ssl.* keys, or "".
type Settings func(key string) string

// Identity returns the key and certificates of ssl.keystore.*, or nil if none is set.
func Identity(get Settings) (*tls.Certificate, error) {
	keyPassword := get("ssl.key.password")
	if key := get("ssl.keystore.key"); key != "" {
		identity, err := pemIdentity([]byte(key+"\n"+get("ssl.keystore.certificate.chain")), keyPassword)
		return identity, named("ssl.keystore.key", err)
	}
	path := get("ssl.keystore.location")
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	var identity *tls.Certificate
	switch password := get("ssl.keystore.password"); {
	case err != nil:
	case isPEM(content):
		identity, err = pemIdentity(content, keyPassword)
	case isJKS(content):
		identity, err = jksIdentity(content, password, cmp.Or(keyPassword, password))
	default:
		identity, err = pkcs12Identity(content, password)
	}
	return identity, named("ssl.keystore.location "+path, err)
}

// Trusted returns the certificates of ssl.truststore.*, or nil if none is set.
func Trusted(get Settings) (*x509.CertPool, error) {
	source := "ssl.truststore.certificates"
	content := []byte(get(source))
	var err error
	if len(content) == 0 {
		path := get("ssl.truststore.location")
		if path == "" {
			return nil, nil
		}
		source = "ssl.truststore.location " + path
		content, err = os.ReadFile(path)
	}
	var certificates []*x509.Certificate
	switch password := get("ssl.truststore.password"); {
	case err != nil:
	case isPEM(content):
		certificates, err = pemCertificates(content)
	case isJKS(content):
		certificates, err = jksCertificates(content, password)
	default:
		certificates, err = pkcs12Certificates(content, password)
	}
	if err == nil && len(certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		return nil, named(source, err)
	}
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

func named(source string, err error) error {
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", source, err)
	}
	return nil
}

// The content tells the format. The type settings often do not: since Java 9,
// keytool writes PKCS#12 into files that everyone still names and declares JKS.
func isJKS(content []byte) bool { return bytes.HasPrefix(content, []byte{0xfe, 0xed, 0xfe, 0xed}) }

func isPEM(content []byte) bool { return bytes.Contains(content, []byte("-----BEGIN ")) }

func pair(key any, chain []*x509.Certificate) (*tls.Certificate, error) {
	if len(chain) == 0 {
		return nil, errors.New("it holds a key but no certificate")
	}
	signer, canSign := key.(crypto.Signer)
	public, comparable := chain[0].PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	if !canSign || !comparable || !public.Equal(signer.Public()) {
		return nil, errors.New("its key does not belong to its first certificate")
	}
	identity := &tls.Certificate{PrivateKey: key, Leaf: chain[0]}
	for _, certificate := range chain {
		identity.Certificate = append(identity.Certificate, certificate.Raw)
	}
	return identity, nil
}

func pkcs12Identity(content []byte, password string) (*tls.Certificate, error) {
	key, leaf, issuers, err := pkcs12.DecodeChain(content, password)
	if err != nil {
		return nil, err
	}
	return pair(key, append([]*x509.Certificate{leaf}, issuers...))
}

func pkcs12Certificates(content []byte, password string) ([]*x509.Certificate, error) {
	certificates, err := pkcs12.DecodeTrustStore(content, password)
	if err != nil {
		// One store often serves as both key store and trust store.
		if _, leaf, issuers, chainErr := pkcs12.DecodeChain(content, password); chainErr == nil {
			return append(issuers, leaf), nil
		}
	}
	return certificates, err
}

func openJKS(content []byte, password string) (jks.KeyStore, error) {
	store := jks.New(jks.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(content), []byte(password)); err != nil {
		return store, fmt.Errorf("its password is wrong, or it is damaged: %w", err)
	}
	return store, nil
}

func jksIdentity(content []byte, password, keyPassword string) (*tls.Certificate, error) {
	store, err := openJKS(content, password)
	if err != nil {
		return nil, err
	}
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return nil, fmt.Errorf("ssl.key.password does not open its key: %w", err)
		}
		key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		if err != nil {
			return nil, err
		}
		var chain []byte
		for _, certificate := range entry.CertificateChain {
			chain = append(chain, certificate.Content...)
		}
		certificates, err := x509.ParseCertificates(chain)
		if err != nil {
			return nil, err
		}
		return pair(key, certificates)
	}
	return nil, errors.New("it holds no private key")
}

func jksCertificates(content []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJKS(content, password)
	if err != nil {
		return nil, err
	}
	var all []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			all = append(all, entry.Certificate.Content...)
		} else if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			all = append(all, chain[0].Content...)
		}
	}
	return x509.ParseCertificates(all)
}
