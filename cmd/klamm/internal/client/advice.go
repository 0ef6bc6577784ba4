package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/cmd/klamm/internal/stream"
	"github.com/klamm/klamm/internal/admin"
)

const (
	checkSecurity = "the listener may want TLS or a login, or not be Kafka's: check the port, and try --tls, --tls-cert or --user"
	checkACLs     = "the cluster's ACLs do not allow this; log in with --user or --tls-cert as someone who may"
	checkCluster  = "the cluster did not answer in time; check that the addresses it advertises can be reached from here, or raise --timeout"
)

// remedies pairs causes with what to do about them. The first that matches wins.
var remedies = []struct {
	matches func(error) bool
	advice  string
}{
	{is(admin.ErrOffline), "start a broker that has a replica; klamm topics describe TOPIC shows them, and TOPIC:PARTITION,... names other partitions to consume or reset"},
	{is(stream.ErrOpenTransaction), "records may lie behind it: raise --timeout to wait longer, or pass --uncommitted to print them with the transaction's own"},
	{is(admin.ErrSeveralPrincipals), "separate principals with spaces"},
	{is(admin.ErrNoRightInRole), "name it in a command of its own, with --operation"},
	{is(admin.ErrNoUser), "klamm users lists the SCRAM users"},
	{is(admin.ErrUserExists), "klamm users passwd changes the password, and --if-not-exists accepts it"},
	{is(admin.ErrWildcardEntity), "write default-user, default-client or default-ip"},
	{is(admin.ErrStillRunning), "pass --fence to abort it now, which shuts its producer out"},
	{is(admin.ErrDecided), "if that lasts, look for an offline partition with klamm transactions describe"},
	{is(syscall.ECONNREFUSED), "start a broker with klamm serve, or name one with -b HOST:PORT"},
	{as[*net.DNSError], "check the host name in -b, and the names that the cluster advertises"},
	{as[*tls.CertificateVerificationError], "pass the authority that signed the broker's certificate with --tls-ca, and use a host name that the certificate lists"},
	{as[tls.RecordHeaderError], "this port does not speak TLS; leave out the --tls options"},
	{isTLSAlert, "the broker broke TLS off; if it wants a client certificate, pass one that it trusts with --tls-cert and --tls-key"},
	{is(stream.ErrUnreadable), "klamm consume TOPIC:PARTITION --from OFFSET starts beyond them; the broker's log may say what is damaged"},
	{is(kerr.SaslAuthenticationFailed), "check --user, the password and --sasl, or the token"},
	{is(kerr.UnsupportedSaslMechanism), "pass --sasl with a mechanism that the listener enables"},
	{is(kerr.IllegalSaslState), "this listener takes no login; leave out --user and --sasl"},
	{is(kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed), checkACLs},
	{is(kerr.SecurityDisabled), "the cluster has ACLs switched off; set authorizer.class.name and super.users on its brokers"},
	{is(kerr.TransactionalIDNotFound), "klamm transactions lists the transactional ids"},
	{is(kerr.UnknownTopicOrPartition), "klamm topics lists the topics, and klamm topics create makes one"},
	{is(kerr.TopicAlreadyExists), "pass --if-not-exists to accept that"},
	{is(kerr.GroupIDNotFound), "klamm groups lists the groups"},
	{is(kerr.NonEmptyGroup), "stop its members first; klamm groups members shows them"},
	{is(kerr.MessageTooLarge), "klamm topics alter TOPIC --config max.message.bytes=BYTES allows larger records"},
	{is(context.DeadlineExceeded, kgo.ErrRecordRetries), checkCluster},
	{as[*kgo.ErrFirstReadEOF], checkSecurity},
	{is(io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE), checkSecurity},
}

// advise adds to an error a line that says what to do, where that is known.
func advise(err error) error {
	for _, remedy := range remedies {
		if remedy.matches(err) {
			return fmt.Errorf("%w\n%s", err, remedy.advice)
		}
	}
	return err
}

func is(targets ...error) func(error) bool {
	return func(err error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
}

// isTLSAlert goes by the operation's name, since crypto/tls keeps the type of a peer's alert to itself.
func isTLSAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}

func as[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
