package dropin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const moduleEnvironment = `
	KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TC-0:PLAINTEXT
	KAFKA_INTER_BROKER_LISTENER_NAME=BROKER
	KAFKA_PROCESS_ROLES=broker,controller
	KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER
	KAFKA_NODE_ID=1
	KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1
	KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS=1
	KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1
	KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1
	KAFKA_LOG_FLUSH_INTERVAL_MESSAGES=9223372036854775807
	KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0`

// Each module starts a shell that waits for a script, learns the mapped port,
// copies the script in as root, and waits for a line of the log.
func TestStartUpSequenceOfEachTestcontainersModule(t *testing.T) {
	const (
		javaEnvironment = `
			CLUSTER_ID=4L6g3nShT-eMCtK--X86sw
			KAFKA_LISTENERS=PLAINTEXT://0.0.0.0:9092,BROKER://0.0.0.0:9093,CONTROLLER://0.0.0.0:9094,TC-0://kafka:19092
			KAFKA_CONTROLLER_QUORUM_VOTERS=1@localhost:9094`
		javaExport = "#!/bin/bash\nexport KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:32768,BROKER://kafka:9093,TC-0://kafka:19092\n"
		running    = "Transitioning from RECOVERY to RUNNING"
	)
	for _, module := range []struct{ name, environment, port, inner, path, script, line string }{
		{"java apache", javaEnvironment, "9092", "kafka:19092", "/tmp/testcontainers_start.sh", javaExport + "/etc/kafka/docker/run \n", running},
		{"java confluent", javaEnvironment, "9092", "kafka:9093", "/tmp/testcontainers_start.sh",
			javaExport + "echo '' > /etc/confluent/docker/ensure\n/etc/confluent/docker/run \n", "[KafkaServer id=1] started"},
		{"go", `
			KAFKA_BROKER_ID=1
			KAFKA_LISTENERS=PLAINTEXT://0.0.0.0:9093,BROKER://0.0.0.0:9092,CONTROLLER://0.0.0.0:9094
			KAFKA_REST_BOOTSTRAP_SERVERS=PLAINTEXT://0.0.0.0:9093,BROKER://0.0.0.0:9092,CONTROLLER://0.0.0.0:9094
			KAFKA_CONTROLLER_QUORUM_VOTERS=1@kafka:9094`, "9093", "kafka:9092", "/usr/sbin/testcontainers_start.sh", `#!/bin/bash
			set -e
			cd /etc/confluent/docker
			source ./bash-config
			export KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:32768,BROKER://kafka:9092
			sed -i /ZOOKEEPER/d configure
			echo 'kafka-storage format --ignore-formatted -t "$(kafka-storage random-uuid)" -c /etc/kafka/kafka.properties' >> configure
			echo > ensure
			./configure
			./launch`, running},
	} {
		t.Run(module.name, func(t *testing.T) {
			network := newNetwork(t)
			kafka := network.container("kafka", moduleEnvironment+module.environment)
			network.publish("32768", "kafka", module.port)
			kafka.launch("sh", "-c", "sleep 0.1 && echo waiting; while [ ! -f "+module.path+" ]; do sleep 0.1; done; "+module.path)
			kafka.awaitLine("waiting")

			script := filepath.Join(kafka.root, module.path)
			require.NoError(t, os.WriteFile(script+".new", []byte(module.script), 0o755))
			require.NoError(t, os.Rename(script+".new", script))
			kafka.awaitLine(module.line)
			network.roundTripFromHost("32768")
			network.container("app", "").roundTrip(module.inner)
		})
	}
}
