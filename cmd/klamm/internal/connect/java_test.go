package connect

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestStandInsLogInWithTheJAASFileOfTheJVM(t *testing.T) {
	const module = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	cluster := brokertest.Start(t,
		brokertest.Setting("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT"),
		brokertest.Setting("sasl.enabled.mechanisms", "PLAIN"),
		brokertest.Setting("listener.name.plaintext.plain.sasl.jaas.config", module+`user_ann="two words";`))
	p := Properties{"bootstrap.servers": cluster.Addrs()[0], "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
	dial := func(p Properties) error {
		client, err := p.Dial(t.Context())
		if err == nil {
			client.Close()
		}
		return err
	}
	file := writeFile(t, "jaas.conf", `KafkaServer { `+module+`username="node" password="x"; }; KafkaClient { `+module+`username="ann" password="${pw}"; };`)
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+file)
	require.ErrorContains(t, dial(p), "${pw} has no value")
	t.Setenv("JAVA_TOOL_OPTIONS", `-Dpw="two words"`)
	require.NoError(t, dial(p))
	require.ErrorContains(t, dial(p.With(Properties{"sasl.jaas.config": module + `username="ann" password="wrong";`})), "SASL_AUTHENTICATION_FAILED")
	require.ErrorContains(t, new(Login).Apply(p), "a login needs --user", "Klamm's own commands take no JAAS file")
}

func TestCommentedOutJAASOptionIsNotTaken(t *testing.T) {
	user, password, err := Properties{"sasl.jaas.config": `M required /* password="old" */ username="ann" password="a\tb";`}.credentials()
	require.NoError(t, err)
	require.Equal(t, []string{"ann", "a\tb"}, []string{user, password})
}

func TestStandInsTrustTheStoreOfTheJVMIfTheyHaveNoOther(t *testing.T) {
	certificate, _ := selfSigned(t, "authority")
	t.Setenv("KAFKA_OPTS", "-Djavax.net.ssl.trustStore="+writeFile(t, "ca.pem", certificate))
	given, err := Properties{"ssl.truststore.certificates": certificate}.tlsConfig()
	require.NoError(t, err)
	standIn, err := Properties{}.tlsConfig()
	require.NoError(t, err)
	require.True(t, given.RootCAs.Equal(standIn.RootCAs))

	p := Properties{}
	require.NoError(t, new(Login).Apply(p))
	own, err := p.tlsConfig()
	require.NoError(t, err)
	require.Nil(t, own.RootCAs)
}

func TestMissingStoreOfTheJVMDoesNotMeanEveryAuthority(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "-Djavax.net.ssl.trustStore="+t.TempDir()+"/unmounted.jks")
	_, err := Properties{}.tlsConfig()
	require.ErrorContains(t, err, "unmounted.jks")
}
