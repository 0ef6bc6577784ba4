package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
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
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config
}
