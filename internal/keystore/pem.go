package keystore

import (
	"crypto"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const pemBegin = "-----BEGIN "

var errPEM = errors.New("a PEM block is cut short, or is not base64")

func decodeText(content []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return string(text), err
}

func (s *Store) readPEM(text string, source Source) error {
	blocks, err := splitPEM(text)
	if err != nil {
		return err
	}
	var keys []crypto.PrivateKey
	var certificates []*x509.Certificate
	for _, block := range blocks {
		switch {
		case strings.HasSuffix(block.Type, "CERTIFICATE"):
			certificate, err := s.readPEMCertificate(block)
			if err != nil {
				return err
			}
			if certificate != nil {
				s.trust(source, certificate)
				certificates = append(certificates, certificate)
			}
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			if source.wantKeys {
				key, err := readPEMKey(block, source.keyPassword)
				if err != nil {
					return fmt.Errorf("the private key: %w", err)
				}
				keys = append(keys, key)
			}
		case block.Type != "EC PARAMETERS": // which the key repeats
			s.leaveOut(fmt.Sprintf("the PEM block %.40q", block.Type), "it is neither a certificate nor a private key")
		}
	}
	for _, key := range keys {
		s.addIdentity("the private key", key, certificates)
	}
	s.leaveOutUnchained(certificates)
	return nil
}

// splitPEM does not use pem.Decode, which passes over a damaged block and needs
// line breaks. PEM in a properties file has usually lost them.
func splitPEM(text string) (blocks []*pem.Block, err error) {
	pieces := strings.Split(text, pemBegin)
	if len(pieces) > 1 && strings.Count(text, "-----END ") != len(pieces)-1 {
		return nil, errPEM
	}
	legacyHeaders := regexp.MustCompile(`^\s*Proc-Type:\s*4,ENCRYPTED\s*DEK-Info:\s*(\S+)`)
	for _, piece := range pieces[1:] {
		label, rest, _ := strings.Cut(piece, "-----")
		body, rest, _ := strings.Cut(rest, "-----END ")
		_, after, closed := strings.Cut(rest, "-----")
		if after = strings.TrimSpace(after); !closed || len(after) > 1 && strings.HasPrefix(pemBegin, after) {
			return nil, errPEM
		}
		block := &pem.Block{Type: label}
		if match := legacyHeaders.FindStringSubmatch(body); match != nil {
			block.Headers, body = map[string]string{"DEK-Info": match[1]}, body[len(match[0]):]
		}
		if block.Bytes, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), "")); err != nil {
			return nil, errPEM
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// readPEMCertificate also takes OpenSSL's TRUSTED CERTIFICATE, in which a list
// of uses that are trusted, and one of uses that are not, follow the certificate.
func (s *Store) readPEMCertificate(block *pem.Block) (*x509.Certificate, error) {
	var first asn1.RawValue
	rest, err := asn1.Unmarshal(block.Bytes, &first)
	if err != nil {
		return nil, errors.New("a certificate is damaged")
	}
	var uses struct {
		Trusted  []asn1.ObjectIdentifier `asn1:"optional"`
		Rejected []asn1.ObjectIdentifier `asn1:"optional,tag:0"`
	}
	if len(rest) > 0 && unmarshal(rest, &uses) != nil {
		return nil, errors.New("a PEM block holds more than one certificate; give each its own")
	}
	certificate, err := s.readCertificate(first.FullBytes)
	for _, use := range uses.Rejected {
		const serverAuth, clientAuth, anyUse = "1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2", "2.5.29.37.0"
		if name := use.String(); certificate != nil && (name == serverAuth || name == clientAuth || name == anyUse) {
			s.leaveOut(describe(certificate), "the file marks it as rejected for TLS")
			return nil, nil
		}
	}
	return certificate, err
}

func readPEMKey(block *pem.Block, password string) (crypto.PrivateKey, error) {
	switch {
	case block.Headers == nil && block.Type != "ENCRYPTED PRIVATE KEY":
		return parseKey(block.Bytes)
	case password == "":
		return nil, errors.New("it is encrypted, and ssl.key.password is not set")
	}
	key, err := decryptPEMKey(block, []byte(password))
	if err != nil {
		return nil, fmt.Errorf("ssl.key.password does not open it: %w; if the password is right, encrypt the key again with openssl pkcs8 -topk8 -v2 aes-256-cbc", err)
	}
	return key, nil
}

func decryptPEMKey(block *pem.Block, password []byte) (key crypto.PrivateKey, err error) {
	if block.Headers != nil {
		der, err := x509.DecryptPEMBlock(block, password) //nolint:staticcheck // weak, but it is what OpenSSL 1 writes
		if err != nil {
			return nil, err
		}
		return parseKey(der)
	}
	// The library hands a damaged key's lengths to a cipher unchecked.
	defer func() {
		if recover() != nil {
			err = errDamagedKey
		}
	}()
	return pkcs8.ParsePKCS8PrivateKey(block.Bytes, password)
}
