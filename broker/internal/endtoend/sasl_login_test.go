package endtoend

import (
	"encoding/binary"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	oauthModule = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
	onListener  = "listener.name.sasl_plaintext."
)

func saslSettings(extra settings) settings {
	all := settings{
		"listeners":                           "SASL_PLAINTEXT://127.0.0.1:0",
		"sasl.enabled.mechanisms":             "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		onListener + "plain.sasl.jaas.config": plainModule + `user_alice="wonder" user_bob="builder";`,
		"klamm.scram.users":                   `alice="wonder" "a,b=c"="odd"`,

		"connection.failed.authentication.delay.ms": "0",
	}
	maps.Copy(all, extra)
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

func startSASL(t *testing.T, extra settings, options ...brokertest.Option) string {
	return brokertest.Start(t, append(options, brokertest.Settings(saslSettings(extra)))...).Addrs()[0]
}

func plainAs(user, password string) sasl.Mechanism {
	return plain.Auth{User: user, Pass: password}.AsMechanism()
}

func handshake(t *testing.T, conn *wiretest.Conn, version int16, mechanism string) error {
	return kerr.ErrorForCode(wiretest.Ask[*kmsg.SASLHandshakeResponse](t, conn, version, &kmsg.SASLHandshakeRequest{Mechanism: mechanism}).ErrorCode)
}

func authenticate(t *testing.T, conn *wiretest.Conn, token []byte) *kmsg.SASLAuthenticateResponse {
	return wiretest.Ask[*kmsg.SASLAuthenticateResponse](t, conn, 1, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: token})
}

// logIn returns the session's lifetime in milliseconds.
func logIn(t *testing.T, conn *wiretest.Conn, mechanism sasl.Mechanism) (int64, error) {
	if err := handshake(t, conn, 1, mechanism.Name()); err != nil {
		return 0, err
	}
	session, token, err := mechanism.Authenticate(t.Context(), "")
	require.NoError(t, err)
	for {
		response := authenticate(t, conn, token)
		if response.ErrorCode != 0 {
			return 0, kerr.ErrorForCode(response.ErrorCode)
		}
		var done bool
		if done, token, err = session.Challenge(response.SASLAuthBytes); done {
			return response.SessionLifetimeMillis, err
		} else if err != nil {
			token = []byte{1} // how a client acknowledges the refusal of a bearer token
		}
	}
}

func served(conn *wiretest.Conn) bool {
	_, err := conn.Request(kmsg.NewPtrMetadataRequest())
	return err == nil
}

func requireAdmitted(t *testing.T, address string, mechanism sasl.Mechanism) *wiretest.Conn {
	t.Helper()
	conn := wiretest.Dial(t, address)
	_, err := logIn(t, conn, mechanism)
	require.NoError(t, err)
	require.True(t, served(conn))
	return conn
}

func requireRefused(t *testing.T, address string, mechanism sasl.Mechanism, why ...any) {
	t.Helper()
	conn := wiretest.Dial(t, address)
	_, err := logIn(t, conn, mechanism)
	require.ErrorIs(t, err, kerr.SaslAuthenticationFailed, why...)
	require.False(t, served(conn))
}

func passwordMechanisms(user, password, actingAs string) []sasl.Mechanism {
	s := scram.Auth{User: user, Pass: password, Zid: actingAs}
	return []sasl.Mechanism{plain.Auth{User: user, Pass: password, Zid: actingAs}.AsMechanism(), s.AsSha256Mechanism(), s.AsSha512Mechanism()}
}

