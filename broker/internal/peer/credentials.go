package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	kgosasl "github.com/twmb/franz-go/pkg/sasl"

	"github.com/klamm/klamm/broker/internal/auth/sasl"
	"github.com/klamm/klamm/broker/internal/auth/trust"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
)

// credentials are what a listener of other nodes demands of this one.
type credentials struct {
	listener  string
	tls       bool
	mechanism kgosasl.Mechanism // nil without SASL
	// missing fails a connection but not the start, for a node that may stay alone.
	missing error
}

func readCredentials(settings *config.Settings, listener string, mechanismKey setting.BrokerKey[string], needed bool) (c credentials, err error) {
	if listener == "" {
		return c, nil
	}
	c.listener = listener
	var hasSASL bool
	if c.tls, hasSASL, err = settings.Security(listener); err != nil {
		return c, err
	}
	if hasSASL {
		c.mechanism, err = sasl.Client(settings, listener, mechanismKey)
	}
	if err != nil {
		err = fmt.Errorf("connecting to other nodes' listener %s: %w", listener, err)
	}
	if errors.Is(err, sasl.ErrNoCredentials) && !needed {
		c.missing, err = err, nil
	}
	return c, err
}

func (c *Conn) secure(ctx context.Context, stores *trust.Stores, listener, address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	stream := tls.Client(c.transport, stores.Client(listener, host))
	c.stream = stream
	return stream.HandshakeContext(ctx)
}

// logIn also serves to log in again, as the broker's session lifetime demands.
func (c *Conn) logIn(ctx context.Context) error {
	handshake := kmsg.NewPtrSASLHandshakeRequest()
	handshake.Version, handshake.Mechanism = 1, c.mechanism.Name()
	response, err := c.exchange(ctx, handshake)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.(*kmsg.SASLHandshakeResponse).ErrorCode); err != nil {
		return err
	}

	session, token, err := c.mechanism.Authenticate(ctx, c.address)
	for done := false; err == nil && (!done || len(token) > 0); {
		request := kmsg.NewPtrSASLAuthenticateRequest()
		request.Version, request.SASLAuthBytes = 2, token
		if response, err = c.exchange(ctx, request); err != nil {
			return err
		}
		answer := response.(*kmsg.SASLAuthenticateResponse)
		if answer.ErrorCode != 0 {
			return fmt.Errorf("%s: %w", c.mechanism.Name(), kerr.ErrorForCode(answer.ErrorCode))
		}
		c.logInAgain = time.Time{}
		if lifetime := time.Duration(answer.SessionLifetimeMillis) * time.Millisecond; lifetime > 0 {
			c.logInAgain = time.Now().Add(lifetime - lifetime/5)
		}
		if done { // that was the last token of GSSAPI, which has no answer
			break
		}
		done, token, err = session.Challenge(answer.SASLAuthBytes)
	}
	return err
}
