package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"
)

const aes = etypeID.AES256_CTS_HMAC_SHA1_96

var alice = Principal{[]string{"alice"}, "R"}

// service is a broker with a keytab. It mints its own tickets, as a KDC would.
type service struct {
	*Acceptor
	t     testing.TB
	path  string
	table *keytab.Keytab
}

func newService(t testing.TB) *service {
	s := &service{t: t, path: filepath.Join(t.TempDir(), "keytab"), table: keytab.New()}
	s.addKey("kafka/host", 1, aes)
	var err error
	s.Acceptor, err = NewAcceptor(Module{"useKeyTab": "true", "keyTab": s.path, "principal": "kafka/host@R"}, &Config{})
	require.NoError(t, err)
	return s
}

func (s *service) addKey(name string, version uint8, keyType int32) {
	require.NoError(s.t, s.table.AddEntry(name, "R", name+string(rune(version)), time.Now(), version, keyType))
	content, err := s.table.Marshal()
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(s.path, content, 0o600))
}

func (s *service) mint(name string, version int, keyType int32, start, end time.Duration) *ticket {
	now := time.Now().UTC()
	sealed, sessionKey, err := messages.NewTicket(nameOf(alice), alice.Realm, types.NewPrincipalName(1, name), "R", types.NewKrbFlags(),
		s.table, keyType, version, now, now.Add(start), now.Add(end), now.Add(end))
	require.NoError(s.t, err)
	return &ticket{client: alice, sealed: sealed, sessionKey: sessionKey}
}

func (s *service) usual() *ticket { return s.mint("kafka/host", 1, aes, 0, time.Hour) }

func (s *service) logIn(held *ticket) (*Principal, error) {
	session, token, err := initiate(held, func() {})
	require.NoError(s.t, err)
	for exchange := s.Begin(); ; {
		answer, proved, err := exchange.Step(token)
		if err != nil || proved != nil {
			return proved, err
		}
		_, token, err = session.Challenge(answer)
		require.NoError(s.t, err)
	}
}

func TestTicketProvesItsClientUnderANewKeyToo(t *testing.T) {
	s := newService(t)
	s.addKey("kafka/host", 2, etypeID.AES128_CTS_HMAC_SHA256_128)
	for _, held := range []*ticket{s.usual(), s.mint("kafka/host", 2, etypeID.AES128_CTS_HMAC_SHA256_128, 0, time.Hour)} {
		proved, err := s.logIn(held)
		require.NoError(t, err)
		require.Equal(t, &alice, proved)
	}
}

func TestUnfitTicketIsRefused(t *testing.T) {
	s := newService(t)
	s.addKey("HTTP/host", 1, aes)
	s.addKey("kafka/host", 1, etypeID.RC4_HMAC)
	otherRealm, otherName, stolen := s.usual(), s.usual(), s.usual()
	otherRealm.client, otherName.client = Principal{alice.Components, "OTHER"}, Principal{[]string{"admin"}, "R"}
	stolen.sessionKey = otherName.sessionKey
	for held, cause := range map[*ticket]string{
		otherRealm: "another principal", otherName: "another principal", stolen: "session key",
		s.mint("HTTP/host", 1, aes, 0, time.Hour):               "no key of the broker",
		s.mint("kafka/host", 1, aes, -2*time.Hour, -time.Hour):  "expired",
		s.mint("kafka/host", 1, aes, time.Hour, 2*time.Hour):    "not yet valid",
		s.mint("kafka/host", 1, etypeID.RC4_HMAC, 0, time.Hour): "only AES",
	} {
		_, err := s.logIn(held)
		require.ErrorContains(t, err, cause)
	}
}

func TestOverheardLoginIsOfNoUseOnAnyListenerAtAnyTime(t *testing.T) {
	s, other := newService(t), newService(t)
	synctest.Test(t, func(t *testing.T) {
		_, token, err := initiate(s.usual(), nil)
		require.NoError(t, err)
		_, _, err = s.Begin().Step(token)
		require.NoError(t, err)
		for range 10 {
			_, err = s.logIn(s.usual())
			require.NoError(t, err)
			_, _, err = other.Begin().Step(token)
			require.ErrorContains(t, err, "repeats")
			time.Sleep(defaultClockSkew / 10)
		}
		time.Sleep(time.Second)
		_, _, err = s.Begin().Step(token)
		require.ErrorContains(t, err, "clockskew")
	})
}

func TestReplayCacheForgetsWhatIsTooOldToPass(t *testing.T) {
	var cache replayCache
	now := time.Now()
	require.NoError(t, cache.admit([]byte("a"), now, now.Add(time.Minute)))
	require.NoError(t, cache.admit([]byte("b"), now.Add(time.Hour), now.Add(2*time.Hour)))
	require.Len(t, cache.byMinute, 1)
}

