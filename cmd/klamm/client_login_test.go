package main

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/cmd/klamm/internal/doctorcmd"
	"github.com/klamm/klamm/internal/testkit/keytest"
)

// identity is a self-signed certificate and its key, as PEM and as files.
type identity struct{ certificate, key, certificateFile, keyFile string }

func newIdentity(t *testing.T, name string) identity {
	p, dir := keytest.Issue(nil, name, keytest.Leaf), t.TempDir()
	id := identity{p.CertificatePEM(), p.KeyPEM(), filepath.Join(dir, "certificate.pem"), filepath.Join(dir, "key.pem")}
	require.NoError(t, os.WriteFile(id.certificateFile, []byte(id.certificate), 0o600))
	require.NoError(t, os.WriteFile(id.keyFile, []byte(id.key), 0o600))
	return id
}

func (id identity) serves(listener string) brokertest.Option {
	return brokertest.Settings(map[string]string{
		"listeners": listener + "://127.0.0.1:0", "ssl.keystore.type": "PEM", "ssl.keystore.key": id.key, "ssl.keystore.certificate.chain": id.certificate,
	})
}

// roundTrip shows that some flags reach both the admin client and the one for records.
func (s shell) roundTrip(topic, flags string) {
	s.t.Helper()
	s.pipe("through\n", "produce "+topic+" "+flags)
	require.Equal(s.t, "through\n", s.run("consume "+topic+" -e "+flags))
}

func askDoctor(t *testing.T, cluster *brokertest.Cluster, flags ...string) error {
	command := doctorcmd.Command()
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(append(flags, "--http", cluster.HTTPAddr()))
	command.SetOut(t.Output())
	return command.ExecuteContext(t.Context())
}

func TestTLSFlagsCheckTheBrokerAndShowACertificate(t *testing.T) {
	t.Parallel()
	node, carol, stranger := newIdentity(t, "node"), newIdentity(t, "carol"), newIdentity(t, "carol")
	cluster := brokertest.Start(t, node.serves("SSL"), brokertest.HTTP(), brokertest.Settings(map[string]string{
		"ssl.client.auth": "required", "ssl.truststore.type": "PEM", "ssl.truststore.certificates": carol.certificate,
	}))
	s := shell{t, cluster.Addrs()[0]}
	showing := func(id identity) string { return " --tls-cert " + id.certificateFile + " --tls-key " + id.keyFile }
	trusting := "--tls-ca " + node.certificateFile
	s.roundTrip("t", trusting+showing(carol))
	require.NoError(t, askDoctor(t, cluster, "--tls-ca", node.certificateFile, "--tls-cert", carol.certificateFile, "--tls-key", carol.keyFile))

	s.fails("", "topics", "try --tls")
	s.fails("", "topics --tls", "--tls-ca")
	s.fails("", "topics --tls-ca "+stranger.certificateFile+showing(carol), "--tls-ca")
	s.fails("", "topics "+trusting, "--tls-cert")
	s.fails("", "topics "+trusting+showing(stranger), "--tls-cert")
	s.fails("", "topics "+trusting+" --tls-cert "+carol.certificateFile, "tls-key")
	require.ErrorContains(t, askDoctor(t, cluster, "--tls"), "--tls-ca")

	// The certificate lists the address alone.
	_, port, err := net.SplitHostPort(s.address)
	require.NoError(t, err)
	s.address = "localhost:" + port
	s.fails("", "topics "+trusting+showing(carol), "host name")
	unnamed := " --command-property ssl.endpoint.identification.algorithm="
	s.run("topics " + trusting + showing(carol) + unnamed)
	s.fails("", "topics --tls-ca "+stranger.certificateFile+showing(carol)+unnamed, "--tls-ca")
}

func TestEachMechanismLogsInByFlagsOrByTheEnvironment(t *testing.T) {
	node := newIdentity(t, "node")
	cluster := brokertest.Start(t, node.serves("SASL_SSL"), brokertest.HTTP(), brokertest.Settings(map[string]string{
		"sasl.enabled.mechanisms":                             "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		"listener.name.sasl_ssl.plain.sasl.jaas.config":       `org.apache.kafka.common.security.plain.PlainLoginModule required user_pat="pat-secret";`,
		"listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": `org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="node";`,
		"klamm.scram.users":                                   `sam="sam-secret"`,
		"connection.failed.authentication.delay.ms":           "0",
	}))
	s, secure := shell{t, cluster.Addrs()[0]}, "--tls-ca "+node.certificateFile
	token := func(lifetime time.Duration) string {
		encode := base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"olga","exp":%d}`, time.Now().Add(lifetime).Unix())) + "."
	}
	s.roundTrip("plain", secure+" -u pat --password pat-secret")
	s.roundTrip("scram256", secure+" -u sam --password sam-secret --sasl SCRAM-SHA-256")
	s.roundTrip("scram512", secure+" -u sam --password sam-secret --sasl scram-sha-512")
	s.roundTrip("oauth", secure+" --token "+token(time.Hour))
	require.NoError(t, askDoctor(t, cluster, "--tls-ca", node.certificateFile, "-u", "sam", "--password", "sam-secret"))
	require.NoError(t, askDoctor(t, cluster, "--tls-ca", node.certificateFile, "--token", token(time.Hour)))

	s.fails("", "topics "+secure, "--user")
	s.fails("", "topics "+secure+" -u sam", "KLAMM_PASSWORD")
	s.fails("", "topics "+secure+" -u sam --password guess --sasl SCRAM-SHA-512", "check --user")
	s.fails("", "topics "+secure+" --sasl OAUTHBEARER", "--token")
	s.fails("", "topics "+secure+" --token "+token(-time.Hour), "token")
	require.ErrorContains(t, askDoctor(t, cluster, "--tls-ca", node.certificateFile), "pass --user")

	t.Setenv("KLAMM_TOKEN", token(time.Hour))
	s.run("topics " + secure)
	t.Setenv("KLAMM_PASSWORD", "sam-secret")
	s.run("topics " + secure + " -u sam --sasl SCRAM-SHA-256")
	s.fails("", "topics "+secure+" -u pat", "check --user")
}
