package sasl

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// newPlain serves RFC 4616 to the users that JAAS lists as user_NAME="password".
func newPlain(options map[string]string) (func() conversation, error) {
	// Digests are compared so that the time taken tells nothing of a password's length.
	digests := make(map[string][sha256.Size]byte)
	for name, password := range options {
		if user, ok := strings.CutPrefix(name, "user_"); ok {
			digests[user] = sha256.Sum256([]byte(password))
		}
	}
	if options == nil {
		return nil, errors.New(`PLAIN has no users: set listener.name.<listener>.plain.sasl.jaas.config to ` +
			loginModules[plainName] + ` required user_NAME="PASSWORD"; or put that module in the KafkaServer section of the JAAS file that java.security.auth.login.config names`)
	}

	check := func(_ context.Context, token []byte, _ *metadata.Image) ([]byte, *identity, error) {
		fields := strings.SplitN(string(token), "\x00", 4)
		if len(fields) != 3 || fields[1] == "" || fields[2] == "" {
			return nil, nil, errors.New("the message does not hold a username and a password")
		}
		expected, known := digests[fields[1]]
		given := sha256.Sum256([]byte(fields[2]))
		if subtle.ConstantTimeCompare(expected[:], given[:]) != 1 || !known {
			return nil, nil, refuse(fields[1], known)
		}
		return nil, &identity{user: fields[1]}, checkAuthorizationID(fields[0], fields[1])
	}
	return func() conversation { return check }, nil
}
