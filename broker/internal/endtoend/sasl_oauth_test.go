package endtoend

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

type claims = map[string]any

func goodClaims(changes claims) claims {
	all := claims{"sub": "alice", "iss": "provider", "aud": "kafka", "iat": time.Now().Unix() - 5, "exp": time.Now().Unix() + 3600}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all
}

func unsigned(t *testing.T, changes claims) string {
	payload, err := json.Marshal(goodClaims(changes))
	require.NoError(t, err)
	return base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + base64.RawURLEncoding.EncodeToString(payload) + "."
}

func bearer(token string) sasl.Mechanism { return oauth.Auth{Token: token}.AsMechanism() }

type signingKey struct{ jose.JSONWebKey }

func newSigningKey(t *testing.T, id string) signingKey {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return signingKey{jose.JSONWebKey{Key: private, KeyID: id}}
}

func (k signingKey) keySet(t *testing.T) []byte {
	set, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{k.Public()}})
	require.NoError(t, err)
	return set
}

func (k signingKey) sign(t *testing.T, changes claims) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: k.JSONWebKey}, nil)
	require.NoError(t, err)
	token, err := jwt.Signed(signer).Claims(goodClaims(changes)).Serialize()
	require.NoError(t, err)
	return token
}

func signedBy(location string) settings {
	return settings{
		"sasl.enabled.mechanisms": "OAUTHBEARER", "sasl.oauthbearer.jwks.endpoint.url": location,
		"sasl.oauthbearer.expected.issuer": "provider", "sasl.oauthbearer.expected.audience": "other,kafka",
	}
}

func TestSignedTokensAreCheckedAgainstAKeyFile(t *testing.T) {
	t.Parallel()
	key, path := newSigningKey(t, "one"), filepath.Join(t.TempDir(), "keys.json")
	require.NoError(t, os.WriteFile(path, key.keySet(t), 0o600))
	address := startSASL(t, signedBy("file:"+path))

	lifetime, err := logIn(t, wiretest.Dial(t, address), bearer(key.sign(t, nil)))
	require.NoError(t, err)
	require.InDelta(t, 3_600_000, lifetime, 120_000, "the login ends with the token")
	requireAdmitted(t, address, bearer(key.sign(t, claims{"iat": time.Now().Unix() + 60})))
	for name, token := range map[string]string{
		"ends first":     key.sign(t, claims{"iat": time.Now().Unix() + 7200}),
		"unsigned":       unsigned(t, nil),
		"another key":    newSigningKey(t, "one").sign(t, nil),
		"expired":        key.sign(t, claims{"exp": time.Now().Unix() - 60}),
		"not yet valid":  key.sign(t, claims{"nbf": time.Now().Unix() + 600}),
		"no expiry":      key.sign(t, claims{"exp": nil}),
		"no user":        key.sign(t, claims{"sub": nil}),
		"wrong issuer":   key.sign(t, claims{"iss": "stranger"}),
		"wrong audience": key.sign(t, claims{"aud": "mail"}),
		"not a token":    "nonsense",
	} {
		requireRefused(t, address, bearer(token), name)
	}
	requireRefused(t, address, oauth.Auth{Token: key.sign(t, nil), Zid: "bob"}.AsMechanism())
}

func TestRotatedKeyIsFetchedFromTheProvider(t *testing.T) {
	t.Parallel()
	old, fresh := newSigningKey(t, "old"), newSigningKey(t, "fresh")
	var published atomic.Value
	published.Store(old.keySet(t))
	address := startSASL(t, signedBy(serveKeys(t, httptest.NewServer, &published).URL))
	requireAdmitted(t, address, bearer(old.sign(t, nil)))

	published.Store(fresh.keySet(t))
	requireAdmitted(t, address, bearer(fresh.sign(t, nil)))
	requireRefused(t, address, bearer(old.sign(t, nil)))
}

func TestKeyThatIsReplacedUnderItsIDIsFetched(t *testing.T) {
	t.Parallel()
	old, fresh := newSigningKey(t, "same"), newSigningKey(t, "same")
	var published atomic.Value
	published.Store(old.keySet(t))
	address := startSASL(t, signedBy(serveKeys(t, httptest.NewServer, &published).URL))
	published.Store(fresh.keySet(t))
	requireAdmitted(t, address, bearer(fresh.sign(t, nil)))
	requireRefused(t, address, bearer(old.sign(t, nil)))
}

func TestProviderIsCheckedAgainstTheTrustStoreInJAAS(t *testing.T) {
	t.Parallel()
	key := newSigningKey(t, "one")
	var published atomic.Value
	published.Store(key.keySet(t))
	provider, path := serveKeys(t, httptest.NewTLSServer, &published), filepath.Join(t.TempDir(), "provider.pem")
	require.NoError(t, os.WriteFile(path, keytest.PEM("CERTIFICATE", provider.Certificate().Raw), 0o600))
	all := signedBy(provider.URL)
	all["listeners"] = "SASL_PLAINTEXT://127.0.0.1:0"
	_, err := broker.Start(t.Context(), broker.Config{Ephemeral: true, Settings: all})
	require.ErrorContains(t, err, "certificate")

	all[onListener+"oauthbearer.sasl.jaas.config"] = oauthModule + `ssl.truststore.location="` + filepath.ToSlash(path) + `";`
	requireAdmitted(t, startSASL(t, all), bearer(key.sign(t, nil)))
}

