package endtoend

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/auth/trust"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

var (
	authority    = keytest.Issue(nil, "authority")
	nodeIdentity = keytest.Issue(authority, "node")
)

func storeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "store")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// tlsSettings lays settings over those of an SSL listener whose PEM has lost its line breaks.
func tlsSettings(extra settings) settings {
	all := settings{
		"listeners": "SSL://127.0.0.1:0", "ssl.keystore.type": "PEM",
		"ssl.keystore.key":               strings.ReplaceAll(nodeIdentity.KeyPEM(), "\n", " "),
		"ssl.keystore.certificate.chain": strings.ReplaceAll(nodeIdentity.CertificatePEM(), "\n", " "),
		"ssl.truststore.certificates":    authority.CertificatePEM(),
	}
	if extra["ssl.keystore.location"] != "" {
		delete(all, "ssl.keystore.key")
		delete(all, "ssl.keystore.certificate.chain")
		delete(all, "ssl.keystore.type")
	}
	if extra["ssl.truststore.location"] != "" {
		delete(all, "ssl.truststore.certificates")
	}
	maps.Copy(all, extra)
	return all
}

func dialTLS(t *testing.T, address string, as *keytest.Party) *wiretest.Conn {
	c := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	c.RootCAs.AddCert(authority.Certificate)
	if as != nil {
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &tls.Certificate{Certificate: [][]byte{as.Raw}, PrivateKey: as.Key}, nil
		}
	}
	return wiretest.New(tls.Client(wiretest.Dial(t, address).Conn, c))
}

func servedOverTLS(conn *wiretest.Conn) bool {
	_, err := conn.Request(new(kmsg.ApiVersionsRequest))
	return err == nil
}

func jksFile(t *testing.T, fill func(keystore.KeyStore) error) string {
	store := keystore.New()
	require.NoError(t, fill(store))
	var out bytes.Buffer
	require.NoError(t, store.Store(&out, []byte("store secret")))
	return storeFile(t, out.Bytes())
}

func TestEveryStoreFormatServesAndChecksClients(t *testing.T) {
	t.Parallel()
	encrypted := string(keytest.PEM("ENCRYPTED PRIVATE KEY", keytest.Must(pkcs8.MarshalPrivateKey(nodeIdentity.Key, []byte("key secret"), nil))))
	for name, stores := range map[string]settings{
		"PEM text": {},
		"PEM files": {
			"ssl.keystore.location": storeFile(t, []byte(authority.CertificatePEM()+encrypted+nodeIdentity.CertificatePEM())), "ssl.key.password": "key secret",
			"ssl.truststore.location": storeFile(t, []byte(authority.CertificatePEM())),
		},
		"PKCS#12 under the default type": {
			"ssl.keystore.location":   storeFile(t, keytest.Must(pkcs12.Modern.Encode(nodeIdentity.Key, nodeIdentity.Certificate, []*x509.Certificate{authority.Certificate}, "a"))),
			"ssl.truststore.location": storeFile(t, keytest.Must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority.Certificate}, "b"))),
			"ssl.keystore.password":   "a", "ssl.truststore.password": "b",
		},
		"JKS with no password for the trust store": {
			"ssl.keystore.location": jksFile(t, func(store keystore.KeyStore) error {
				chain := []keystore.Certificate{{Type: "X.509", Content: nodeIdentity.Raw}}
				return store.SetPrivateKeyEntry("node", keystore.PrivateKeyEntry{PrivateKey: nodeIdentity.KeyDER(), CertificateChain: chain}, []byte("key secret"))
			}),
			"ssl.truststore.location": jksFile(t, func(store keystore.KeyStore) error {
				return store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: authority.Raw}})
			}),
			"ssl.keystore.password": "store secret", "ssl.key.password": "key secret",
		},
	} {
		address := brokertest.Start(t, brokertest.Settings(tlsSettings(stores)), brokertest.Setting("ssl.client.auth", "required")).Addrs()[0]
		require.True(t, servedOverTLS(dialTLS(t, address, keytest.Issue(authority, "client"))), name)
		require.False(t, servedOverTLS(dialTLS(t, address, keytest.Issue(keytest.Issue(nil, "authority"), "client"))), name)
		require.False(t, servedOverTLS(dialTLS(t, address, nil)), name)
		require.False(t, servedOverTLS(wiretest.Dial(t, address)), name)
	}
}

type lastRequest struct{ atomic.Value }

func (l *lastRequest) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(`"message":"request"`)) {
		l.Store(string(line))
	}
	return len(line), nil
}

func TestCertificateGivesThePrincipal(t *testing.T) {
	t.Parallel()
	var traced lastRequest
	inTest := func(c *x509.Certificate) { c.Subject.Organization = []string{"Test"} }
	address := brokertest.Start(t, brokertest.Log(&traced, "trace"), brokertest.Settings(tlsSettings(settings{
		"ssl.client.auth": "requested", "listener.name.ssl.ssl.principal.mapping.rules": "RULE:CN=(A.*),O=Test/$1/L",
	}))).Addrs()[0]
	for principal, client := range map[string]*keytest.Party{"User:ada": keytest.Issue(authority, "Ada", inTest), "User:ANONYMOUS": nil} {
		require.True(t, servedOverTLS(dialTLS(t, address, client)))
		require.Contains(t, traced.Load(), `"principal":"`+principal+`"`)
	}
	require.False(t, servedOverTLS(dialTLS(t, address, keytest.Issue(authority, "Bob", inTest))), "no rule matches")
}

