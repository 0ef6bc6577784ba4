package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/internal/keystore"
)

func (p Properties) tlsConfig() (*tls.Config, error) {
	get := func(key string) string { return p[key] }
	config := &tls.Config{}
	var err error
	if config.Certificates, err = keystore.Identities(get); err != nil {
		return nil, err
	}
	trusted, err := keystore.Trusted(get)
	if err != nil {
		return nil, err
	}
	if trusted != nil {
		config.RootCAs = x509.NewCertPool()
	}
	for _, certificate := range trusted {
		config.RootCAs.AddCert(certificate)
	}
	if algorithm, set := p["ssl.endpoint.identification.algorithm"]; set && algorithm == "" {
		// Only the host name goes unchecked; Go has no switch for that alone.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, issuer := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(issuer)
			}
			if _, err := state.PeerCertificates[0].Verify(options); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		}
	}
	return config, nil
}

func (p Properties) mechanism() (sasl.Mechanism, error) {
	name := strings.ToUpper(p["sasl.mechanism"])
	if name == "OAUTHBEARER" {
		if p["sasl.oauthbearer.token"] == "" {
			return nil, errors.New("OAUTHBEARER needs a ready token in sasl.oauthbearer.token")
		}
		return oauth.Auth{Token: p["sasl.oauthbearer.token"]}.AsMechanism(), nil
	}
	user, password := p.credential("username"), p.credential("password")
	var mechanism sasl.Mechanism
	switch name {
	case "PLAIN":
		mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	default:
		return nil, fmt.Errorf("sasl.mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, not %q", name)
	}
	if user == "" || password == "" {
		return nil, fmt.Errorf("%s needs a username and a password, in sasl.jaas.config or in sasl.username and sasl.password", name)
	}
	return mechanism, nil
}

// credential takes librdkafka's key, or else the option of Java's JAAS entry.
func (p Properties) credential(name string) string {
	if value := p["sasl."+name]; value != "" {
		return value
	}
	option := regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))`)
	for _, match := range option.FindAllStringSubmatch(p["sasl.jaas.config"], -1) {
		if match[1] == name {
			return regexp.MustCompile(`\\(.)`).ReplaceAllString(match[2]+match[3]+match[4], "$1")
		}
	}
	return ""
}