func TestOnlyTheRightPasswordLogsIn(t *testing.T) {
	t.Parallel()
	address := startSASL(t, nil)
	for _, mechanism := range passwordMechanisms("alice", "wonder", "") {
		requireAdmitted(t, address, mechanism)
	}
	requireAdmitted(t, address, scram.Auth{User: "a,b=c", Pass: "odd"}.AsSha256Mechanism())
	for _, wrong := range [][3]string{{"alice", "wander"}, {"nobody", "wonder"}, {"alice", "wonder", "bob"}} {
		for _, mechanism := range passwordMechanisms(wrong[0], wrong[1], wrong[2]) {
			requireRefused(t, address, mechanism, wrong)
		}
	}
	requireRefused(t, address, scram.Auth{User: "alice", Pass: "wonder", IsToken: true}.AsSha256Mechanism())
}

func TestHandshakeV0IsFollowedByBareTokens(t *testing.T) {
	t.Parallel()
	address := startSASL(t, nil)
	for password, admitted := range map[string]bool{"wonder": true, "wander": false} {
		for _, mechanism := range passwordMechanisms("alice", password, "") {
			conn := wiretest.Dial(t, address)
			require.NoError(t, handshake(t, conn, 0, mechanism.Name()))
			session, token, err := mechanism.Authenticate(t.Context(), "")
			for done := false; !done && err == nil; {
				_, _ = conn.Write(kbin.AppendBytes(nil, token))
				var size uint32
				if err = binary.Read(conn, binary.BigEndian, &size); err == nil {
					answer := make([]byte, size)
					_, _ = io.ReadFull(conn, answer)
					done, token, err = session.Challenge(answer)
				}
			}
			require.Equal(t, admitted, err == nil, mechanism.Name())
			require.Equal(t, admitted, served(conn))
		}
	}
}

func TestFinalReplyHasEmptyBytesAndNotNull(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, startSASL(t, nil))
	require.NoError(t, handshake(t, conn, 1, "PLAIN"))
	require.NoError(t, conn.Send(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00wonder")}))
	reply := make([]byte, 16)
	_, err := io.ReadFull(conn, reply)
	require.NoError(t, err)
	require.Equal(t, make([]byte, 8), reply[8:])
}

func TestUnknownMechanismIsToldWhatIsOffered(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, startSASL(t, nil))
	response := wiretest.Ask[*kmsg.SASLHandshakeResponse](t, conn, 1, &kmsg.SASLHandshakeRequest{Mechanism: "GSSAPI"})
	require.Equal(t, kerr.UnsupportedSaslMechanism.Code, response.ErrorCode)
	require.Equal(t, []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, response.SupportedMechanisms)
	require.False(t, served(conn))
}

func TestHandshakeIsIllegalWithoutSASLOrAfterALoginThatLasts(t *testing.T) {
	t.Parallel()
	for _, conn := range []*wiretest.Conn{
		wiretest.Dial(t, brokertest.Start(t).Addrs()[0]),
		requireAdmitted(t, startSASL(t, nil), plainAs("alice", "wonder")),
	} {
		require.ErrorIs(t, handshake(t, conn, 1, "PLAIN"), kerr.IllegalSaslState)
		require.Equal(t, kerr.IllegalSaslState.Code, authenticate(t, conn, nil).ErrorCode)
		require.True(t, served(conn))
	}
}

func TestNoAPIAnswersBeforeLogin(t *testing.T) {
	t.Parallel()
	address := startSASL(t, nil, brokertest.Topic("classified", 1))
	rows := wiretest.Ask[*kmsg.ApiVersionsResponse](t, wiretest.Dial(t, address), 0, new(kmsg.ApiVersionsRequest)).ApiKeys
	require.Greater(t, len(rows), 20)
	for _, row := range rows {
		key := kmsg.Key(row.ApiKey)
		for _, version := range []int16{row.MinVersion, row.MaxVersion} {
			request := key.Request()
			request.SetVersion(version)
			if key != kmsg.ApiVersions && key != kmsg.SASLHandshake {
				_, err := wiretest.Dial(t, address).Request(request)
				require.ErrorIs(t, err, io.EOF, "%s v%d", key.Name(), version)
			}

			// Halfway through a login Kafka answers with an error, and then closes.
			conn := wiretest.Dial(t, address)
			require.NoError(t, handshake(t, conn, 1, "PLAIN"))
			require.NoError(t, conn.Send(request))
			reply, err := io.ReadAll(conn)
			require.NoError(t, err)
			require.NotContains(t, string(reply), "classified")
			require.NotContains(t, string(reply), "127.0.0.1")
			require.NotContains(t, string(reply), "alice")
		}
	}
}

