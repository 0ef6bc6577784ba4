package endtoend

import (
	"crypto/hmac"
	"crypto/sha512"
	"encoding/base64"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/kraftlog"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func newDelegationToken(t *testing.T, conn *wiretest.Conn, lifetimeMillis int64) (*kmsg.CreateDelegationTokenResponse, scram.Auth) {
	token := wiretest.Ask[*kmsg.CreateDelegationTokenResponse](t, conn, 3, &kmsg.CreateDelegationTokenRequest{MaxLifetimeMillis: lifetimeMillis})
	require.Zero(t, token.ErrorCode)
	return token, scram.Auth{User: token.TokenID, Pass: base64.StdEncoding.EncodeToString(token.HMAC), IsToken: true}
}

func TestDelegationTokenLogsInAsItsOwnerUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	address := startSASL(t, settings{
		"delegation.token.secret.key": "key", "super.users": "User:alice",
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	})
	alice := requireAdmitted(t, address, plainAs("alice", "wonder"))
	token, login := newDelegationToken(t, alice, time.Hour.Milliseconds())
	_, bobs := newDelegationToken(t, requireAdmitted(t, address, plainAs("bob", "builder")), 0)
	listACLs := func(conn *wiretest.Conn) error {
		all := &kmsg.DescribeACLsRequest{ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1}
		return kerr.ErrorForCode(wiretest.Ask[*kmsg.DescribeACLsResponse](t, conn, 3, all).ErrorCode)
	}
	require.NoError(t, listACLs(requireAdmitted(t, address, login.AsSha256Mechanism())))
	require.ErrorIs(t, listACLs(requireAdmitted(t, address, bobs.AsSha512Mechanism())), kerr.ClusterAuthorizationFailed)
	requireRefused(t, address, scram.Auth{User: login.User, Pass: bobs.Pass, IsToken: true}.AsSha256Mechanism())
	requireRefused(t, address, scram.Auth{User: login.User, Pass: login.Pass}.AsSha256Mechanism())
	requireRefused(t, address, scram.Auth{User: "alice", Pass: "wonder", IsToken: true}.AsSha256Mechanism())

	holder := wiretest.Dial(t, address)
	lifetime, err := logIn(t, holder, login.AsSha512Mechanism())
	require.NoError(t, err)
	require.InDelta(t, time.Hour.Milliseconds(), lifetime, 600_000, "the login ends with the token")
	_, err = logIn(t, holder, login.AsSha512Mechanism())
	require.NoError(t, err, "logging in again")
	for _, request := range []kmsg.Request{
		new(kmsg.CreateDelegationTokenRequest), new(kmsg.DescribeDelegationTokenRequest),
		&kmsg.RenewDelegationTokenRequest{HMAC: token.HMAC}, &kmsg.ExpireDelegationTokenRequest{HMAC: token.HMAC},
	} {
		require.Equal(t, []int16{kerr.DelegationTokenRequestNotAllowed.Code}, errorsInReply(wiretest.Ask[kmsg.Response](t, holder, 2, request)))
	}

	require.Zero(t, wiretest.Ask[*kmsg.ExpireDelegationTokenResponse](t, alice, 2, &kmsg.ExpireDelegationTokenRequest{HMAC: token.HMAC, ExpiryPeriodMillis: -1}).ErrorCode)
	requireRefused(t, address, login.AsSha256Mechanism())
}

func TestExpiredDelegationTokenLetsNobodyInBeforeItIsRemoved(t *testing.T) {
	t.Parallel()
	address := startSASL(t, settings{"delegation.token.secret.key": "key"})
	token, login := newDelegationToken(t, requireAdmitted(t, address, plainAs("alice", "wonder")), 1)
	eventually(t, func(t *assert.CollectT) { assert.Greater(t, time.Now().UnixMilli(), token.ExpiryTimestamp) })
	requireRefused(t, address, login.AsSha256Mechanism())
}

func TestControllerRemovesExpiredDelegationTokens(t *testing.T) {
	t.Parallel()
	address := startSASL(t, settings{"delegation.token.secret.key": "key", "delegation.token.expiry.check.interval.ms": "10"})
	alice := requireAdmitted(t, address, plainAs("alice", "wonder"))
	newDelegationToken(t, alice, 1)
	kept, _ := newDelegationToken(t, alice, 0)
	eventually(t, func(collect *assert.CollectT) {
		tokens := wiretest.Ask[*kmsg.DescribeDelegationTokenResponse](t, alice, 3, new(kmsg.DescribeDelegationTokenRequest)).TokenDetails
		require.Len(collect, tokens, 1)
		assert.Equal(collect, kept.TokenID, tokens[0].TokenID)
	})
}

func TestImportedDelegationTokenLogsInWithTheHMACThatKafkaGave(t *testing.T) {
	t.Parallel()
	k, now, hour := newKafkaDir(t), time.Now().UnixMilli(), time.Hour.Milliseconds()
	for id, expiry := range map[string]int64{"live": now + hour, "expired": now - 1, "removed": now + hour} {
		k.log(kraftlog.Record(10, "User:ann", "User:ann", 1, now-hour, now+24*hour, expiry, id))
	}
	k.log(kraftlog.Record(26, "removed"))
	_, err := k.run()
	require.NoError(t, err)
	running, err := broker.Start(bounded(t), broker.Config{DataDir: k.target, Settings: saslSettings(settings{"delegation.token.secret.key": "key"})})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })

	login := func(id string) sasl.Mechanism {
		mac := hmac.New(sha512.New, []byte("key"))
		mac.Write([]byte(id))
		return scram.Auth{User: id, Pass: base64.StdEncoding.EncodeToString(mac.Sum(nil)), IsToken: true}.AsSha256Mechanism()
	}
	lifetime, err := logIn(t, wiretest.Dial(t, running.Addrs()[0]), login("live"))
	require.NoError(t, err)
	require.InDelta(t, hour, lifetime, 600_000)
	requireRefused(t, running.Addrs()[0], login("expired"))
	requireRefused(t, running.Addrs()[0], login("removed"))
}

func TestResetRemovesDelegationTokens(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.HTTP(), brokertest.Settings(saslSettings(settings{"delegation.token.secret.key": "key"})))
	address := cluster.Addrs()[0]
	_, login := newDelegationToken(t, requireAdmitted(t, address, plainAs("bob", "builder")), 0)
	require.Equal(t, http.StatusOK, postReset(t, cluster.Broker, "alice", "wonder"))
	requireRefused(t, address, login.AsSha256Mechanism())
}
