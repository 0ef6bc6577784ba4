package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func loadEnviron(t *testing.T, environ ...string) (*Settings, []string) {
	t.Helper()
	settings, warnings, err := Load(Sources{Environ: environ})
	require.NoError(t, err)
	return settings, warnings
}

func TestLaterSourcesWin(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.properties")
	require.NoError(t, os.WriteFile(path, []byte("num.partitions=2\nbroker.id=2\nmessage.max.bytes=2\nfetch.max.bytes=bad"), 0o600))
	settings, _, err := Load(Sources{
		File:      path,
		Environ:   []string{"KAFKA_NODE_ID=3", "KAFKA_MESSAGE_MAX_BYTES=3", "KAFKA_FETCH_MAX_BYTES=3000"},
		Overrides: map[string]string{"message.max.bytes": "4"},
	})
	require.NoError(t, err)
	origins := map[string]string{}
	for _, e := range settings.Explain() {
		origins[e.Name] = e.Value + " " + filepath.Base(e.Origin)
	}
	require.Equal(t, "2 server.properties:1", origins["num.partitions"])
	require.Equal(t, "3 $KAFKA_NODE_ID", origins["broker.id"])
	require.Equal(t, "4 override", origins["message.max.bytes"])
}

func TestListenerKeysUnderEachImagesNamingRule(t *testing.T) {
	for _, variable := range []string{
		"KAFKA_LISTENER_NAME_SASL__SSL_SCRAM___SHA___256_SASL_JAAS_CONFIG",
		"KAFKA_LISTENER_NAME_SASL_SSL_SCRAM-SHA-256_SASL_JAAS_CONFIG",
		"KAFKA_CFG_LISTENER_NAME_SASL_SSL_SCRAM_SHA_256_SASL_JAAS_CONFIG",
	} {
		settings, warnings := loadEnviron(t, variable+"=users", "KAFKA_LISTENERS=SASL_SSL://:1", "KAFKA_SASL_ENABLED_MECHANISMS=SCRAM-SHA-256")
		require.Empty(t, warnings)
		require.Equal(t, "users", settings.ForListener("SASL_SSL", "SCRAM-SHA-256").text("sasl.jaas.config"), variable)
		require.Empty(t, settings.ForListener("SASL_SSL", "PLAIN").text("sasl.jaas.config"))
	}
}

func TestUnrelatedVariablesChangeNothing(t *testing.T) {
	plain, _ := loadEnviron(t)
	settings, warnings := loadEnviron(t, "KAFKA_HEAP_OPTS=-Xmx1G", "KAFKA_PORT=tcp://10.0.0.1:9092", "KAFKA_PORT_9092_TCP_ADDR=10.0.0.1",
		"KAFKA_SERVICE_HOST=10.0.0.1", "KAFKA_LOG4J_LOGGERS=a=b", "KAFKA_JMX_PORT=9101", "KAFKA_HOME=/opt", "KAFKA_NUM_PARTITIONS=",
		"KAFKA_CONFLUENT_LICENSE_TOPIC_REPLICATION_FACTOR=1", "KAFKA_BROKERS=a:1", "KLAMM_BINARY=/x", "PATH=/bin")
	require.Empty(t, warnings)
	require.Equal(t, plain.Describe(), settings.Describe())

	settings, warnings = loadEnviron(t, "KAFKA_NUM_PARTITION=3")
	require.Equal(t, plain.Describe(), settings.Describe())
	require.Contains(t, strings.Join(warnings, ""), "num.partitions")
}

func TestListenersFollowFromOtherAddresses(t *testing.T) {
	for environ, want := range map[string]Listener{
		"":                 {Host: "localhost", Port: 9092},
		"KLAMM_IMAGE=true": {Port: 9092},
		"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:7,":                                                    {Port: 7, AdvertisedHost: "kafka", AdvertisedPort: 7},
		"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:19092":                                             {Host: "localhost", Port: 19092, AdvertisedHost: "localhost", AdvertisedPort: 19092},
		"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:19092 KLAMM_IMAGE=true":                            {Port: 19092, AdvertisedHost: "localhost", AdvertisedPort: 19092},
		"KAFKA_ADVERTISED_HOST_NAME=kafka KAFKA_ZOOKEEPER_CONNECT=zk:2181":                                   {Port: 9092, AdvertisedHost: "kafka"},
		"KAFKA_ADVERTISED_HOST_NAME=kafka KAFKA_PORT=7 KAFKA_ADVERTISED_PORT=8":                              {Port: 7, AdvertisedHost: "kafka", AdvertisedPort: 8},
		"KAFKA_LISTENERS=PLAINTEXT://0.0.0.0:7 KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://_{HOSTNAME_COMMAND}:8": {Port: 7, AdvertisedPort: 8},
	} {
		settings, _ := loadEnviron(t, strings.Fields(environ)...)
		want.Name = "PLAINTEXT"
		require.Equal(t, []Listener{want}, settings.Node().Listeners, environ)
	}
}

func TestImageVariables(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(secret, []byte("open sesame\n"), 0o600))
	settings, warnings := loadEnviron(t, "CLUSTER_ID=abc", "KAFKA_BROKER_ID=-1",
		"KAFKA_OPTS=-Xss1m -Djava.security.auth.login.config=/etc/jaas.conf",
		"KAFKA_SSL_KEYSTORE_FILENAME=server.jks", "KAFKA_SSL_KEY_CREDENTIALS="+secret,
		"KAFKA_CREATE_TOPICS=a:1:1, b:2:1:compact,delete,c", "HOSTNAME_COMMAND=touch "+secret+".ran")
	require.Equal(t, "abc", settings.Node().ClusterID)
	require.EqualValues(t, 1, settings.Node().ID)
	require.Equal(t, "/etc/jaas.conf", settings.text("java.security.auth.login.config"))
	require.Equal(t, filepath.Join("/etc/kafka/secrets", "server.jks"), settings.text("ssl.keystore.location"))
	require.Equal(t, "open sesame", settings.text("ssl.key.password"))
	require.Equal(t, []InitialTopic{{"a", 1, 1, nil}, {"b", 2, 1, map[string]string{"cleanup.policy": "compact,delete"}}, {Name: "c"}}, settings.InitialTopics())
	require.Len(t, warnings, 1)
	require.NoFileExists(t, secret+".ran")
}

func TestClusterIDUnderEachName(t *testing.T) {
	for _, environ := range []string{"KAFKA_CLUSTER_ID=a", "KAFKA_KRAFT_CLUSTER_ID=a", "KAFKA_CLUSTER_ID=a KAFKA_KRAFT_CLUSTER_ID=b", "KAFKA_CLUSTER_ID= CLUSTER_ID=a"} {
		settings, warnings := loadEnviron(t, strings.Fields(environ)...)
		require.Empty(t, warnings)
		require.Equal(t, "a", settings.Node().ClusterID, environ)
	}
}

func TestPasswordFileAsWindowsSavesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	for _, content := range []string{"\ufeffpw\r\n", "\xff\xfep\x00w\x00\r\x00\n\x00"} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		settings, _ := loadEnviron(t, "KAFKA_SSL_KEY_CREDENTIALS="+path)
		require.Equal(t, "pw", settings.text("ssl.key.password"))
	}
}
