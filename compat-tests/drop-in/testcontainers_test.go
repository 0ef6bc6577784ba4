package dropin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const moduleEnvironment = `
	KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TC-0:PLAINTEXT
	KAFKA_INTER_BROKER_LISTENER_NAME=BROKER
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
		kraft = `
			KAFKA_PROCESS_ROLES=broker,controller
			KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER
			KAFKA_NODE_ID=1`
		javaEnvironment = kraft + `
			CLUSTER_ID=4L6g3nShT-eMCtK--X86sw
			KAFKA_LISTENERS=PLAINTEXT://0.0.0.0:9092,BROKER://0.0.0.0:9093,CONTROLLER://0.0.0.0:9094,TC-0://kafka:19092
			KAFKA_CONTROLLER_QUORUM_VOTERS=1@localhost:9094`
		javaExport = "#!/bin/bash\nexport KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:32768,BROKER://kafka:9093,TC-0://kafka:19092\n"
		running    = "Transitioning from RECOVERY to RUNNING"
	)
	for _, test := range []struct{ name, environment, port, inner, path, script, line string }{
		{"java apache", javaEnvironment, "9092", "kafka:19092", "/tmp/testcontainers_start.sh", javaExport + "/etc/kafka/docker/run \n", running},
		{"java confluent", javaEnvironment, "9092", "kafka:9093", "/tmp/testcontainers_start.sh",
			javaExport + "echo '' > /etc/confluent/docker/ensure\n/etc/confluent/docker/run \n", "[KafkaServer id=1] started"},
		{"java with zookeeper", `
			KAFKA_BROKER_ID=1
			KAFKA_ZOOKEEPER_CONNECT=localhost:2181
			KAFKA_LISTENERS=PLAINTEXT://0.0.0.0:9093,BROKER://0.0.0.0:9092`, "9093", "kafka:9092", "/testcontainers_start.sh", `#!/bin/bash
			export KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:32768,BROKER://kafka:9092
			echo clientPort=2181 > zookeeper.properties
			zookeeper-server-start zookeeper.properties &
			echo > /etc/confluent/docker/ensure
			/etc/confluent/docker/run`, "[KafkaServer id=1] started"},
		{"go", kraft + `
			CLUSTER_ID=test-cluster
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
		t.Run(test.name, func(t *testing.T) {
			network := newNetwork(t)
			kafka := network.container("kafka", moduleEnvironment+test.environment)
			network.publish("32768", "kafka", test.port)
			kafka.launch("sh", "-c", "sleep 0.1 && echo waiting; while [ ! -f "+test.path+" ]; do sleep 0.1; done; "+test.path)
			kafka.awaitLine("waiting")

			script := filepath.Join(kafka.root, test.path)
			require.NoError(t, os.WriteFile(script+".new", []byte(test.script), 0o755))
			require.NoError(t, os.Rename(script+".new", script))
			kafka.awaitLine(test.line)
			network.roundTripFromHost("32768")
			network.container("app", "").roundTrip(test.inner)
			require.NotRegexp(t, "not found|denied|No such file|invalid", kafka.Log())
		})
	}
}

func TestZooKeeperServiceStaysUpUntilItIsStopped(t *testing.T) {
	zookeeper := newNetwork(t).container("app", "")
	zookeeper.launch("/opt/kafka/bin/zookeeper-server-start.sh", "zookeeper.properties")
	zookeeper.awaitLine("needs no ZooKeeper")
	zookeeper.shell("zookeeper-server-start -daemon zookeeper.properties")
	select {
	case <-zookeeper.Exited():
		t.Fatal("it ended by itself")
	default:
	}
	zookeeper.inner.Signal(t, unix.SIGTERM, "zookeeper-serve") // the kernel keeps 15 bytes of a name
	require.NoError(t, zookeeper.Wait())
}