func TestLargeFrameIsRefusedBeforeLogin(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, startSASL(t, nil))
	_, err := conn.Write(kbin.AppendInt32(nil, 512<<10+1))
	require.NoError(t, err)
	_, err = conn.Receive(new(kmsg.ApiVersionsRequest))
	require.ErrorIs(t, err, io.EOF)
}

func TestLoginIsRepeatedOnlyAsTheSameUserAndMechanism(t *testing.T) {
	t.Parallel()
	address := startSASL(t, settings{"connections.max.reauth.ms": "3600000"})
	alice := plainAs("alice", "wonder")
	conn := requireAdmitted(t, address, alice)
	lifetime, err := logIn(t, conn, alice)
	require.NoError(t, err)
	require.EqualValues(t, 3_600_000, lifetime)
	require.True(t, served(conn))

	for _, other := range []sasl.Mechanism{plainAs("bob", "builder"), plainAs("alice", "wander"), passwordMechanisms("alice", "wonder", "")[1]} {
		conn := requireAdmitted(t, address, alice)
		_, err := logIn(t, conn, other)
		require.ErrorIs(t, err, kerr.SaslAuthenticationFailed)
		require.False(t, served(conn))
	}
}

func TestExpiredLoginClosesTheConnection(t *testing.T) {
	t.Parallel()
	conn := wiretest.Dial(t, startSASL(t, settings{onListener + "plain.connections.max.reauth.ms": "20"}))
	lifetime, err := logIn(t, conn, plainAs("alice", "wonder"))
	require.NoError(t, err)
	require.EqualValues(t, 20, lifetime)
	require.Eventually(t, func() bool { return !served(conn) }, time.Minute, 5*time.Millisecond)
}

func TestUsersComeFromTheListenersSectionOfAJAASFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "jaas.conf")
	file := `KafkaServer { M user_general="g"; }; sasl_plaintext.KafkaServer { M user_own="o"; };`
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(file, "M ", plainModule)), 0o600))
	address := startSASL(t, settings{"java.security.auth.login.config": path, onListener + "plain.sasl.jaas.config": ""})
	requireAdmitted(t, address, plainAs("own", "o"))
	requireRefused(t, address, plainAs("general", "g"))
}

func TestSettingThatCannotBeHonouredStopsTheStart(t *testing.T) {
	t.Parallel()
	for expected, extra := range map[string]settings{
		"Kerberos":                             {"sasl.enabled.mechanisms": ""},
		"sasl.mechanism.inter.broker.protocol": {"sasl.mechanism.inter.broker.protocol": "GSSAPI"},
		"PLAIN has no users":                   {onListener + "plain.sasl.jaas.config": ""},
		"must name the module":                 {onListener + "plain.sasl.jaas.config": `com.example.Ldap required password="hunter2";`},
		"line 1":                               {onListener + "plain.sasl.jaas.config": plainModule + `user_a="hunter2"`},
		"com.example.Handler":                  {onListener + "plain.sasl.server.callback.handler.class": "com.example.Handler"},
		"jwks.endpoint.url":                    {"sasl.enabled.mechanisms": "OAUTHBEARER"},
		"expected.audience":                    {"sasl.enabled.mechanisms": "OAUTHBEARER", "sasl.oauthbearer.jwks.endpoint.url": "file:keys.json"},
		"klamm.scram.users":                    {"klamm.scram.users": "alice:hunter2"},
	} {
		_, err := broker.Start(t.Context(), broker.Config{Ephemeral: true, Settings: saslSettings(extra)})
		require.ErrorContains(t, err, expected)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
