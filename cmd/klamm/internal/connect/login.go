package connect

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/kerberos"
)

// Login is short flags for the commonest TLS and SASL properties.
type Login struct {
	// Mechanism has no flag of its own here, since a registry needs none.
	Mechanism             string
	tls                   bool
	ca, certificate, key  string
	user, password, token string
}

// Register adds the flags to a command and those below it.
func (l *Login) Register(command *cobra.Command) {
	flags := command.PersistentFlags()
	flags.BoolVar(&l.tls, "tls", false, "connect with TLS")
	flags.StringVar(&l.ca, "tls-ca", "", "connect with TLS, and trust the authorities in the PEM `FILE`")
	flags.StringVar(&l.certificate, "tls-cert", "", "connect with TLS, and show the certificate in the PEM `FILE`")
	flags.StringVar(&l.key, "tls-key", "", "the PEM `FILE` with that certificate's key")
	flags.StringVarP(&l.user, "user", "u", "", "log in as `NAME`")
	flags.StringVar(&l.password, "password", "", "the user's password; $KLAMM_PASSWORD keeps it out of the process list")
	flags.StringVar(&l.token, "token", "", "log in with an OAuth token (default $KLAMM_TOKEN)")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	command.MarkFlagsMutuallyExclusive("user", "token")
}

// Apply lays the flags over properties.
func (l *Login) Apply(p Properties) error {
	// Klamm's own commands stand in for no Java tool, so they do not take the JVM's trust store.
	if _, set := p["ssl.truststore.location"]; !set {
		p["ssl.truststore.location"] = ""
	}
	for _, file := range []struct{ store, key, path string }{
		{"ssl.truststore", ".certificates", l.ca}, {"ssl.keystore", ".certificate.chain", l.certificate}, {"ssl.keystore", ".key", l.key},
	} {
		if file.path == "" {
			continue
		}
		content, err := os.ReadFile(file.path)
		if err != nil {
			return err
		}
		p[file.store+file.key] = string(content)
		p[file.store+".location"] = ""
	}
	transport, usesSASL := strings.CutPrefix(strings.ToUpper(cmp.Or(p["security.protocol"], "PLAINTEXT")), "SASL_")
	if l.tls || l.ca != "" || l.certificate != "" {
		transport = "SSL"
	}
	token := cmp.Or(l.token, os.Getenv("KLAMM_TOKEN"))
	if p["security.protocol"] = transport; !usesSASL && cmp.Or(l.user, l.password, l.Mechanism, token) == "" {
		return nil
	}
	p["security.protocol"] = "SASL_" + transport
	p["sasl.username"], p["sasl.password"] = cmp.Or(l.user, p["sasl.username"]), cmp.Or(l.password, p["sasl.password"])
	user, password, err := p.credentials()
	if err != nil {
		return err
	}
	p["sasl.username"], p["sasl.password"] = user, cmp.Or(password, os.Getenv("KLAMM_PASSWORD"))
	p["sasl.oauthbearer.token"] = cmp.Or(l.token, p["sasl.oauthbearer.token"], token)
	usual := "PLAIN"
	if p["sasl.username"] == "" && token != "" {
		usual = "OAUTHBEARER"
	} else if p["sasl.username"] == "" && p.namesKerberos() {
		usual = kerberos.Mechanism
	}
	switch p["sasl.mechanism"] = strings.ToUpper(cmp.Or(l.Mechanism, p["sasl.mechanism"], usual)); {
	case p["sasl.mechanism"] == kerberos.Mechanism:
	case p["sasl.mechanism"] == "OAUTHBEARER":
		if p["sasl.oauthbearer.token"] == "" {
			return errors.New("OAUTHBEARER needs a token: set KLAMM_TOKEN or pass --token")
		}
	case p["sasl.username"] == "":
		return errors.New("a login needs --user")
	case p["sasl.password"] == "":
		return errors.New("a login needs a password: set KLAMM_PASSWORD or pass --password")
	}
	return nil
}

// SecureHTTP gives a request the credentials of properties that Login.Apply has
// been through. If they ask for TLS, or the request does, it returns its settings.
func (p Properties) SecureHTTP(request *http.Request) (*tls.Config, error) {
	transport, usesSASL := strings.CutPrefix(p["security.protocol"], "SASL_")
	if usesSASL && p["sasl.mechanism"] == "OAUTHBEARER" {
		request.Header.Set("Authorization", "Bearer "+p["sasl.oauthbearer.token"])
	} else if usesSASL && p["sasl.username"] != "" {
		request.SetBasicAuth(p["sasl.username"], p["sasl.password"])
	}
	// Anything but a plain request for plain text gets TLS: a misspelling must not expose a password.
	if transport == "PLAINTEXT" && request.URL.Scheme == "http" {
		return nil, nil
	}
	request.URL.Scheme = "https"
	config, err := p.tlsConfig()
	if err != nil {
		return nil, err
	}
	return clientconfig.ForHost(p, config, request.URL.Hostname()), nil
}
