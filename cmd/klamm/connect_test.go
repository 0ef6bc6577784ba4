package main

import (
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

func TestClientLogsInWithAJavaPropertiesFile(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t,
		brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT"),
		brokertest.Setting("sasl.enabled.mechanisms", "PLAIN"),
		brokertest.Setting("listener.name.plaintext.plain.sasl.jaas.config",
			`org.apache.kafka.common.security.plain.PlainLoginModule required user_app="a \"b\" username=c";`))
	path := filepath.Join(t.TempDir(), "client.properties")
	require.NoError(t, os.WriteFile(path, []byte("\ufeffsecurity.protocol=SASL_PLAINTEXT\r\nsasl.mechanism=PLAIN \r\n"+
		"sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\r\n"+
		`  password="a \\"b\\" username=c" username='app';`), 0o600))

	dial := func(args ...string) error {
		var connection connect.Flags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		connection.Register(flags)
		require.NoError(t, flags.Parse(append(args, "-b", "SASL_PLAINTEXT://"+cluster.Addrs()[0], "--command-config", path)))
		properties, err := connection.Properties(nil)
		require.NoError(t, err)
		client, err := properties.Dial(t.Context())
		if err == nil {
			client.Close()
		}
		return err
	}
	require.NoError(t, dial())
	require.ErrorContains(t, dial("--command-property", "sasl.password=wrong"), "SASL_AUTHENTICATION_FAILED")
	require.ErrorContains(t, dial("--command-property", "sasl.mechanism=NTLM"), "sasl.mechanism must be")
	require.ErrorContains(t, dial("--command-property", "security.protocol=TLS"), "security.protocol must be")
}

func TestStandInsLogInWithTheJAASFileOfTheJVM(t *testing.T) {
	const module = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	cluster := brokertest.Start(t,
		brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT"),
		brokertest.Setting("sasl.enabled.mechanisms", "PLAIN"),
		brokertest.Setting("listener.name.plaintext.plain.sasl.jaas.config", module+`user_ann="two words";`))
	p := connect.Properties{"bootstrap.servers": cluster.Addrs()[0], "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
	dial := func(p connect.Properties) error {
		client, err := p.Dial(t.Context())
		if err == nil {
			client.Close()
		}
		return err
	}
	file := filepath.Join(t.TempDir(), "jaas.conf")
	require.NoError(t, os.WriteFile(file, []byte(`KafkaServer { `+module+`username="node" password="x"; }; KafkaClient { `+module+`username="ann" password="${pw}"; };`), 0o600))
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+file)
	require.ErrorContains(t, dial(p), "${pw} has no value")
	t.Setenv("JAVA_TOOL_OPTIONS", `-Dpw="two words"`)
	require.NoError(t, dial(p))
	require.ErrorContains(t, dial(p.With(connect.Properties{"sasl.jaas.config": module + `username="ann" password="wrong";`})), "SASL_AUTHENTICATION_FAILED")
	require.ErrorContains(t, new(connect.Login).Apply(p), "a login needs --user", "Klamm's own commands take no JAAS file")
}

// selfSigned returns a certificate with no other names than those given, and its key.
func selfSigned(commonName string, names ...string) (certificate, key string) {
	p := keytest.Issue(nil, commonName, keytest.Leaf, func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, names })
	return p.CertificatePEM(), p.KeyPEM()
}

func TestCommonNameCountsIfTheCertificateHasNoOther(t *testing.T) {
	t.Parallel()
	serve := func(commonName string, names ...string) connect.Properties {
		certificate, key := selfSigned(commonName, names...)
		cluster := brokertest.Start(t,
			brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SSL"),
			brokertest.Setting("ssl.keystore.type", "PEM"),
			brokertest.Setting("ssl.keystore.certificate.chain", certificate),
			brokertest.Setting("ssl.keystore.key", key))
		_, port, err := net.SplitHostPort(cluster.Addrs()[0])
		require.NoError(t, err)
		return connect.Properties{"bootstrap.servers": "localhost:" + port, "security.protocol": "SSL", "ssl.truststore.certificates": certificate}
	}
	dial := func(p connect.Properties) error {
		client, err := p.Dial(t.Context())
		if err == nil {
			client.Close()
		}
		return err
	}
	named, misnamed := serve("localhost"), serve("other")
	anyHost := connect.Properties{"ssl.endpoint.identification.algorithm": ""}
	stranger, _ := selfSigned("stranger")
	untrusting := named.With(connect.Properties{"ssl.truststore.certificates": stranger})

	require.NoError(t, dial(named))
	require.ErrorContains(t, dial(misnamed), "wanted to match localhost")
	require.NoError(t, dial(misnamed.With(anyHost)))
	require.ErrorContains(t, dial(serve("localhost", "other")), "valid for other")
	require.ErrorContains(t, dial(untrusting), "unknown authority")
	require.ErrorContains(t, dial(untrusting.With(anyHost)), "unknown authority")
}
