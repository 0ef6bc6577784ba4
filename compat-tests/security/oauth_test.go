package security

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

type object = map[string]any

type signingKey struct {
	id string
	*rsa.PrivateKey
}

func newSigningKey(id string) signingKey {
	return signingKey{id, keytest.Must(rsa.GenerateKey(rand.Reader, 2048))}
}

// keySet has the padding and the sign byte that some providers write.
func keySet(keys ...signingKey) []byte {
	members := []object{}
	for _, key := range keys {
		members = append(members, object{
			"kty": "RSA", "kid": key.id, "use": "sig", "e": "AQAB",
			"n":   base64.StdEncoding.EncodeToString(append([]byte{0}, key.N.Bytes()...)),
			"x5t": base64.URLEncoding.EncodeToString(make([]byte, 20)),
		})
	}
	return keytest.Must(json.Marshal(object{"keys": members}))
}

func (k signingKey) token(issuedIn time.Duration) string {
	encode := func(part object) string {
		return base64.RawURLEncoding.EncodeToString(keytest.Must(json.Marshal(part)))
	}
	signed := encode(object{"alg": "RS256", "kid": k.id}) + "." + encode(object{
		"sub": "alice", "iss": "provider", "aud": "kafka", "iat": time.Now().Add(issuedIn).Unix(), "exp": time.Now().Add(time.Hour).Unix(),
	})
	sum := sha256.Sum256([]byte(signed))
	return signed + "." + base64.RawURLEncoding.EncodeToString(keytest.Must(rsa.SignPKCS1v15(nil, k.PrivateKey, crypto.SHA256, sum[:])))
}

// admitted logs in ten times with each token, all at once, and counts the successes of each.
func admitted(t *testing.T, address string, tokens ...string) []int32 {
	counts := make([]int32, len(tokens))
	var logins sync.WaitGroup
	for i := range 10 * len(tokens) {
		conn := wiretest.Dial(t, address)
		wiretest.Ask[*kmsg.SASLHandshakeResponse](t, conn, 1, &kmsg.SASLHandshakeRequest{Mechanism: "OAUTHBEARER"})
		logins.Go(func() {
			response, err := conn.Request(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("n,,\x01auth=Bearer " + tokens[i%len(tokens)] + "\x01\x01")})
			// A refusal begins as a challenge.
			if answer, _ := response.(*kmsg.SASLAuthenticateResponse); err == nil && answer.ErrorCode == 0 && len(answer.SASLAuthBytes) == 0 {
				atomic.AddInt32(&counts[i%len(tokens)], 1)
			}
		})
	}
	logins.Wait()
	return counts
}

func TestSigningKeysFollowTheProvider(t *testing.T) {
	const refresh, latency = time.Second, 200 * time.Millisecond
	old, fresh := newSigningKey("old"), newSigningKey("fresh")
	onBoth(t, func(t *testing.T, start starter, isKafka bool) {
		var published atomic.Pointer[[]byte] // nil while the provider is down
		var fetches atomic.Int32
		published.Store(new(keySet(old)))
		provider := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fetches.Add(1)
			answer := published.Load()
			if time.Sleep(latency); answer == nil {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			_, _ = w.Write(*answer)
		}))
		t.Cleanup(provider.Close)

		const prefix = "listener.name.oauth.oauthbearer.sasl."
		node := start(t, rig.Options{
			Listeners: map[string]string{"OAUTH": "SASL_PLAINTEXT"},
			JVMFlags:  []string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + provider.URL},
			Settings: map[string]string{
				"sasl.enabled.mechanisms": "OAUTHBEARER", "sasl.oauthbearer.expected.issuer": "provider", "sasl.oauthbearer.expected.audience": "kafka",
				"sasl.oauthbearer.jwks.endpoint.url": provider.URL, "sasl.oauthbearer.jwks.endpoint.refresh.ms": "1000",
				"sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms": "200",
				prefix + "server.callback.handler.class":              "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler",
				prefix + "jaas.config": `org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="node" ` +
					`ssl.truststore.type="PEM" ssl.truststore.location="` + newFile(t, keytest.PEM("CERTIFICATE", provider.Certificate().Raw)) + `";`,
			},
		}).Nodes[0]

		// Kafka fetches on a timer, and has taken up one answer once it asks for the next. Klamm needs only the time to pass.
		publish := func(answer *[]byte) {
			published.Store(answer)
			since, before := time.Now(), fetches.Load()
			node.Await("the refresh time", func() bool { return time.Since(since) > refresh && (!isKafka || fetches.Load() >= before+3) })
		}
		address := node.Listeners["OAUTH"]
		require.Equal(t, []int32{10, 10, 0}, admitted(t, address, old.token(0), old.token(time.Minute), old.token(2*time.Hour)), "iat may be ahead, but not of exp")

		publish(new(keySet(fresh)))
		require.Equal(t, []int32{0, 10}, admitted(t, address, old.token(0), fresh.token(0)))

		publish(nil)
		require.Equal(t, []int32{0, 10}, admitted(t, address, old.token(0), fresh.token(0)), "the provider is down")

		publish(new(keySet()))
		require.Equal(t, []int32{0, 0}, admitted(t, address, old.token(0), fresh.token(0)), "the provider has no key left")
	})
}
