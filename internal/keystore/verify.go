package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ForServer returns a copy of a client's configuration that checks a server as
// Kafka does: against RootCAs and, if checkHost, by name. A certificate that has
// no other name goes by its common name.
func ForServer(base *tls.Config, host string, checkHost bool) *tls.Config {
	config := base.Clone()
	// crypto/tls can neither skip the host name alone nor find it in the common
	// name, so the whole check moves to VerifyConnection.
	config.ServerName, config.InsecureSkipVerify = host, true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, issuer := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(issuer)
		}
		_, err := leaf.Verify(options)
		byCommonName := len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 && strings.EqualFold(leaf.Subject.CommonName, host)
		if err == nil && checkHost && !byCommonName {
			err = leaf.VerifyHostname(host)
		}
		if err != nil {
			return Explain(&tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err})
		}
		return nil
	}
	return config
}

var weakSignatures = []x509.SignatureAlgorithm{x509.SHA1WithRSA, x509.ECDSAWithSHA1, x509.DSAWithSHA1, x509.MD5WithRSA}

// Explain puts the reason before a handshake's error if the peer was refused
// for something that Java accepts: a SHA-1 signature, or an authority that has
// expired. crypto/x509 reports those as an unknown authority, and as if the
// peer's own certificate had expired. For a negative serial it adds the way out.
func Explain(err error) error {
	refusal, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok || len(refusal.UnverifiedCertificates) == 0 {
		return explainSerial(err)
	}
	shown := refusal.UnverifiedCertificates
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && !invalid.Cert.Equal(shown[0]) && time.Now().After(invalid.Cert.NotAfter) {
		return fmt.Errorf("the authority %.200q expired on %s, so its certificates are refused; renew it: %w",
			invalid.Cert.Subject, invalid.Cert.NotAfter.Format(time.DateOnly), err)
	}
	for i, certificate := range shown {
		isRoot := i > 0 && bytes.Equal(certificate.RawIssuer, certificate.RawSubject) // whose signature nobody checks
		if !isRoot && slices.Contains(weakSignatures, certificate.SignatureAlgorithm) && errors.As(err, new(x509.UnknownAuthorityError)) {
			return fmt.Errorf("the certificate of %.200q is signed with %s, and SHA-1 and MD5 are refused because they can be forged; issue it again with SHA-256: %w",
				certificate.Subject, certificate.SignatureAlgorithm, err)
		}
	}
	return err
}
