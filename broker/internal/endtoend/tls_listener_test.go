package endtoend

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

type party struct {
	key *ecdsa.PrivateKey
	*x509.Certificate
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue returns an authority if issuer is nil.
func issue(issuer *party, name string, addresses ...net.IP) *party {
	p := &party{must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), &x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: []string{"Test"}}, IPAddresses: addresses,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}}
	if issuer == nil {
		issuer = p
	}
	p.Certificate = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, p.Certificate, issuer.Certificate, p.key.Public(), issuer.key))))
	return p
}

var (
	authority    = issue(nil, "authority")
	nodeIdentity = issue(authority, "node", net.IPv4(127, 0, 0, 1))
)

func asPEM(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func (p *party) keyDER() []byte         { return must(x509.MarshalPKCS8PrivateKey(p.key)) }
func (p *party) certificatePEM() string { return asPEM("CERTIFICATE", p.Raw) }

func file(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "store")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// over lays settings over those of an SSL listener whose PEM has lost its line breaks.
func over(extra settings) settings {
	all := settings{
		"listeners": "SSL://127.0.0.1:0", "ssl.keystore.type": "PEM",
		"ssl.keystore.key":               strings.ReplaceAll(asPEM("PRIVATE KEY", nodeIdentity.keyDER()), "\n", " "),
		"ssl.keystore.certificate.chain": strings.ReplaceAll(nodeIdentity.certificatePEM(), "\n", " "),
		"ssl.truststore.certificates":    authority.certificatePEM(),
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

func dial(t *testing.T, address string, as *party) *wiretest.Conn {
	c := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	c.RootCAs.AddCert(authority.Certificate)
	if as != nil {
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &tls.Certificate{Certificate: [][]byte{as.Raw}, PrivateKey: as.key}, nil
		}
	}
	return wiretest.New(tls.Client(wiretest.Dial(t, address).Conn, c))
}

func servedOverTLS(conn *wiretest.Conn) bool {
	_, err := conn.Request(new(kmsg.ApiVersionsRequest))
	return err == nil
}

func jks(t *testing.T, fill func(keystore.KeyStore) error) string {
	store := keystore.New()
	require.NoError(t, fill(store))
	var out bytes.Buffer
	require.NoError(t, store.Store(&out, []byte("store secret")))
	return file(t, out.Bytes())
}

func TestEveryStoreFormatServesAndChecksClients(t *testing.T) {
	t.Parallel()
	encrypted := asPEM("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(nodeIdentity.key, []byte("key secret"), nil)))
	for name, stores := range map[string]settings{
		"PEM text": {},
		"PEM files": {
			"ssl.keystore.location": file(t, []byte(authority.certificatePEM()+encrypted+nodeIdentity.certificatePEM())), "ssl.key.password": "key secret",
			"ssl.truststore.location": file(t, []byte(authority.certificatePEM())),
		},
		"PKCS#12 under the default type": {
			"ssl.keystore.location":   file(t, must(pkcs12.Modern.Encode(nodeIdentity.key, nodeIdentity.Certificate, []*x509.Certificate{authority.Certificate}, "a"))),
			"ssl.truststore.location": file(t, must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority.Certificate}, "b"))),
			"ssl.keystore.password":   "a", "ssl.truststore.password": "b",
		},
		"JKS with no password for the trust store": {
			"ssl.keystore.location": jks(t, func(store keystore.KeyStore) error {
				chain := []keystore.Certificate{{Type: "X.509", Content: nodeIdentity.Raw}}
				return store.SetPrivateKeyEntry("node", keystore.PrivateKeyEntry{PrivateKey: nodeIdentity.keyDER(), CertificateChain: chain}, []byte("key secret"))
			}),
			"ssl.truststore.location": jks(t, func(store keystore.KeyStore) error {
				return store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: authority.Raw}})
			}),
			"ssl.keystore.password": "store secret", "ssl.key.password": "key secret",
		},
	} {
		address := brokertest.Start(t, brokertest.Settings(over(stores)), brokertest.Setting("ssl.client.auth", "required")).Addrs()[0]
		require.True(t, servedOverTLS(dial(t, address, issue(authority, "client"))), name)
		require.False(t, servedOverTLS(dial(t, address, issue(issue(nil, "authority"), "client"))), name)
		require.False(t, servedOverTLS(dial(t, address, nil)), name)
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
	address := brokertest.Start(t, brokertest.Log(&traced, "trace"), brokertest.Settings(over(settings{
		"ssl.client.auth": "requested", "listener.name.ssl.ssl.principal.mapping.rules": "RULE:CN=(A.*),O=Test/$1/L",
	}))).Addrs()[0]
	for principal, client := range map[string]*party{"User:ada": issue(authority, "Ada"), "User:ANONYMOUS": nil} {
		require.True(t, servedOverTLS(dial(t, address, client)))
		require.Contains(t, traced.Load(), `"principal":"`+principal+`"`)
	}
	require.False(t, servedOverTLS(dial(t, address, issue(authority, "Bob"))), "no rule matches")
}

