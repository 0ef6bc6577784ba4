package dropin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDataStaysOnItsVolumeWhenTheVariablesChange(t *testing.T) {
	for _, path := range []string{"/tmp/kafka-logs", "/tmp/kraft-combined-logs", "/var/lib/kafka/data"} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			kafka := newNetwork(t).container("kafka", "KAFKA_CREATE_TOPICS=kept")
			volume := kafka.volume(path)
			kafka.start()
			require.FileExists(t, filepath.Join(volume, "klamm.json"))
			kafka.stop()

			kafka.recreate()
			kafka.flags = append(kafka.flags, "--env=KAFKA_CREATE_TOPICS=", "--env=ALLOW_PLAINTEXT_LISTENER=yes", "--env=KAFKA_CFG_NUM_PARTITIONS=2")
			kafka.volume("/bitnami/kafka")
			kafka.start()
			require.Equal(t, "kept", kafka.shell("kafka-topics --list -b localhost:9092"))
		})
	}
}

func TestKafkasDataOnAVolumeIsNotPassedOver(t *testing.T) {
	kafka := newNetwork(t).container("kafka", "")
	old := filepath.Join(kafka.volume("/kafka"), "kafka-logs-3f2a9c1b7d4e")
	require.NoError(t, os.Mkdir(old, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(old, "meta.properties"), []byte("version=0\nbroker.id=1001\n"), 0o644))
	kafka.launch()
	require.Error(t, kafka.Wait())
	require.Contains(t, kafka.Log(), "/kafka/kafka-logs-3f2a9c1b7d4e is Apache Kafka's, and was left untouched")
}

func TestScriptThatFormatsAndThenStarts(t *testing.T) {
	kafka := newNetwork(t).container("kafka", "")
	kafka.volume("/tmp/kraft-combined-logs")
	for _, id := range []string{"first", "second"} {
		kafka.recreate()
		kafka.launch("sh", "-ec", `cd "$KAFKA_HOME"
			echo node.id=5 >>config/server.properties
			bin/kafka-storage.sh format --standalone --ignore-formatted -t `+id+` -c config/server.properties
			exec bin/kafka-server-start.sh config/server.properties`)
		kafka.awaitLine("[KafkaServer id=5] started")
		require.Equal(t, "Cluster ID: first", kafka.shell("kafka-cluster cluster-id -b localhost:9092"))
		kafka.stop()
	}
}
