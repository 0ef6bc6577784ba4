package sasl

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Kafka's bounds on how often a password is hashed.
const (
	minIterations = 4096
	maxIterations = 16384
)

// scramScheme is SCRAM over one hash, with the id that requests and metadata give it.
type scramScheme struct {
	id   int8
	name string
	hash func() hash.Hash
}

var scramSchemes = []scramScheme{{1, scram256Name, sha256.New}, {2, scram512Name, sha512.New}}

func scramSchemeNamed(name string) scramScheme {
	return scramSchemes[slices.IndexFunc(scramSchemes, func(s scramScheme) bool { return s.name == name })]
}

func (s scramScheme) sign(key []byte, text string) []byte {
	mac := hmac.New(s.hash, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (s scramScheme) digest(data []byte) []byte {
	h := s.hash()
	h.Write(data)
	return h.Sum(nil)
}

// salt takes the password's bytes as they are, with no SASLprep, as Kafka does.
func (s scramScheme) salt(password string) (salt, salted []byte, err error) {
	salt = []byte(rand.Text())
	salted, err = pbkdf2.Key(s.hash, password, salt, minIterations, s.hash().Size())
	return salt, salted, err
}

func (s scramScheme) credential(user string, iterations int32, salt, salted []byte) metadata.Credential {
	return metadata.Credential{
		User: user, Mechanism: s.id, Iterations: iterations, Salt: slices.Clone(salt),
		StoredKey: s.digest(s.sign(salted, "Client Key")), ServerKey: s.sign(salted, "Server Key"),
	}
}

// CheckCredentialName returns the error for a user and mechanism that no credential can have.
func CheckCredentialName(user string, mechanism int8) error {
	switch {
	case user == "":
		return protocol.Errorf(kerr.UnacceptableCredential, "a user needs a name")
	case mechanism < 1 || int(mechanism) > len(scramSchemes):
		return protocol.Errorf(kerr.UnsupportedSaslMechanism, "%d is no SCRAM mechanism", mechanism)
	}
	return nil
}

// NewCredential derives what the cluster stores from a salted password, which
// would let its holder log in and so is never kept.
func NewCredential(given kmsg.AlterUserSCRAMCredentialsRequestUpsertion) (metadata.Credential, error) {
	if err := CheckCredentialName(given.Name, given.Mechanism); err != nil {
		return metadata.Credential{}, err
	}
	switch {
	case given.Iterations < minIterations || given.Iterations > maxIterations:
		return metadata.Credential{}, protocol.Errorf(kerr.UnacceptableCredential, "a credential takes %d to %d iterations, not %d", minIterations, maxIterations, given.Iterations)
	case len(given.SaltedPassword) == 0:
		return metadata.Credential{}, protocol.Errorf(kerr.UnacceptableCredential, "the salted password is empty")
	}
	return scramSchemes[given.Mechanism-1].credential(given.Name, given.Iterations, given.Salt, given.SaltedPassword), nil
}

// FirstUsers returns requests that give the users of klamm.scram.users a
// credential for each mechanism, unless they have any already.
func FirstUsers(settings *config.Settings, image *metadata.Image) ([]*kmsg.AlterUserSCRAMCredentialsRequest, error) {
	passwords, err := firstPasswords(settings)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(passwords, func(user, _ string) bool {
		return slices.ContainsFunc(scramSchemes, func(s scramScheme) bool { return image.Credential(user, s.id) != nil })
	})
	if len(passwords) == 0 {
		return nil, nil
	}

	// A request may alter a user only once, so each mechanism has its own.
	var requests []*kmsg.AlterUserSCRAMCredentialsRequest
	for _, scheme := range scramSchemes {
		request := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
		for _, user := range slices.Sorted(maps.Keys(passwords)) {
			if user == "" || passwords[user] == "" {
				return nil, fmt.Errorf("klamm.scram.users: user %q needs a name and a password", user)
			}
			salt, salted, err := scheme.salt(passwords[user])
			if err != nil {
				return nil, err
			}
			request.Upsertions = append(request.Upsertions, kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
				Name: user, Mechanism: scheme.id, Iterations: minIterations, Salt: salt, SaltedPassword: salted,
			})
		}
		requests = append(requests, request)
	}
	return requests, nil
}
