package sasl

import (
	"context"
	"errors"
	"time"

	kgosasl "github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/metadata"
)

// Secret is what a client that speaks no SASL shows: a password, or a token.
type Secret struct{ User, Password, Token string }

// as returns the client's side of a mechanism, or nil if the secret does not suit it.
func (s Secret) as(mechanism string) kgosasl.Mechanism {
	switch {
	case mechanism == oauthName && s.Token != "":
		return oauth.Auth{Token: s.Token}.AsMechanism()
	case s.User == "" || s.Password == "":
	case mechanism == plainName:
		return plain.Auth{User: s.User, Pass: s.Password}.AsMechanism()
	case mechanism == scram256Name:
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha256Mechanism()
	case mechanism == scram512Name:
		return scram.Auth{User: s.User, Pass: s.Password}.AsSha512Mechanism()
	}
	return nil
}

// LogIn logs a session in by playing the client's side of each mechanism that
// suits the secret, so that it passes exactly the checks that a client would.
// expires is zero if the login lasts.
func (r *Realm) LogIn(ctx context.Context, session *auth.Session, secret Secret, image *metadata.Image) (expires time.Time, err error) {
	// Only failing them all is slowed down, not being unknown to the first.
	prompt := *r
	prompt.failureDelay = 0
	refusal := errors.New("the credentials are not valid")
	for _, name := range r.names {
		if client := secret.as(name); client != nil {
			login := prompt.Begin(session)
			if err := login.play(ctx, client, image); err == nil {
				return login.expires, nil
			} else if known, ok := errors.AsType[knownUserError](err); ok {
				refusal = knownUserError{refusal, known.user}
			}
		}
	}
	r.Begin(session).delay(ctx)
	return time.Time{}, refusal
}

func (l *Login) play(ctx context.Context, client kgosasl.Mechanism, image *metadata.Image) error {
	if _, err := l.Handshake(ctx, client.Name()); err != nil {
		return err
	}
	exchange, token, err := client.Authenticate(ctx, "")
	for err == nil {
		if token, _, err = l.Step(ctx, token, image); err != nil || !l.InExchange() {
			break
		}
		_, token, err = exchange.Challenge(token)
	}
	return err
}
