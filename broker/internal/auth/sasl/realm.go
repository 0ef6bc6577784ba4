// Package sasl logs clients in with PLAIN, SCRAM, OAUTHBEARER and GSSAPI, and gives a
// node the means to log in to others.
//
// A [Realm] is immutable and shared by a listener's connections. A [Login]
// belongs to one connection's goroutine. No error or log line holds a secret.
package sasl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/setting"
)

const (
	plainName    = "PLAIN"
	scram256Name = "SCRAM-SHA-256"
	scram512Name = "SCRAM-SHA-512"
	oauthName    = "OAUTHBEARER"

	javaPackage = "org.apache.kafka.common.security."
)

// loginModules names the JAAS module of each mechanism that is served.
var loginModules = map[string]string{
	plainName:    javaPackage + "plain.PlainLoginModule",
	scram256Name: javaPackage + "scram.ScramLoginModule",
	scram512Name: javaPackage + "scram.ScramLoginModule",
	oauthName:    javaPackage + "oauthbearer.OAuthBearerLoginModule",

	kerberos.Mechanism: kerberos.LoginModule,
}

// conversation is the broker's side of one attempt to log in. It answers a
// token, and returns an identity once the client has proved one.
type conversation func(ctx context.Context, token []byte, image *metadata.Image) (answer []byte, proved *identity, err error)

type identity struct {
	user string
	// viaToken says that the proof is a delegation token that the user owns.
	viaToken bool
	// expires is zero unless the credential itself ends.
	expires time.Time
}

type mechanism struct {
	converse func() conversation
	// maxLifetime is 0 if a login need never be repeated.
	maxLifetime time.Duration
}

// Realm is the mechanisms of one listener, and the users that they know.
type Realm struct {
	names        []string
	mechanisms   map[string]mechanism
	failureDelay time.Duration
	keys         *keySet
	// running says that the realm takes the place of another.
	running bool
	// logger is for what goes wrong later, and is not silenced with the warnings of a start.
	logger zerolog.Logger
}

// NewRealm fails on a setting that cannot be honoured. When settings change,
// previous is the listener's last realm, whose signing keys carry over.
func NewRealm(settings *config.Settings, listener config.Listener, previous *Realm, logger zerolog.Logger) (*Realm, error) {
	own := settings.ForListener(listener.Name, "")
	r := &Realm{
		names:        setting.SASLEnabledMechanisms.Get(own),
		mechanisms:   make(map[string]mechanism),
		failureDelay: setting.ConnectionFailedAuthenticationDelayMs.Get(own),
		logger:       logger,
	}
	if len(r.names) == 0 {
		return nil, errors.New("sasl.enabled.mechanisms is empty")
	}
	if previous != nil {
		r.keys, r.running = previous.keys, true
	}
	for _, name := range r.names {
		if err := checkMechanism("sasl.enabled.mechanisms", name); err != nil {
			return nil, err
		}
		options, err := jaasOptions(settings, listener.Name, name)
		if err != nil {
			return nil, err
		}
		own := settings.ForListener(listener.Name, name)

		m := mechanism{maxLifetime: max(setting.ConnectionsMaxReauthMs.Get(own), 0)}
		switch name {
		case plainName:
			m.converse, err = newPlain(options)
		case kerberos.Mechanism:
			m.converse, err = newKerberos(settings, listener.Name, options)
		case oauthName:
			if previous != nil && slices.Contains(previous.names, name) {
				logger = zerolog.Nop() // the warnings have been given
			}
			m.converse, err = r.newOAuth(own, options, logger)
		default:
			m.converse, err = newSCRAM(name, options, listener.Controller, TokenKeyOf(settings))
		}
		if err != nil {
			return nil, err
		}
		r.mechanisms[name] = m
	}
	return r, nil
}

// Close ends a fetch of signing keys that is under way. It is for a listener's
// last realm, which may be nil, once no connection is left.
func (r *Realm) Close() {
	if r != nil && r.keys != nil {
		r.keys.cancel()
	}
}

func checkMechanism(key, name string) error {
	if loginModules[name] == "" {
		return fmt.Errorf("%s names %q; choose among PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER and GSSAPI", key, name)
	}
	return nil
}
