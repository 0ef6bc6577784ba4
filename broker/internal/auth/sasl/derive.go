package sasl

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// DeriveCredential is [NewCredential] for a mechanism's name. A password, if there is
// one, takes the place of the salted one, and gets a random salt unless one is given.
func DeriveCredential(mechanism string, given kmsg.AlterUserSCRAMCredentialsRequestUpsertion, password string) (_ metadata.Credential, err error) {
	at := slices.IndexFunc(scramSchemes, func(s scramScheme) bool { return s.name == mechanism })
	if at < 0 {
		return metadata.Credential{}, fmt.Errorf("the mechanism is %s or %s", scram256Name, scram512Name)
	}
	scheme := scramSchemes[at]
	given.Mechanism = scheme.id
	if password != "" && given.Iterations >= minIterations && given.Iterations <= maxIterations {
		if len(given.Salt) == 0 {
			given.Salt = []byte(rand.Text())
		}
		if given.SaltedPassword, err = pbkdf2.Key(scheme.hash, password, given.Salt, int(given.Iterations), scheme.hash().Size()); err != nil {
			return metadata.Credential{}, err
		}
	}
	return NewCredential(given)
}
