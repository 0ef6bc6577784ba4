package endtoend

import (
	"bytes"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/kraftlog"
)

func oldMessage() []byte {
	message := kmsg.MessageV1{Magic: 1, Value: []byte("old")}
	encoded := message.AppendTo(nil)
	message.MessageSize, message.CRC = int32(len(encoded)-12), int32(crc32.ChecksumIEEE(encoded[16:]))
	return message.AppendTo(nil)
}

func flipLastByte(content []byte) []byte {
	content[len(content)-1] ^= 1
	return content
}

func TestWhatCannotBeImportedIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*kafkaDir){
		"is not one of Kafka's log.dirs": func(k *kafkaDir) { require.NoError(k.t, os.Remove(k.path("meta.properties"))) },
		"ZooKeeper":                      func(k *kafkaDir) { k.write("meta.properties", []byte("version=0\nbroker.id=1\n")) },
		"has never run":                  func(k *kafkaDir) { k.write(metadataLog, nil) },
		`other brokers, \[2\]`:           func(k *kafkaDir) { k.log(kraftlog.Record(0, int32(2))) },
		`other brokers, \[3\]`:           func(k *kafkaDir) { k.log(kraftlog.Record(5, int32(0), ordersID, 1, 2, 9, []int32{1, 3})) },
		"from a later Kafka":             func(k *kafkaDir) { k.log([]byte{1, 3, 9}) },
		"type 2 is cut short":            func(k *kafkaDir) { k.log(kraftlog.Record(2, "name")) },
		"escape":                         func(k *kafkaDir) { k.log(kraftlog.Topic("../escape", otherID, 0)...) },
		"no directory has partition b-0": func(k *kafkaDir) { k.log(kraftlog.Topic("b", otherID, 0)...) },
		"no directory has partition orders-0": func(k *kafkaDir) {
			k.write("orders-0/partition.metadata", []byte("version: 0\ntopic_id: "+oldOrdersID.String()))
		},
		"lacks the metadata from offset 3": func(k *kafkaDir) { k.segment("__cluster_metadata-0", 7) },
		"checkpoint is cut short": func(k *kafkaDir) {
			k.write("__cluster_metadata-0/00000000000000000003-0000000001.checkpoint", marker(0, true))
		},
		"__cluster_metadata-0.*CRC": func(k *kafkaDir) {
			k.edit(metadataLog, flipLastByte)
			k.log(kraftlog.Record(20))
		},
		"checkpoint is damaged":           func(k *kafkaDir) { k.write("log-start-offset-checkpoint", []byte("0\n2\norders 0 1\n")) },
		"compaction that Kafka did not":   func(k *kafkaDir) { k.write(ordersLog+".swap", nil) },
		"format of Kafka 0.10 or earlier": func(k *kafkaDir) { k.write(ordersLog, oldMessage()) },
		"001.orders-0.0+.log is damaged at": func(k *kafkaDir) {
			k.edit(ordersLog, flipLastByte)
			k.segment("orders-0", 2, batchOf("c"))
		},
		"end at offset 1, but Kafka had synced it up to 2": func(k *kafkaDir) {
			k.edit(ordersLog, flipLastByte)
			k.write("recovery-point-offset-checkpoint", []byte("0\n1\norders 0 2\n"))
		},
		"is within Kafka's": func(k *kafkaDir) { k.target = k.path("orders-0/new/klamm") },
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			k := newKafkaDir(t)
			spoil(k)
			_, err := k.run()
			require.Error(t, err, want)
			assert.Regexp(t, want, err.Error())
			entries, _ := os.ReadDir(k.target)
			assert.Empty(t, entries, want)
		})
	}
}

func TestDirectoryThatIsNotEmptyIsLeftAlone(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	k.target = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(k.target, "notes"), []byte("mine"), 0o644))
	before := contents(t, k.target)
	_, err := k.run()
	assert.ErrorContains(t, err, "is not empty")
	assert.Equal(t, before, contents(t, k.target))
}

func TestKafkaThatStartsMeanwhileIsNoticed(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	_, err := broker.Import{KafkaDirs: []string{k.dir}, DataDir: k.target, Progress: func(broker.ImportProgress) {
		k.log(kraftlog.Record(20))
	}}.Run(t.Context())
	assert.ErrorContains(t, err, "a Kafka is running")
}

func TestZerosAfterTheMetadataAreATornWrite(t *testing.T) {
	t.Parallel()
	k := newKafkaDir(t)
	k.edit(metadataLog, func(content []byte) []byte { return append(content, bytes.Repeat([]byte{0}, 4096)...) })
	imported, err := k.run()
	require.NoError(t, err)
	assert.Equal(t, 1, imported.Topics)
	assert.Contains(t, imported.LeftBehind[0], "unfinished write")
}
