package keystore

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"strings"
)

// outline is as much of a certificate as shows that it is one, and whose.
type outline struct {
	Body struct {
		Version                              int `asn1:"optional,explicit,tag:0"`
		Serial                               asn1.RawValue
		Algorithm, Issuer, Validity, Subject asn1.RawValue
	}
	Algorithm pkix.AlgorithmIdentifier
	Signature asn1.BitString
}

// isNegativeSerial goes by the text, since crypto/x509 has no value for this error.
func isNegativeSerial(err error) bool {
	return err != nil && strings.Contains(err.Error(), "x509: negative serial number")
}

// explainSerial names the setting that the klamm command has, and that a program
// which embeds the broker may lack. It returns any other error as it is.
func explainSerial(err error) error {
	if !isNegativeSerial(err) {
		return err
	}
	return fmt.Errorf("%w; to accept it, put \"godebug x509negativeserial=1\" in the program's go.mod, or set GODEBUG=x509negativeserial=1", err)
}

// readCertificate returns nil for a certificate that is whole but that
// crypto/x509 cannot use, such as one on a Brainpool curve. A bundle of
// authorities often has one that nobody needs.
func (s *Store) readCertificate(der []byte) (*x509.Certificate, error) {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		return certificate, nil
	}
	var o outline
	var subject pkix.RDNSequence
	if unmarshal(der, &o) != nil {
		return nil, fmt.Errorf("a certificate is damaged: %w", err)
	}
	_ = unmarshal(o.Body.Subject.FullBytes, &subject) // the subject may be what is wrong with it
	s.leaveOut(fmt.Sprintf("the certificate of %q", subject), explainSerial(err))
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
