package helm

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const (
	adminPassword = `a"quoted"\n$pass#word`
	// rack needs every escape of a properties file, and would be a setting of its own without them.
	rack = "a\\b #zürich: \"1\"\nnode.id=9"
)

// tlsSecret returns a self-signed certificate with the names that the docs ask for, under cert-manager's keys.
func tlsSecret(t *testing.T) map[string]string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{service, "*." + name + "-nodes" + domain}, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = name
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certificatePEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	return map[string]string{"ca.crt": certificatePEM, "tls.crt": certificatePEM, "tls.key": keyPEM, "tls-combined.pem": keyPEM + certificatePEM}
}

// mode is one way to secure a release, with what its clients need.
type mode struct {
	values    string
	tls, sasl bool
}

func TestPodsServeThroughARollingUpdateAndScaling(t *testing.T) {
	for title, m := range map[string]mode{
		"default":      {sasl: true},
		"plain":        {values: "sasl: {enabled: false}"},
		"TLS":          {values: "sasl: {enabled: false}\ntls: {secretName: tls, keyStore: ''}", tls: true},
		"TLS and SASL": {values: "tls: {secretName: tls}", tls: true, sasl: true},
	} {
		t.Run(title, m.run)
	}
}

func (m mode) run(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	c := newCluster(t, m.values, map[string]map[string]string{
		name + "-sasl": {"admin-password": adminPassword + "\n", "node-password": `node\"secret`},
		"tls":          tlsSecret(t),
		"tokens":       {"key": "token-secret"},
	})

	require.Equal(t, "Parallel", c.release[statefulSet].Spec.Policy)
	first := c.addPod()
	first.awaitStarted()
	assert.True(t, first.passes(first.spec.Containers[0].Liveness), "a pod that waits for the others is alive")
	assert.False(t, first.passes(first.spec.Containers[0].Readiness), "a pod that waits for the others is not ready")
	for len(c.pods) < c.release[statefulSet].Spec.Replicas {
		c.addPod()
	}
	for _, p := range c.pods {
		p.awaitReady()
	}
	m.checkStrangersAreRefused(ctx, c)

	client := m.kafka(c, service+":9092", m.sasl, kgo.DefaultProduceTopic("orders"), kgo.ConsumeTopics("orders"))
	admin := kadm.NewClient(client)
	_, err := admin.CreateTopic(ctx, 6, 3, nil, "orders")
	require.NoError(t, err)
	schema, err := m.registry(c, m.sasl).CreateSchema(ctx, "orders-value", sr.Schema{Schema: `"string"`})
	require.NoError(t, err)

	var sent []string
	var load errgroup.Group
	loading, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	load.Go(func() error {
		for pace := time.Tick(10 * time.Millisecond); loading.Err() == nil; <-pace {
			key := strconv.Itoa(len(sent))
			if err := client.ProduceSync(ctx, kgo.KeyStringRecord(key, "")).FirstErr(); err != nil {
				return err
			}
			sent = append(sent, key)
		}
		return nil
	})
	c.upgrade(m.values + fmt.Sprintf(`
replicas: 4
extraSecrets: [tokens]
settings: {broker.rack: %q, log.retention.ms: 86400000000, delegation.token.secret.key: "${dir:/etc/klamm/secrets/tokens:key}"}`, rack))
	c.addPod().awaitReady()
	for _, p := range slices.Backward(c.pods[:3]) {
		p.stop()
		p.start()
		p.awaitReady()
	}
	stopLoad()
	require.NoError(t, load.Wait())
	require.NotEmpty(t, sent)

	var received []string
	for len(received) < len(sent) {
		fetches := client.PollFetches(ctx)
		require.NoError(t, ctx.Err())
		fetches.EachRecord(func(record *kgo.Record) { received = append(received, string(record.Key)) })
	}
	assert.ElementsMatch(t, sent, received)
	found, err := m.registry(c, m.sasl).SchemaByID(ctx, schema.ID)
	require.NoError(t, err)
	assert.Equal(t, `"string"`, found.Schema)

	for id, p := range c.pods {
		configs, err := admin.DescribeBrokerConfigs(ctx, int32(id))
		require.NoError(t, err)
		require.Len(t, configs, 1)
		values := map[string]string{}
		for _, config := range configs[0].Configs {
			values[config.Key] = config.MaybeValue()
		}
		assert.Contains(t, values["advertised.listeners"], c.hostName(p))
		assert.Equal(t, id < 3, values["process.roles"] == "broker,controller", p.name)
		assert.Equal(t, rack, values["broker.rack"])
		assert.Equal(t, "86400000000", values["log.retention.ms"])
	}
}

// checkStrangersAreRefused covers a cluster that does not enforce network policies.
func (m mode) checkStrangersAreRefused(ctx context.Context, c *cluster) {
	for port, closed := range map[string]bool{":9092": m.sasl, ":9093": m.sasl || m.tls, ":9094": m.sasl || m.tls} {
		stranger := m.kafka(c, c.hostName(c.pods[0])+port, false)
		_, err := stranger.SeedBrokers()[0].Request(ctx, kmsg.NewPtrDescribeQuorumRequest())
		assert.Equal(c.t, closed, err != nil, "%s: %v", port, err)
	}
	if m.sasl {
		_, err := m.registry(c, false).Subjects(ctx)
		var refusal *sr.ResponseError
		require.ErrorAs(c.t, err, &refusal)
		assert.Equal(c.t, http.StatusUnauthorized, refusal.StatusCode)
		var console probe
		console.Get.Port, console.Get.Path = "http", "/api/v1/topics"
		assert.False(c.t, c.pods[0].passes(console))
	}
}

func (m mode) tlsConfig(c *cluster) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.secrets["tls"]["ca.crt"]))
	return &tls.Config{RootCAs: roots}
}

func (m mode) kafka(c *cluster, address string, login bool, options ...kgo.Opt) *kgo.Client {
	if login {
		options = append(options, kgo.SASL(scram.Auth{User: "admin", Pass: adminPassword}.AsSha512Mechanism()))
	}
	return rig.Client(c.t, []string{address}, append(options, kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := c.dial(ctx, network, address)
		if err != nil || !m.tls {
			return conn, err
		}
		config := m.tlsConfig(c)
		config.ServerName, _, _ = net.SplitHostPort(address) // it was just dialled
		return tls.Client(conn, config), nil
	}))...)
}

func (m mode) registry(c *cluster, login bool) *sr.Client {
	url := "http://" + service + ":8081"
	if m.tls {
		url = "https://" + service + ":8081"
	}
	options := []sr.ClientOpt{sr.URLs(url), sr.HTTPClient(&http.Client{Transport: &http.Transport{DialContext: c.dial, TLSClientConfig: m.tlsConfig(c)}})}
	if login {
		options = append(options, sr.BasicAuth("admin", adminPassword))
	}
	client, err := sr.NewClient(options...)
	require.NoError(c.t, err)
	return client
}

func TestUnusablePasswordStopsTheStart(t *testing.T) {
	for want, secret := range map[string]map[string]string{
		"admin-password":         {"node-password": "node-secret"},
		"KAFKA_CLIENT_PASSWORDS": {"node-password": "node-secret", "admin-password": "two words"},
		"nothing to log in with": {"node-password": "", "admin-password": "admin-secret"},
	} {
		p := newCluster(t, "", map[string]map[string]string{name + "-sasl": secret}).addPod()
		require.Error(t, p.Wait())
		assert.Contains(t, p.Log(), want)
	}
}
