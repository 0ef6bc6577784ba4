package endtoend

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func withStores(keys, trusted string) brokertest.Option {
	return brokertest.Settings(settings{
		"listeners": "SSL://127.0.0.1:0", "ssl.client.auth": "required",
		"ssl.keystore.location": keys, "ssl.keystore.password": keytest.Password,
		"ssl.truststore.location": trusted, "ssl.truststore.password": keytest.Password,
	})
}

// shownTo returns the name in the broker's certificate, or "" if it refuses the client.
func shownTo(t *testing.T, address string, client *keytest.Party) string {
	conn := tls.Client(wiretest.Dial(t, address).Conn, client.Client())
	if !servedOverTLS(wiretest.New(conn)) {
		return ""
	}
	return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
}

// sighting is a log that waits for a text.
type sighting struct {
	text string
	seen chan struct{}
}

func sight(text string) *sighting { return &sighting{text, make(chan struct{}, 100)} }

func (s *sighting) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(s.text)) {
		s.seen <- struct{}{}
	}
	return len(line), nil
}

func (s *sighting) await(t *testing.T) {
	select {
	case <-s.seen:
	case <-time.After(time.Minute):
		require.Fail(t, "the log never said: "+s.text)
	}
}

func TestAlterToTheSamePathReadsTheStoreEveryTime(t *testing.T) {
	t.Parallel()
	for _, format := range keytest.Formats {
		authority := keytest.Issue(nil, "authority")
		keys, trusted := storeFile(t, format.KeyStore(keytest.Issue(authority, "first"))), storeFile(t, format.TrustStore(authority))
		address := brokertest.Start(t, withStores(keys, trusted)).Addrs()[0]
		admin := wiretest.New(tls.Client(wiretest.Dial(t, address).Conn, keytest.Issue(authority, "admin").Client()))
		require.True(t, servedOverTLS(admin))
		replace := func(store, path string, content []byte) int16 {
			require.NoError(t, os.WriteFile(path, content, 0o600))
			return wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, admin, 1, &kmsg.IncrementalAlterConfigsRequest{
				Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
					ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
					Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "listener.name.ssl.ssl." + store + ".location", Value: &path}},
				}},
			}).Resources[0].ErrorCode
		}
		for round := range 3 {
			name, former := fmt.Sprint(format, round), keytest.Issue(authority, "client")
			require.Zero(t, replace("keystore", keys, format.KeyStore(keytest.Issue(authority, name))))
			require.Equal(t, name, shownTo(t, address, former))

			authority = keytest.Issue(nil, "authority")
			require.Zero(t, replace("truststore", trusted, format.TrustStore(authority)))
			require.Empty(t, shownTo(t, address, former))

			require.NotZero(t, replace("keystore", keys, []byte("nonsense")))
			require.Equal(t, name, shownTo(t, address, keytest.Issue(authority, "client")))
		}
	}
}

func TestRunningBrokerTakesUpARenewedFile(t *testing.T) {
	t.Parallel()
	const format keytest.Format = "PEM"
	authority, log := keytest.Issue(nil, "authority"), sight("the store has changed")
	keys := storeFile(t, format.KeyStore(keytest.Issue(authority, "first")))
	address := brokertest.Start(t, withStores(keys, storeFile(t, format.TrustStore(authority))), brokertest.Log(log, "info")).Addrs()[0]
	require.NoError(t, os.WriteFile(keys, format.KeyStore(keytest.Issue(authority, "renewed")), 0o600))
	log.await(t)
	require.Equal(t, "renewed", shownTo(t, address, keytest.Issue(authority, "client")))
}

func TestClientThatJavaWouldAdmitIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	const format keytest.Format = "PEM"
	authority, lapsed := keytest.Issue(nil, "authority"), keytest.Issue(nil, "lapsed", keytest.Expired)
	stores := withStores(storeFile(t, format.KeyStore(keytest.Issue(authority, "node"))), storeFile(t, format.TrustStore(authority, lapsed)))
	for reason, client := range map[string]*keytest.Party{
		"SHA-1 and MD5 are refused":              keytest.Issue(authority, "client", keytest.SHA1),
		`the authority \"CN=lapsed\" expired on`: keytest.Issue(lapsed, "client"),
	} {
		log := sight(reason)
		cluster := brokertest.Start(t, stores, brokertest.HTTP(), brokertest.Log(log, "info"))
		for _, address := range []string{cluster.Addrs()[0], cluster.HTTPAddr()} {
			require.Empty(t, shownTo(t, address, client))
			log.await(t)
		}
	}
}