func TestSASLListenerAsksForCertificatesOnlyByItsOwnName(t *testing.T) {
	t.Parallel()
	for key, servedWithout := range map[string]bool{"ssl.client.auth": true, "listener.name.sasl_ssl.ssl.client.auth": false} {
		address := brokertest.Start(t, brokertest.Settings(over(settings{
			"listeners": "SASL_SSL://127.0.0.1:0", "sasl.enabled.mechanisms": "SCRAM-SHA-256", key: "required",
		}))).Addrs()[0]
		require.Equal(t, servedWithout, servedOverTLS(dial(t, address, nil)))
		_, err := dial(t, address, nodeIdentity).Request(kmsg.NewPtrMetadataRequest())
		require.Error(t, err, "a certificate does not stand in for the login")
	}
}

func TestKeyStoreIsReplacedWhileTheBrokerRuns(t *testing.T) {
	t.Parallel()
	storeOf := func(p *party) string { return file(t, []byte(asPEM("PRIVATE KEY", p.keyDER())+p.certificatePEM())) }
	address := brokertest.Start(t, brokertest.Settings(over(settings{"ssl.keystore.location": storeOf(nodeIdentity)}))).Addrs()[0]
	renewed := storeOf(issue(authority, "renewed", net.IPv4(127, 0, 0, 1)))
	for _, path := range []string{renewed, renewed + ".missing"} {
		response := wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, dial(t, address, nil), 1, &kmsg.IncrementalAlterConfigsRequest{
			Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
				ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1",
				Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "listener.name.ssl.ssl.keystore.location", Value: &path}},
			}},
		})
		require.Equal(t, path == renewed, response.Resources[0].ErrorCode == 0, "a store that cannot be read is refused")
		conn := dial(t, address, nil)
		require.True(t, servedOverTLS(conn))
		require.Equal(t, "renewed", conn.Conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName)
	}
}

func TestUnusableStoreStopsTheStart(t *testing.T) {
	t.Parallel()
	for expected, extra := range map[string]settings{
		"no certificate matches":  {"ssl.keystore.certificate.chain": authority.certificatePEM()},
		"ssl.keystore.location":   {"ssl.keystore.location": filepath.Join(t.TempDir(), "absent")},
		"the password is wrong":   {"ssl.keystore.location": file(t, must(pkcs12.Modern.Encode(nodeIdentity.key, nodeIdentity.Certificate, nil, "a"))), "ssl.keystore.password": "b"},
		"it holds no certificate": {"ssl.truststore.certificates": "nothing"},
		"ssl.enabled.protocols":   {"ssl.enabled.protocols": "TLSv1.1"},
		"ssl.cipher.suites":       {"ssl.cipher.suites": "TLS_NULL_WITH_NULL_NULL"},
	} {
		_, err := broker.Start(t.Context(), broker.Config{Ephemeral: true, Settings: over(extra)})
		require.ErrorContains(t, err, expected)
	}
}

func TestNodeChecksAnothersCertificate(t *testing.T) {
	t.Parallel()
	check := func(extra settings, host string, shown *party) error {
		loaded, _, err := config.Load(config.Sources{Overrides: over(extra)})
		require.NoError(t, err)
		stores := must(trust.Open(func() *config.Settings { return loaded }, zerolog.Nop()))
		defer stores.Close()
		return stores.Client("SSL", host).VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{shown.Certificate}})
	}
	anyHost := settings{"ssl.endpoint.identification.algorithm": ""}
	require.NoError(t, check(nil, "127.0.0.1", nodeIdentity))
	require.NoError(t, check(nil, "kafka-1", issue(authority, "kafka-1")), "the common name counts if there is no other")
	require.Error(t, check(nil, "node", nodeIdentity))
	require.NoError(t, check(anyHost, "elsewhere", nodeIdentity))
	require.Error(t, check(anyHost, "127.0.0.1", issue(nil, "node", net.IPv4(127, 0, 0, 1))))
}

func TestClusterRunsOverTLSAndSASLAlone(t *testing.T) {
	t.Parallel()
	const login = `org.apache.kafka.common.security.scram.ScramLoginModule required username="node" password="secret";`
	topic := broker.Topic{Name: "t", Partitions: 3, Replicas: 3, Settings: settings{"min.insync.replicas": "3"}}
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Topics(topic), brokertest.Settings(over(settings{
		"listeners": "SSL://127.0.0.1:0,CONTROLLER://127.0.0.1:0", "controller.listener.names": "CONTROLLER",
		"listener.security.protocol.map": "SSL:SSL,CONTROLLER:SASL_SSL", "ssl.client.auth": "required",
		"sasl.enabled.mechanisms": "SCRAM-SHA-256", "listener.name.controller.scram-sha-256.sasl.jaas.config": login,
	})))
	conn := dial(t, cluster.Addrs()[0], nodeIdentity)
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
