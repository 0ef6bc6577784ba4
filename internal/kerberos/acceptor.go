package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// Acceptor is a service's side of logins. It needs its keytab, and never a KDC.
type Acceptor struct {
	keytabPath string
	// service is nil if any principal in the keytab will do.
	service   *Principal
	realm     string
	clockSkew time.Duration
	// keys are the last that could be read.
	keys atomic.Pointer[keys]
}

// NewAcceptor fails unless the module's keytab has a key of its principal.
func NewAcceptor(module Module, config *Config) (*Acceptor, error) {
	a := &Acceptor{keytabPath: module.keytabPath(config), realm: config.DefaultRealm()}
	if a.keytabPath == "" || module["principal"] == "" {
		return nil, errors.New(`a broker needs the JAAS options useKeyTab=true keyTab="FILE" principal="SERVICE/HOST@REALM"`)
	}
	a.clockSkew, _ = config.parseClockSkew() // ReadConfig has checked it
	if module["principal"] != "*" {
		service, err := parsePrincipal(module["principal"], a.realm)
		if err != nil {
			return nil, err
		}
		a.service, a.realm = &service, cmp.Or(a.realm, service.Realm)
	}
	return a, a.reload()
}

// DefaultRealm is that of krb5.conf, or else the service's own.
func (a *Acceptor) DefaultRealm() string { return a.realm }

func (a *Acceptor) reload() error {
	read, err := readKeytab(a.keytabPath, a.service)
	if err == nil {
		a.keys.Store(&read)
	}
	return err
}

// Exchange is one login. It belongs to one goroutine.
type Exchange struct {
	acceptor *Acceptor
	client   Principal
	context  *securityContext // nil before the ticket
	offered  bool
}

// Begin returns the state of a new login.
func (a *Acceptor) Begin() *Exchange { return &Exchange{acceptor: a} }

// Step answers a token. The client's last has no answer, and proves its principal.
func (e *Exchange) Step(token []byte) (answer []byte, proved *Principal, err error) {
	if e.context == nil {
		if answer, err = e.accept(token); err != nil || answer != nil {
			return answer, nil, err
		}
	}
	if !e.offered {
		e.offered = true
		answer, err = e.context.wrap([]byte(noSecurityLayer))
		return answer, nil, err
	}
	if err := e.context.checkLayers(token); err != nil {
		return nil, nil, err
	}
	return nil, &e.client, nil
}

// accept checks a ticket, and returns a reply if the client wants the service to prove itself.
func (e *Exchange) accept(token []byte) (reply []byte, err error) {
	message, err := unframe(requestID, token)
	if err != nil {
		return nil, err
	}
	// A new key works at once. A keytab that is caught half written leaves the earlier keys in use.
	_ = e.acceptor.reload()
	request, err := e.acceptor.keys.Load().open(message, e.acceptor.clockSkew)
	if err == nil {
		err = e.acceptor.check(request)
	}
	if err != nil {
		return nil, err
	}
	// With no reply to carry a number of its own, the service goes on from the client's.
	sequence := request.sequence
	if request.mutual || request.checksum[contextFlagsAt]&mutualFlag != 0 {
		sequence = 1 + rand.Uint64N(1<<30)
		if reply, err = request.reply(sequence); err == nil {
			reply, err = frame(replyID, reply)
		}
		if err != nil {
			return nil, err
		}
	}
	e.client = request.client
	e.context, err = newSecurityContext(request.sessionKey, request.subkey, fromAcceptorFlag, sequence)
	return reply, err
}

func (a *Acceptor) check(request apRequest) error {
	now := time.Now()
	switch skew := now.Sub(request.sent).Abs(); {
	case !request.client.equal(request.claimed):
		return errors.New("the ticket was issued to another principal")
	case len(request.checksum) <= contextFlagsAt:
		return errors.New("the authenticator was not made for GSSAPI")
	case skew > a.clockSkew:
		return fmt.Errorf("the clocks of client and broker are %v apart, and clockskew allows %v", skew.Round(time.Second), a.clockSkew)
	}
	return replays.admit(request.sealed, now, request.sent.Add(a.clockSkew))
}
