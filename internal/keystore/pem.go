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

type pemBlock struct {
	label string
	der   []byte
}

// pemBlocks reads PEM that may have lost its line ends, as it does in a
// properties file. The standard library's reader needs them.
func pemBlocks(content []byte) ([]pemBlock, error) {
	var blocks []pemBlock
	for _, part := range strings.Split(string(content), "-----BEGIN ")[1:] {
		label, rest, _ := strings.Cut(part, "-----")
		body, _, closed := strings.Cut(rest, "-----END ")
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if !closed || err != nil {
			return nil, errors.New("one of its PEM blocks is cut short, or is not plain base64")
		}
		blocks = append(blocks, pemBlock{label, der})
	}
	return blocks, nil
}

func pemCertificates(content []byte) ([]*x509.Certificate, error) {
	blocks, err := pemBlocks(content)
	if err != nil {
		return nil, err
	}
	var all []byte
	for _, block := range blocks {
		if block.label == "CERTIFICATE" {
			all = append(all, block.der...)
		}
	}
	return x509.ParseCertificates(all)
}

func pemIdentity(content []byte, password string) (*tls.Certificate, error) {
	chain, err := pemCertificates(content)
	if err != nil {
		return nil, err
	}
	blocks, _ := pemBlocks(content) // just read without error
	for _, block := range blocks {
		var key any
		switch block.label {
		case "PRIVATE KEY":
			key, err = x509.ParsePKCS8PrivateKey(block.der)
		case "RSA PRIVATE KEY":
			key, err = x509.ParsePKCS1PrivateKey(block.der)
		case "EC PRIVATE KEY":
			key, err = x509.ParseECPrivateKey(block.der)
		case "ENCRYPTED PRIVATE KEY":
			if key, err = pkcs8.ParsePKCS8PrivateKey(block.der, []byte(password)); err != nil {
				err = fmt.Errorf("ssl.key.password does not open its key: %w", err)
			}
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		return pair(key, chain)
	}
	return nil, errors.New("it holds no private key")
}
