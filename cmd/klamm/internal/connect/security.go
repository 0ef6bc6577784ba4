package connect

import (
	"crypto/tls"
	"strings"

	"github.com/klamm/klamm/internal/clientconfig"
	"github.com/klamm/klamm/internal/keystore"
)

func (p Properties) tlsConfig() (*tls.Config, error) {
	p, err := p.withTrustStoreOfJVM()
	if err != nil {
		return nil, err
	}
	return clientconfig.TLS(p)
}

func (p Properties) ignoredInStores() (ignored []string) {
	if p, err := p.withTrustStoreOfJVM(); err == nil && strings.HasSuffix(strings.ToUpper(p["security.protocol"]), "SSL") {
		get := keystore.FromProperties(p)
		for _, warning := range keystore.Warnings(keystore.KeyStore(get), keystore.TrustStore(get)) {
			ignored = append(ignored, "a part of "+supplied.Text(warning))
		}
	}
	return ignored
}
