package dropin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func TestBitnamiUsersLogIn(t *testing.T) {
	network := newNetwork(t)
	kafka := network.container("kafka", `
		KAFKA_CFG_LISTENERS=SASL_PLAINTEXT://:9092
		KAFKA_CLIENT_USERS=reader,writer
		KAFKA_CLIENT_PASSWORDS=first,sec"ond`)
	kafka.mount("/tmp/client.properties", "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=SCRAM-SHA-512\n"+
		`sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="reader" password="first";`)
	network.publish("9092", "kafka", "9092")
	kafka.start()
	network.roundTripFromHost("9092", kgo.SASL(plain.Auth{User: "reader", Pass: "first"}.AsMechanism()))
	network.roundTripFromHost("9092", kgo.SASL(scram.Auth{User: "writer", Pass: `sec"ond`}.AsSha256Mechanism()))
	kafka.roundTrip("localhost:9092 --command-config /tmp/client.properties")
	require.Contains(t, kafka.shell("! kafka-topics --list -b localhost:9092 --command-config /tmp/client.properties "+
		"--command-property sasl.password=wrong 2>&1"), "SASL_AUTHENTICATION_FAILED")
}

func TestStoresAndJAASFileInTheSecretsDirectory(t *testing.T) {
	network := newNetwork(t)
	kafka := network.container("kafka", `
		KAFKA_ADVERTISED_LISTENERS=SASL_SSL://kafka:9092
		KAFKA_SASL_ENABLED_MECHANISMS=PLAIN
		KAFKA_OPTS=-Djava.security.auth.login.config=/etc/kafka/secrets/jaas.conf
		KAFKA_SSL_KEYSTORE_FILENAME=kafka.jks
		KAFKA_SSL_KEYSTORE_CREDENTIALS=password
		KAFKA_SSL_KEY_CREDENTIALS=password`)
	kafka.mount("/etc/kafka/secrets/kafka.jks", selfSigned(t, "kafka", "changeit").keyStore)
	kafka.mount("/etc/kafka/secrets/password", "changeit\n")
	kafka.mount("/etc/kafka/secrets/jaas.conf", `KafkaServer { org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret"; };`)
	kafka.mount("/tmp/client.properties", "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=app\nsasl.password=secret\n"+
		"ssl.truststore.location=/etc/kafka/secrets/kafka.jks\nssl.truststore.password=changeit\n")
	kafka.start()
	kafka.roundTrip("kafka:9092 --command-config /tmp/client.properties")
	const byOtherName = "kafka-cluster cluster-id -b localhost:9092 --command-config /tmp/client.properties "
	require.Contains(t, kafka.shell("! "+byOtherName+"2>&1"), "certificate")
	kafka.shell(byOtherName + "--command-property ssl.endpoint.identification.algorithm=")
}

func TestBitnamiCertificatesAndSecretsInFiles(t *testing.T) {
	server, client := selfSigned(t, "kafka", "changeit"), selfSigned(t, "app", "changeit")
	for name, test := range map[string]struct {
		environment string
		files       map[string]string
	}{
		"JKS": {"KAFKA_CERTIFICATE_PASSWORD_FILE=/run/secrets/store", map[string]string{
			"/run/secrets/store": "changeit\n",
			"/opt/bitnami/kafka/config/certs/kafka.keystore.jks":   server.keyStore,
			"/opt/bitnami/kafka/config/certs/kafka.truststore.jks": client.trustStore,
		}},
		"PEM": {"KAFKA_TLS_TYPE=PEM", map[string]string{
			"/bitnami/kafka/config/certs/kafka.keystore.pem":   server.certificatePEM,
			"/bitnami/kafka/config/certs/kafka.keystore.key":   server.keyPEM,
			"/bitnami/kafka/config/certs/kafka.truststore.pem": client.certificatePEM,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			kafka := newNetwork(t).container("kafka", `
				KAFKA_CFG_LISTENERS=SSL://:9092,SASL_SSL://:9094
				KAFKA_CFG_ADVERTISED_LISTENERS=SSL://kafka:9092,SASL_SSL://kafka:9094
				KAFKA_CLUSTER_ID_FILE=/run/secrets/id
				KAFKA_CLIENT_USERS=app
				KAFKA_CLIENT_PASSWORDS_FILE=/run/secrets/passwords
				`+test.environment)
			for path, content := range test.files {
				kafka.mount(path, content)
			}
			kafka.mount("/run/secrets/id", "abcdefghijklmnopqrstuv\n")
			kafka.mount("/run/secrets/passwords", "secret\n")
			kafka.mount("/tmp/server.pem", server.certificatePEM)
			kafka.mount("/tmp/client.pem", client.keyPEM+client.certificatePEM)
			kafka.start()

			with := func(port string, properties ...string) string {
				return "kafka:" + port + " --command-property ssl.truststore.location=/tmp/server.pem --command-property " + strings.Join(properties, " --command-property ")
			}
			kafka.roundTrip(with("9092", "security.protocol=SSL", "ssl.keystore.location=/tmp/client.pem"))
			const ask = "kafka-cluster cluster-id -b "
			require.Contains(t, kafka.shell("! "+ask+with("9092", "security.protocol=SSL", "default.api.timeout.ms=2000")+" 2>&1"), "cannot connect")
			require.Equal(t, "Cluster ID: abcdefghijklmnopqrstuv",
				kafka.shell(ask+with("9094", "security.protocol=SASL_SSL", "sasl.mechanism=PLAIN", "sasl.username=app", "sasl.password=secret")))
			require.NotContains(t, kafka.Log(), "is not a setting")
		})
	}
}
