package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"
)

// parsePEM does not use encoding/pem, which needs line breaks: PEM in a
// properties file has usually lost them.
func parsePEM(data []byte, open secrets) (*store, error) {
	found := new(store)
	var key any
	for _, block := range strings.Split(string(data), "-----BEGIN ")[1:] {
		label, rest, _ := strings.Cut(block, "-----")
		body, _, closed := strings.Cut(rest, "-----END ")
		isKey := strings.HasSuffix(label, "PRIVATE KEY")
		if label != "CERTIFICATE" && (!isKey || !open.wantKeys) {
			continue
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if err != nil || !closed {
			return nil, errors.New("a PEM block is cut short, or is not plain base64; an encrypted key must be PKCS#8")
		}
		if isKey {
			if key, err = parseKey(label, der, open.key); err != nil {
				return nil, err
			}
			continue
		}
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, err
		}
		found.trusted = append(found.trusted, certificate)
	}
	if key == nil {
		return found, nil
	}
	identity, _, err := identityOf(key, found.trusted)
	found.identities = []tls.Certificate{identity}
	return found, err
}

func parseKey(label string, der []byte, password string) (key any, err error) {
	switch label {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	case "ENCRYPTED PRIVATE KEY":
		if password == "" {
			return nil, errors.New("the key is encrypted, and ssl.key.password is not set")
		}
		// The library hands a damaged key's lengths to a cipher unchecked.
		defer func() {
			if recover() != nil {
				key, err = nil, errors.New("the encrypted key is damaged")
			}
		}()
		if key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password)); err != nil {
			return nil, fmt.Errorf("ssl.key.password does not open the key: %w", err)
		}
		return key, nil
	}
	return x509.ParsePKCS8PrivateKey(der)
}
