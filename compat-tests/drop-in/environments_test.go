package dropin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

var healthChecks = []string{
	"/opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092",
	"/opt/kafka/bin/kafka-topics.sh --bootstrap-server localhost:9092 --list",
	"/opt/bitnami/kafka/bin/kafka-topics.sh --bootstrap-server localhost:9092 --list",
	"kafka-topics.sh --list --bootstrap-server localhost:9092",
	"kafka-broker-api-versions --bootstrap-server localhost:9092",
	"kafka-cluster.sh cluster-id --bootstrap-server kafka:9092",
	"kafka-cluster.sh api-versions --bootstrap-server kafka:9092",
	"nc -z localhost 9092",
	"bash -c 'echo > /dev/tcp/kafka/9092'",
	"netstat -an | grep 9092",
	"cub kafka-ready -b kafka:9092 1 20",
	"ub kafka-ready 1 20 -b kafka:9092",
	"kafka-topics.sh --bootstrap-server localhost:9092 --create --if-not-exists --topic made --partitions 3 --replication-factor 1",
}

func TestEnvironmentOfEachImage(t *testing.T) {
	for _, image := range []struct {
		name, environment string
		// inner is the address for other containers, and port the published one.
		inner, port, volume string
		// check is a command whose output shows that the environment took effect.
		check, want string
	}{
		{name: "apache", inner: "kafka:19092", port: "9092", volume: "/tmp/kraft-combined-logs", environment: `
			CLUSTER_ID=4L6g3nShT-eMCtK--X86sw
			KAFKA_NODE_ID=1
			KAFKA_PROCESS_ROLES=broker,controller
			KAFKA_LISTENERS=CONTROLLER://:29093,PLAINTEXT_HOST://:9092,PLAINTEXT://:19092
			KAFKA_ADVERTISED_LISTENERS=PLAINTEXT_HOST://localhost:9092,PLAINTEXT://kafka:19092
			KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,PLAINTEXT_HOST:PLAINTEXT
			KAFKA_CONTROLLER_QUORUM_VOTERS=1@kafka:29093
			KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER
			KAFKA_INTER_BROKER_LISTENER_NAME=PLAINTEXT
			KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1
			KAFKA_LOG_DIRS=/tmp/kraft-combined-logs`,
			check: "kafka-cluster cluster-id -b kafka:19092", want: "Cluster ID: 4L6g3nShT-eMCtK--X86sw"},
		{name: "confluent with zookeeper", inner: "kafka:29092", port: "9092", volume: "/var/lib/kafka/data", environment: `
			KAFKA_BROKER_ID=7
			KAFKA_ZOOKEEPER_CONNECT=zookeeper:2181
			KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=PLAINTEXT:PLAINTEXT,PLAINTEXT_HOST:PLAINTEXT
			KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:29092,PLAINTEXT_HOST://localhost:9092
			KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1
			KAFKA_CONFLUENT_LICENSE_TOPIC_REPLICATION_FACTOR=1
			KAFKA_JMX_PORT=9101
			KAFKA_HEAP_OPTS=-Xmx1G -Xms1G
			CONFLUENT_SUPPORT_METRICS_ENABLE=false`,
			check: "kafka-broker-api-versions --bootstrap-server kafka:29092", want: "kafka:29092 (id: 7 "},
		{name: "confluent with kraft", inner: "kafka:29092", port: "9092", volume: "/var/lib/kafka/data", environment: `
			CLUSTER_ID=q1Sh-9_ISia_zwGINzRvyQ
			KAFKA_NODE_ID=3
			KAFKA_PROCESS_ROLES=broker,controller
			KAFKA_LISTENERS=PLAINTEXT://kafka:29092,CONTROLLER://kafka:29093,PLAINTEXT_HOST://0.0.0.0:9092
			KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:29092,PLAINTEXT_HOST://localhost:9092
			KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,PLAINTEXT_HOST:PLAINTEXT
			KAFKA_CONTROLLER_QUORUM_VOTERS=3@kafka:29093
			KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER
			KAFKA_INTER_BROKER_LISTENER_NAME=PLAINTEXT
			KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1
			KAFKA_JMX_HOSTNAME=localhost
			KAFKA_LOG4J_ROOT_LOGLEVEL=WARN`,
			check: "kafka-cluster cluster-id -b kafka:29092", want: "Cluster ID: q1Sh-9_ISia_zwGINzRvyQ"},
		{name: "bitnami", inner: "kafka:9092", port: "9094", volume: "/bitnami/kafka", environment: `
			KAFKA_ENABLE_KRAFT=yes
			ALLOW_PLAINTEXT_LISTENER=yes
			KAFKA_CLUSTER_ID=abcdefghijklmnopqrstuv
			KAFKA_CFG_NODE_ID=0
			KAFKA_CFG_PROCESS_ROLES=controller,broker
			KAFKA_CFG_LISTENERS=PLAINTEXT://:9092,CONTROLLER://:9093,EXTERNAL://:9094
			KAFKA_CFG_ADVERTISED_LISTENERS=PLAINTEXT://:9092,EXTERNAL://localhost:9094
			KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,EXTERNAL:PLAINTEXT,PLAINTEXT:PLAINTEXT
			KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=0@kafka:9093
			KAFKA_CFG_CONTROLLER_LISTENER_NAMES=CONTROLLER`,
			check: "kafka-cluster cluster-id -b kafka:9092", want: "abcdefghijklmnopqrstuv"},
		{name: "wurstmeister", inner: "kafka:9092", port: "9092", volume: "/kafka", environment: `
			HOSTNAME_COMMAND=route -n | awk '/UG/{print $2}'
			KAFKA_ZOOKEEPER_CONNECT=zookeeper:2181
			KAFKA_LISTENERS=PLAINTEXT://:9092
			KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://_{HOSTNAME_COMMAND}:9092
			KAFKA_CREATE_TOPICS=first:1:3,second:4:1:compact`,
			check: "kafka-topics --describe --topic second -b kafka:9092", want: "PartitionCount: 4\tReplicationFactor: 1\tConfigs: cleanup.policy=compact"},
	} {
		t.Run(image.name, func(t *testing.T) {
			network := newNetwork(t)
			kafka := network.container("kafka", image.environment)
			kafka.volume(image.volume)
			network.publish(image.port, "kafka", image.port)
			kafka.start()
			kafka.shell("set -ex\n" + strings.Join(healthChecks, "\n"))
			require.Contains(t, kafka.shell(image.check), image.want)
			network.roundTripFromHost(image.port)
			network.container("app", "").roundTrip(image.inner)
			require.NotContains(t, kafka.Log(), "is not a setting")
			require.NotContains(t, kafka.Log(), "address=", "a health check was taken for a bad client")

			kafka.shell("echo kept | kafka-console-producer --topic made -b " + image.inner)
			kafka.stop()
			kafka.recreate()
			kafka.start()
			require.Equal(t, "kept", kafka.shell("kafka-console-consumer --topic made --from-beginning --max-messages 1 --timeout-ms 60000 -b "+image.inner))
		})
	}
}

