package keystore

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"slices"
)

// outline is as much of a certificate as shows that it is one, and whose.
type outline struct {
	Body struct {
		Raw                                  asn1.RawContent
		Version                              int `asn1:"optional,explicit,tag:0"`
		Serial                               asn1.RawValue
		Algorithm, Issuer, Validity, Subject asn1.RawValue
	}
	Algorithm pkix.AlgorithmIdentifier
	Signature asn1.BitString
}

// parseCertificate also takes a negative serial number, which older tools chose
// half the time. crypto/x509 takes one only in a program built with
// x509negativeserial=1, and a program that embeds the broker may not be.
func parseCertificate(der []byte) (*x509.Certificate, error) {
	certificate, err := x509.ParseCertificate(der)
	var o outline
	if err == nil || unmarshal(der, &o) != nil {
		return certificate, err
	}
	var serial *big.Int
	if unmarshal(o.Body.Serial.FullBytes, &serial) != nil || serial.Sign() >= 0 {
		return nil, err
	}
	// A copy is parsed with a positive number. The signature is over the original bytes.
	positive := slices.Clone(der)
	end := bytes.Index(der, o.Body.Serial.FullBytes) + len(o.Body.Serial.FullBytes)
	positive[end-len(o.Body.Serial.Bytes)] = 1
	if certificate, err = x509.ParseCertificate(positive); err != nil {
		return nil, err
	}
	certificate.Raw, certificate.RawTBSCertificate, certificate.SerialNumber = der, o.Body.Raw, serial
	return certificate, nil
}

// readCertificate returns nil for a certificate that is whole but that
// crypto/x509 cannot use, such as one on a Brainpool curve. A bundle of
// authorities often has one that nobody needs.
func (s *Store) readCertificate(der []byte) (*x509.Certificate, error) {
	certificate, err := parseCertificate(der)
	if err == nil {
		return certificate, nil
	}
	var o outline
	var subject pkix.RDNSequence
	if unmarshal(der, &o) != nil {
		return nil, fmt.Errorf("a certificate is damaged: %w", err)
	}
	_ = unmarshal(o.Body.Subject.FullBytes, &subject) // the subject may be what is wrong with it
	s.leaveOut(fmt.Sprintf("the certificate of %q", subject), err)
	return nil, nil
}

// trust adds a certificate, which may be nil, if the store is a trust store.
func (s *Store) trust(source Source, certificate *x509.Certificate) {
	if !source.wantKeys && certificate != nil {
		s.Trusted = append(s.Trusted, certificate)
	}
}

func describe(certificate *x509.Certificate) string {
	return fmt.Sprintf("the certificate of %q", certificate.Subject)
}

// unmarshal is asn1.Unmarshal for a value that nothing may follow.
func unmarshal(der []byte, into any) error {
	rest, err := asn1.Unmarshal(der, into)
	if err == nil && len(rest) > 0 {
		return errors.New("data follows its end")
	}
	return err
}
