package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/server"
	"github.com/klamm/klamm/protocol"
)

// SaslHandshake picks a mechanism. After v0 the tokens travel bare; after v1
// each is a SaslAuthenticate, whose v1 adds the time until the next login.
func init() {
	enter(row{key: kmsg.SASLHandshake, maxVersion: 1, onControllers: true, access: anyone, serve: with(saslHandshake, refuseSASLHandshake)})
	enter(row{key: kmsg.SASLAuthenticate, maxVersion: 2, onControllers: true, access: anyone, serve: with(saslAuthenticate, refuseSASLAuthenticate)})
}

func saslHandshake(c *call, request *kmsg.SASLHandshakeRequest) kmsg.Response {
	if !c.Conn.Login.TakesHandshake() {
		err := protocol.Errorf(kerr.IllegalSaslState, "the listener has no SASL, or the client has logged in already; check its security.protocol")
		c.refused(err)
		return refuseSASLHandshake(request, err)
	}
	offered, err := c.Conn.Login.Handshake(c, request.Mechanism)
	if err != nil {
		c.Hangup(err)
	} else if request.Version == 0 {
		c.ExchangeTokens(bareTokens(c))
	}
	response := kmsg.NewPtrSASLHandshakeResponse()
	response.ErrorCode, response.SupportedMechanisms = protocol.ErrorCode(err), offered
	return response
}

func bareTokens(c *call) server.Exchange {
	ctx, login := c.Context, c.Conn.Login
	return func(token []byte) ([]byte, bool, error) {
		answer, _, err := login.Step(ctx, token, c.Metadata.Image())
		return answer, !login.InExchange(), err
	}
}

func refuseSASLHandshake(_ *kmsg.SASLHandshakeRequest, err error) kmsg.Response {
	response := kmsg.NewPtrSASLHandshakeResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}

func saslAuthenticate(c *call, request *kmsg.SASLAuthenticateRequest) kmsg.Response {
	if !c.Conn.Login.InExchange() {
		err := protocol.Errorf(kerr.IllegalSaslState, "no SASL handshake has begun a login on this connection")
		if !c.Conn.Session.LoggedIn() {
			c.Hangup(err)
			return nil
		}
		c.refused(err)
		return refuseSASLAuthenticate(request, err)
	}
	answer, lifetime, err := c.Conn.Login.Step(c, request.SASLAuthBytes, c.image)
	if err != nil {
		c.Hangup(err)
		return refuseSASLAuthenticate(request, err)
	}
	if !c.Conn.Login.InExchange() {
		c.CountLogin()
	}
	response := kmsg.NewPtrSASLAuthenticateResponse()
	// The schema's default for the message is empty, not null.
	response.ErrorMessage, response.SASLAuthBytes, response.SessionLifetimeMillis = new(""), answer, lifetime.Milliseconds()
	return response
}

func refuseSASLAuthenticate(_ *kmsg.SASLAuthenticateRequest, err error) kmsg.Response {
	response := kmsg.NewPtrSASLAuthenticateResponse()
	response.ErrorCode, response.ErrorMessage = protocol.ErrorCode(err), protocol.ErrorMessage(err)
	return response
}