func TestMountedPropertiesLieUnderTheEnvironment(t *testing.T) {
	kafka := newNetwork(t).container("kafka", "KAFKA_NUM_PARTITIONS=5")
	kafka.mount("/mnt/shared/config/server.properties", "node.id=9\r\nnum.partitions=2\r\n")
	kafka.start()
	described := kafka.shell("kafka-topics -b localhost:9092 --create --topic t && kafka-topics -b localhost:9092 --describe")
	require.Contains(t, described, "Partition: 4\tLeader: 9")
}

func TestComposeExamples(t *testing.T) {
	for file, inner := range map[string]string{"one-broker.yaml": "kafka:9092", "three-brokers.yaml": "kafka-2:9092"} {
		t.Run(file, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join(rig.Checkout(t), "examples", "compose", file))
			require.NoError(t, err)
			var compose struct {
				Services map[string]struct {
					Ports       []string
					Environment map[string]string
				}
			}
			require.NoError(t, yaml.Unmarshal(text, &compose))

			network := newNetwork(t)
			published := map[string]*container{}
			for name, service := range compose.Services {
				var environment string
				for variable, value := range service.Environment {
					environment += variable + "=" + value + "\n"
				}
				mapping := strings.Split(service.Ports[0], ":")
				network.publish(mapping[1], name, mapping[2])
				published[mapping[1]] = network.container(name, environment)
				published[mapping[1]].launch()
			}
			require.NotEmpty(t, published)
			for _, broker := range published {
				broker.awaitHealthy()
			}
			for port := range published {
				network.roundTripFromHost(port)
			}
			network.container("app", "").roundTrip(inner)
		})
	}
}
