package kerberos

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
)

// Mechanism is the name of Kerberos in SASL.
const Mechanism = "GSSAPI"

// Initiator is a client's side of logins, as a mechanism for franz-go. It always has the broker prove itself too.
type Initiator struct {
	serviceName string
	tickets     *ticketStore
}

// NewInitiator checks the files that a module names, and does not yet ask the KDC.
// serviceName is the first part of the brokers' principals, unless the module gives it.
func NewInitiator(module Module, config *Config, serviceName string, renewal Renewal) (*Initiator, error) {
	switch inModule := module["serviceName"]; {
	case inModule != "" && serviceName != "" && inModule != serviceName:
		return nil, fmt.Errorf("the JAAS option serviceName is %q, but sasl.kerberos.service.name is %q; keep one of them", inModule, serviceName)
	case inModule != "":
		serviceName = inModule
	case serviceName == "":
		serviceName = "kafka"
	}
	tickets, err := newTicketStore(module, config, renewal)
	return &Initiator{serviceName, tickets}, err
}

// Name implements [sasl.Mechanism].
func (*Initiator) Name() string { return Mechanism }

// Authenticate begins a login to SERVICE/HOST, with the host as the address spells it.
func (i *Initiator) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	held, confirm, err := i.tickets.get(ctx, i.serviceName, strings.TrimSuffix(strings.ToLower(host), "."))
	if err != nil {
		return nil, nil, err
	}
	return initiate(held, confirm)
}

func initiate(held *ticket, confirm func()) (sasl.Session, []byte, error) {
	gssChecksum := make([]byte, contextFlagsAt+4)
	gssChecksum[0], gssChecksum[contextFlagsAt] = 16, mutualFlag|integrityFlag
	message, sent, sequence, err := held.request(gssChecksum)
	if err != nil {
		return nil, nil, err
	}
	token, err := frame(requestID, message)
	return &initiation{ticket: held, sent: sent, sequence: sequence, confirm: confirm}, token, err
}

// initiation is one login.
type initiation struct {
	ticket   *ticket
	sent     time.Time
	sequence uint64
	// confirm is called once the broker has taken the ticket.
	confirm func()
	context *securityContext // nil before the broker's reply
}

// Challenge implements [sasl.Session]. Its last token is still to be sent when it is done.
func (s *initiation) Challenge(token []byte) (done bool, answer []byte, err error) {
	if s.context != nil {
		if err := s.context.checkLayers(token); err != nil {
			return false, nil, err
		}
		answer, err = s.context.wrap([]byte(noSecurityLayer))
		return true, answer, err
	}
	message, err := unframe(replyID, token)
	if err != nil {
		return false, nil, err
	}
	echoed, subkey, err := s.ticket.openReply(message)
	if err != nil || !echoed.Equal(s.sent) {
		return false, nil, errors.New("the broker has not proved that it is the service that the ticket is for")
	}
	s.confirm()
	var flags byte
	if len(subkey.KeyValue) > 0 {
		flags = acceptorSubkeyFlag
	}
	s.context, err = newSecurityContext(s.ticket.sessionKey, subkey, flags, s.sequence)
	return false, []byte{}, err
}