func serveKeys(t *testing.T, listen func(http.Handler) *httptest.Server, published *atomic.Value) *httptest.Server {
	provider := listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(published.Load().([]byte)) }))
	t.Cleanup(provider.Close)
	return provider
}

type warnings struct{ atomic.Int32 }

func (w *warnings) Write(line []byte) (int, error) {
	w.Add(int32(strings.Count(string(line), "unsecured tokens")))
	return len(line), nil
}

func TestUnsecuredTokensAreTakenWithAWarning(t *testing.T) {
	t.Parallel()
	var warned warnings
	address := startSASL(t, settings{
		"sasl.enabled.mechanisms":                   "OAUTHBEARER",
		onListener + "oauthbearer.sasl.jaas.config": oauthModule + `unsecuredValidatorRequiredScope="read";`,
	}, brokertest.Log(&warned, "warn"))
	requireAdmitted(t, address, bearer(unsigned(t, claims{"scope": []string{"write", "read"}})))
	requireRefused(t, address, bearer(unsigned(t, claims{"scope": "write"})))
	requireRefused(t, address, bearer(unsigned(t, claims{"scope": "read", "exp": time.Now().Unix() - 1})))
	require.EqualValues(t, 1, warned.Load())
}

func TestBrokersLogInToEachOtherToReplicate(t *testing.T) {
	t.Parallel()
	key := newSigningKey(t, "one")
	keys, token := key.keySet(t), key.sign(t, nil)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id == "node" && secret == "key" && r.FormValue("grant_type") == "client_credentials" {
			_ = json.NewEncoder(w).Encode(claims{"access_token": token})
		} else {
			_, _ = w.Write(keys)
		}
	}))
	t.Cleanup(provider.Close)
	granted := signedBy(provider.URL)
	granted["sasl.oauthbearer.token.endpoint.url"] = provider.URL
	granted[onListener+"oauthbearer.sasl.jaas.config"] = oauthModule + `clientId="node" clientSecret="key";`

	for name, test := range map[string]struct {
		settings settings
		client   sasl.Mechanism
	}{
		"SCRAM": {settings{
			"sasl.mechanism.inter.broker.protocol":        "SCRAM-SHA-512",
			onListener + "scram-sha-512.sasl.jaas.config": `org.apache.kafka.common.security.scram.ScramLoginModule required username="alice" password="wonder";`,
		}, plainAs("alice", "wonder")},
		"granted token": {granted, bearer(token)},
		"unsecured token": {settings{
			"sasl.enabled.mechanisms":                   "OAUTHBEARER",
			onListener + "oauthbearer.sasl.jaas.config": oauthModule + `unsecuredLoginStringClaim_sub="node";`,
		}, bearer(unsigned(t, nil))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topic := broker.Topic{Name: "t", Partitions: 2, Replicas: 2, Settings: settings{"min.insync.replicas": "2"}}
			conn := requireAdmitted(t, startSASL(t, test.settings, brokertest.Brokers(2), brokertest.Topics(topic)), test.client)
			var builder protocol.Builder
			builder.Add(protocol.Record{Timestamp: -1})
			partition := kmsg.ProduceRequestTopicPartition{Records: builder.Finish()}
			for _, described := range wiretest.Ask[*kmsg.MetadataResponse](t, conn, 9, kmsg.NewPtrMetadataRequest()).Topics[0].Partitions {
				if described.Leader == 1 {
					partition.Partition = described.Partition
				}
			}
			request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{partition}}}}
			require.Zero(t, wiretest.Ask[*kmsg.ProduceResponse](t, conn, 9, request).Topics[0].Partitions[0].ErrorCode)
		})
	}
}

func TestKeysOfAFormerLocationAreNoLongerTrusted(t *testing.T) {
	t.Parallel()
	publish := func(key signingKey) string {
		path := filepath.Join(t.TempDir(), "keys.json")
		require.NoError(t, os.WriteFile(path, key.keySet(t), 0o600))
		return "file:" + path
	}
	old, fresh := newSigningKey(t, "old"), newSigningKey(t, "fresh")
	address := startSASL(t, signedBy(publish(old)))
	conn := wiretest.Dial(t, address)
	_, err := logIn(t, conn, bearer(old.sign(t, nil)))
	require.NoError(t, err)

	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: onListener + "sasl.oauthbearer.jwks.endpoint.url", Value: new(publish(fresh))}},
	}}}
	require.Zero(t, wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, conn, 1, request).Resources[0].ErrorCode)
	requireRefused(t, address, bearer(old.sign(t, nil)))
	requireAdmitted(t, address, bearer(fresh.sign(t, nil)))
}
