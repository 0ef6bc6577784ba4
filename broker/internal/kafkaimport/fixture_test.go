package kafkaimport_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/protocol"
)

const clusterID = "S2xhbW0ncy1yZWZlcmVuYw"

var (
	ordersID, oldOrdersID, otherID = protocol.UUID{1: 1}, protocol.UUID{1: 2}, protocol.UUID{1: 3}

	node = []int32{1}
)

// record encodes one of Kafka's metadata records. A nil field is a null string,
// and an int is an unsigned varint.
func record(kind uint32, fields ...any) []byte {
	out := []byte{1, byte(kind), 0}
	for _, field := range fields {
		switch field := field.(type) {
		case nil:
			out = append(out, 0)
		case int:
			out = kbin.AppendUvarint(out, uint32(field))
		case int8:
			out = kbin.AppendInt8(out, field)
		case int32:
			out = kbin.AppendInt32(out, field)
		case int64:
			out = kbin.AppendInt64(out, field)
		case float64:
			out = kbin.AppendFloat64(out, field)
		case string:
			out = kbin.AppendCompactString(out, field)
		case protocol.UUID:
			out = append(out, field[:]...)
		case []int32:
			out = kbin.AppendCompactArrayLen(out, len(field))
			for _, id := range field {
				out = kbin.AppendInt32(out, id)
			}
		default:
			panic(field)
		}
	}
	return append(out, 0)
}

func topicRecords(name string, id protocol.UUID, leaderEpoch int32) [][]byte {
	return [][]byte{
		record(2, name, id),
		record(3, int32(0), id, node, node, []int32{}, []int32{}, int32(1), leaderEpoch, int32(0)),
	}
}

func topicSetting(topic, key string, value any) []byte { return record(4, int8(2), topic, key, value) }

func newLeader(id protocol.UUID) []byte { return record(5, int32(0), id, 1, 1, 4, int32(1)) }

func batchOf(producer *protocol.Producer, values ...[]byte) protocol.Batch {
	builder := protocol.Builder{Producer: producer}
	for _, value := range values {
		builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli(), Value: value})
	}
	return builder.Finish()
}

func plain(value string) protocol.Batch { return batchOf(nil, []byte(value)) }

func inTransaction(producerID int64, value string) protocol.Batch {
	return batchOf(&protocol.Producer{ID: producerID, Transactional: true}, []byte(value))
}

func marker(producerID int64, commit bool) protocol.Batch {
	return protocol.Marker{ProducerID: producerID, Commit: commit}.Batch(time.Now().UnixMilli())
}

func place(offset int64, batches ...protocol.Batch) (content []byte) {
	for _, batch := range batches {
		batch.Place(offset, 3)
		content, offset = append(content, batch...), batch.LastOffset()+1
	}
	return content
}

// kafka is a data directory in Kafka's layout, with one topic, orders, of one partition.
type kafka struct {
	t           *testing.T
	dir, target string
	metadataEnd int64
}

const (
	metadataLog = "__cluster_metadata-0/00000000000000000000.log"
	ordersLog   = "orders-0/00000000000000000000.log"
)

func newKafka(t *testing.T) *kafka {
	k := &kafka{t: t, dir: t.TempDir(), target: filepath.Join(t.TempDir(), "klamm")}
	k.write("meta.properties", []byte("#\nnode.id=1\nversion=1\ncluster.id="+clusterID+"\n"))
	k.log(record(0, int32(1)))
	k.log(topicRecords("orders", ordersID, 3)...)
	k.write("orders-0/partition.metadata", []byte("version: 0\ntopic_id: "+ordersID.String()))
	k.segment("orders-0", 0, plain("a"), plain("b"))
	return k
}

func (k *kafka) path(name string) string { return filepath.Join(k.dir, name) }

func (k *kafka) write(name string, content []byte) {
	require.NoError(k.t, os.MkdirAll(filepath.Dir(k.path(name)), 0o755))
	require.NoError(k.t, os.WriteFile(k.path(name), content, 0o644))
}

func (k *kafka) edit(name string, change func([]byte) []byte) {
	content, _ := os.ReadFile(k.path(name))
	k.write(name, change(content))
}

func (k *kafka) segment(partition string, offset int64, batches ...protocol.Batch) {
	k.write(fmt.Sprintf("%s/%020d.log", partition, offset), place(offset, batches...))
}

// log appends one batch to the metadata log.
func (k *kafka) log(values ...[]byte) {
	k.edit(metadataLog, func(content []byte) []byte { return append(content, place(k.metadataEnd, batchOf(nil, values...))...) })
	k.metadataEnd += int64(len(values))
}

// run imports, and checks that the source stays as it was.
func (k *kafka) run() (broker.Imported, error) {
	before := contents(k.t, k.dir)
	imported, err := broker.Import{KafkaDirs: []string{k.dir}, DataDir: k.target}.Run(k.t.Context())
	require.Equal(k.t, before, contents(k.t, k.dir))
	return imported, err
}

// serve imports, and starts a broker on the result.
func (k *kafka) serve(options ...kgo.Opt) (broker.Imported, *kgo.Client) {
	imported, err := k.run()
	require.NoError(k.t, err)
	running, err := broker.Start(patient(k.t), broker.Config{DataDir: k.target, Listen: "127.0.0.1:0"})
	require.NoError(k.t, err)
	k.t.Cleanup(func() { require.NoError(k.t, running.Close()) })
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(running.Addrs()...), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	require.NoError(k.t, err)
	k.t.Cleanup(client.Close)
	return imported, client
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

// readUntil returns the committed records of orders as offset=value, up to the last value.
func readUntil(t *testing.T, client *kgo.Client, last string) (read []string) {
	client.AddConsumeTopics("orders")
	for ctx := patient(t); ; {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		for _, r := range fetches.Records() {
			if read = append(read, fmt.Sprintf("%d=%s", r.Offset, r.Value)); string(r.Value) == last {
				return read
			}
		}
	}
}
