package connect

import (
	"crypto/x509"
	"encoding/pem"
	"maps"
	"strings"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/keystore"
)

// Inline returns the properties that make the connection, in a form that a broker on
// another machine can use: stores, JAAS files and keytabs are replaced by what they hold.
func (p Properties) Inline() (Properties, error) {
	p, err := p.withLoginOfJVM()
	if err != nil {
		return nil, err
	}
	transport, usesSASL := clientconfig.Protocol(p)
	inline := p.With(nil)
	maps.DeleteFunc(inline, func(key, _ string) bool {
		return !clientconfig.IsInline(key) || strings.HasPrefix(key, "sasl.") && !usesSASL || strings.HasPrefix(key, "ssl.") && transport != "SSL"
	})
	if transport == "SSL" {
		if err := p.inlineStores(inline); err != nil {
			return nil, err
		}
	}
	if usesSASL && strings.EqualFold(p["sasl.mechanism"], kerberos.Mechanism) {
		module, config, err := p.kerberosLogin()
		if err != nil {
			return nil, err
		}
		delete(inline, "sasl.jaas.config")
		if inline[clientconfig.KerberosLoginKey], err = kerberos.Export(module, config); err != nil {
			return nil, err
		}
	}
	return inline, nil
}

func (p Properties) inlineStores(inline Properties) error {
	p, err := p.withTrustStoreOfJVM()
	if err != nil {
		return err
	}
	get := keystore.FromProperties(p)
	trusted, err := keystore.TrustStore(get).Load()
	if err != nil {
		return err
	}
	keys, err := keystore.KeyStore(get).Load()
	if err != nil {
		return err
	}
	var authorities, privateKeys, chains []byte
	for _, certificate := range trusted.Trusted {
		authorities = appendPEM(authorities, "CERTIFICATE", certificate.Raw)
	}
	for _, identity := range keys.Identities {
		key, err := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
		if err != nil {
			return err
		}
		privateKeys = appendPEM(privateKeys, "PRIVATE KEY", key)
		for _, certificate := range identity.Certificate {
			chains = appendPEM(chains, "CERTIFICATE", certificate)
		}
	}
	delete(inline, "ssl.key.password")
	inline["ssl.truststore.certificates"] = string(authorities)
	inline["ssl.keystore.key"], inline["ssl.keystore.certificate.chain"] = string(privateKeys), string(chains)
	return nil
}

func appendPEM(text []byte, label string, content []byte) []byte {
	return append(text, pem.EncodeToMemory(&pem.Block{Type: label, Bytes: content})...)
}
