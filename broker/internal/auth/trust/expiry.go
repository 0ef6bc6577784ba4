package trust

import (
	"crypto/x509"
	"slices"
	"time"
)

// Expiry is when the first certificate of a store in force expires.
type Expiry struct {
	Listener string
	// Trusted says that it is the trust store, and not the chains of the key store.
	Trusted bool
	At      time.Time
}

// Expiries covers the stores of the TLS listeners that hold any certificate.
func (s *Stores) Expiries() (expiries []Expiry) {
	current := s.current.Load()
	for listener, e := range current.endpoints {
		if !slices.Contains(tlsListeners(current.settings), listener) {
			continue
		}
		var chains []*x509.Certificate
		if e.keys != nil {
			for _, identity := range e.keys.Identities {
				for _, der := range identity.Certificate {
					if certificate, err := x509.ParseCertificate(der); err == nil {
						chains = append(chains, certificate)
					}
				}
			}
		}
		if len(chains) > 0 {
			expiries = append(expiries, Expiry{listener, false, firstExpiry(chains)})
		}
		if e.trusted != nil && len(e.trusted.Trusted) > 0 {
			expiries = append(expiries, Expiry{listener, true, firstExpiry(e.trusted.Trusted)})
		}
	}
	return expiries
}

func firstExpiry(certificates []*x509.Certificate) time.Time {
	return slices.MinFunc(certificates, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
}