func TestClientRefusesAReplyToAnotherLogin(t *testing.T) {
	s := newService(t)
	synctest.Test(t, func(t *testing.T) {
		held := s.usual()
		_, token, err := initiate(held, nil)
		require.NoError(t, err)
		reply, _, err := s.Begin().Step(token)
		require.NoError(t, err)
		time.Sleep(time.Millisecond)
		session, _, err := initiate(held, nil)
		require.NoError(t, err)
		_, _, err = session.Challenge(reply)
		require.ErrorContains(t, err, "has not proved")
	})
}

func TestWrapTokenMayBeRotatedButNotChangedOrReflected(t *testing.T) {
	sessionKey := newService(t).usual().sessionKey
	client, broker := &securityContext{key: sessionKey}, &securityContext{key: sessionKey, flags: fromAcceptorFlag}
	token, err := client.wrap([]byte(noSecurityLayer + "name"))
	require.NoError(t, err)
	require.Error(t, client.checkLayers(token))

	split := len(token) - 12
	rotated := slices.Concat(token[:gssapi.HdrLen], token[split:], token[gssapi.HdrLen:split])
	binary.BigEndian.PutUint16(rotated[6:], 12)
	require.NoError(t, broker.checkLayers(rotated))
	for i := range token {
		changed := slices.Clone(token)
		changed[i] ^= 1
		require.Error(t, broker.checkLayers(changed), "byte %d", i)
	}
	confidential, err := client.wrap([]byte{4, 0, 1, 0})
	require.NoError(t, err)
	require.ErrorContains(t, broker.checkLayers(confidential), "security layer")
}

func TestDamagedKeytabIsNamedAndNeverQuoted(t *testing.T) {
	s := newService(t)
	content, err := os.ReadFile(s.path)
	require.NoError(t, err)
	for size := range len(content) {
		require.NoError(t, os.WriteFile(s.path, content[:size], 0o600))
		_, err := readKeytab(s.path, s.service)
		require.ErrorContains(t, err, s.path)
		require.NotContains(t, err.Error(), "\x00")
		_, err = readCache(s.path)
		require.ErrorContains(t, err, s.path)
	}
	_, err = s.logIn(s.usual())
	require.NoError(t, err, "the earlier keys stay in use")
}

func TestTicketIsReplacedWhenDueAndOutlastsAnOutageOfTheKDC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked int
		var outage error
		store := &ticketStore{renewal: Renewal{WindowFactor: 0.5, MinInterval: time.Minute}, byHost: map[string]*heldTicket{}}
		store.fetch = func(string, string) (*ticket, error) {
			asked++
			return &ticket{start: time.Now(), end: time.Now().Add(time.Hour)}, outage
		}
		logInAfter := func(wait time.Duration, taken bool) int {
			time.Sleep(wait)
			_, confirm, err := store.get(context.Background(), "kafka", "host")
			require.NoError(t, err)
			if taken {
				confirm()
			}
			synctest.Wait()
			return asked
		}
		require.Equal(t, 1, logInAfter(0, true))
		require.Equal(t, 1, logInAfter(29*time.Minute, true))
		require.Equal(t, 2, logInAfter(2*time.Minute, true))
		require.Equal(t, 2, logInAfter(2*time.Minute, false))
		require.Equal(t, 3, logInAfter(0, true), "the broker refused the ticket")

		outage = errors.New("down")
		require.Equal(t, 4, logInAfter(40*time.Minute, true))
		require.Equal(t, 4, logInAfter(time.Second, true))
		time.Sleep(time.Hour)
		_, _, err := store.get(context.Background(), "kafka", "host")
		require.ErrorIs(t, err, ErrNoTicket)
	})
}

func FuzzTokens(f *testing.F) {
	s := newService(f)
	held := s.usual()
	_, request, err := initiate(held, nil)
	require.NoError(f, err)
	reply, _, err := s.Begin().Step(request)
	require.NoError(f, err)
	wrapped, err := (&securityContext{key: s.usual().sessionKey}).wrap([]byte(noSecurityLayer))
	require.NoError(f, err)
	for _, token := range [][]byte{request, reply, wrapped} {
		f.Add(token)
	}
	f.Fuzz(func(t *testing.T, token []byte) {
		_, proved, _ := s.Begin().Step(token)
		require.Nil(t, proved)
		require.Error(t, (&securityContext{key: held.sessionKey, flags: fromAcceptorFlag}).checkLayers(token))
		_, _, err := (&initiation{ticket: held}).Challenge(token)
		require.Error(t, err)
	})
}