func TestSASLListenerAsksForCertificatesOnlyByItsOwnName(t *testing.T) {
	t.Parallel()
	for key, servedWithout := range map[string]bool{"ssl.client.auth": true, "listener.name.sasl_ssl.ssl.client.auth": false} {
		address := brokertest.Start(t, brokertest.Settings(tlsSettings(settings{
			"listeners": "SASL_SSL://127.0.0.1:0", "sasl.enabled.mechanisms": "SCRAM-SHA-256", key: "required",
		}))).Addrs()[0]
		require.Equal(t, servedWithout, servedOverTLS(dialTLS(t, address, nil)))
		_, err := dialTLS(t, address, nodeIdentity).Request(kmsg.NewPtrMetadataRequest())
		require.Error(t, err, "a certificate does not stand in for the login")
	}
}

func TestKeyStoreIsReplacedWhileTheBrokerRuns(t *testing.T) {
	t.Parallel()
	storeOf := func(p *keytest.Party) string { return storeFile(t, []byte(p.KeyPEM()+p.CertificatePEM())) }
	address := brokertest.Start(t, brokertest.Settings(tlsSettings(settings{"ssl.keystore.location": storeOf(nodeIdentity)}))).Addrs()[0]
	renewed := storeOf(keytest.Issue(authority, "renewed"))
	for _, path := range []string{renewed, renewed + ".missing"} {
		response := wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, dialTLS(t, address, nil), 1, &kmsg.IncrementalAlterConfigsRequest{
			Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
				ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
				Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "listener.name.ssl.ssl.keystore.location", Value: &path}},
			}},
		})
		require.Equal(t, path == renewed, response.Resources[0].ErrorCode == 0, "a store that cannot be read is refused")
		conn := dialTLS(t, address, nil)
		require.True(t, servedOverTLS(conn))
		require.Equal(t, "renewed", conn.Conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName)
	}
}

func TestUnusableStoreStopsTheStart(t *testing.T) {
	t.Parallel()
	for expected, extra := range map[string]settings{
		"no certificate matches":  {"ssl.keystore.certificate.chain": authority.CertificatePEM()},
		"ssl.keystore.location":   {"ssl.keystore.location": filepath.Join(t.TempDir(), "absent")},
		"the password is wrong":   {"ssl.keystore.location": storeFile(t, keytest.Must(pkcs12.Modern.Encode(nodeIdentity.Key, nodeIdentity.Certificate, nil, "a"))), "ssl.keystore.password": "b"},
		"it holds no certificate": {"ssl.truststore.certificates": "nothing"},
		"ssl.enabled.protocols":   {"ssl.enabled.protocols": "TLSv1.1"},
		"ssl.cipher.suites":       {"ssl.cipher.suites": "TLS_NULL_WITH_NULL_NULL"},
	} {
		_, err := broker.Start(t.Context(), broker.Config{Ephemeral: true, Settings: tlsSettings(extra)})
		require.ErrorContains(t, err, expected)
	}
}

func TestNodeChecksAnothersCertificate(t *testing.T) {
	t.Parallel()
	check := func(extra settings, host string, shown *keytest.Party) error {
		loaded, _, err := config.Load(config.Sources{Overrides: tlsSettings(extra)})
		require.NoError(t, err)
		stores := keytest.Must(trust.Open(func() *config.Settings { return loaded }, zerolog.Nop()))
		defer stores.Close()
		return stores.Client("SSL", host).VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{shown.Certificate}})
	}
	anyHost := settings{"ssl.endpoint.identification.algorithm": ""}
	require.NoError(t, check(nil, "127.0.0.1", nodeIdentity))
	require.NoError(t, check(nil, "kafka-1", keytest.Issue(authority, "kafka-1", func(c *x509.Certificate) { c.IPAddresses = nil })), "the common name counts if there is no other")
	require.Error(t, check(nil, "node", nodeIdentity))
	require.NoError(t, check(anyHost, "elsewhere", nodeIdentity))
	require.Error(t, check(anyHost, "127.0.0.1", keytest.Issue(nil, "node")))
}

func TestClusterRunsOverTLSAndSASLAlone(t *testing.T) {
	t.Parallel()
	const login = `org.apache.kafka.common.security.scram.ScramLoginModule required username="node" password="secret";`
	topic := broker.Topic{Name: "t", Partitions: 3, Replicas: 3, Settings: settings{"min.insync.replicas": "3"}}
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Topics(topic), brokertest.Settings(tlsSettings(settings{
		"listeners": "SSL://127.0.0.1:0,CONTROLLER://127.0.0.1:0", "controller.listener.names": "CONTROLLER",
		"listener.security.protocol.map": "SSL:SSL,CONTROLLER:SASL_SSL", "ssl.client.auth": "required",
		"sasl.enabled.mechanisms": "SCRAM-SHA-256", "listener.name.controller.scram-sha-256.sasl.jaas.config": login,
	})))
	conn := dialTLS(t, cluster.Addrs()[0], nodeIdentity)
	var builder protocol.Builder
	builder.Add(protocol.Record{Timestamp: -1, Value: make([]byte, 300_000)})
	partition := kmsg.ProduceRequestTopicPartition{Records: builder.Finish()}
	for _, described := range wiretest.Ask[*kmsg.MetadataResponse](t, conn, 9, kmsg.NewPtrMetadataRequest()).Topics[0].Partitions {
		if described.Leader == 1 {
			partition.Partition = described.Partition
		}
	}
	request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{partition}}}}
	require.Zero(t, wiretest.Ask[*kmsg.ProduceResponse](t, conn, 9, request).Topics[0].Partitions[0].ErrorCode)
}
