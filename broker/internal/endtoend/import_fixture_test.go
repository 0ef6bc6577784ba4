package endtoend

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/kraftlog"
	"github.com/klamm/klamm/protocol"
)

var ordersID, oldOrdersID, otherID = protocol.UUID{1: 1}, protocol.UUID{1: 2}, protocol.UUID{1: 3}

func inTransaction(producerID int64, value string) protocol.Batch {
	return kraftlog.Batch(&protocol.Producer{ID: producerID, Transactional: true}, []byte(value))
}

func marker(producerID int64, commit bool) protocol.Batch {
	return protocol.Marker{ProducerID: producerID, Commit: commit}.Batch(time.Now().UnixMilli())
}

// kafkaDir is a data directory in Kafka's layout, with one topic, orders, of one partition.
type kafkaDir struct {
	t           *testing.T
	dir, target string
	metadataEnd int64
}

const (
	metadataLog = "__cluster_metadata-0/00000000000000000000.log"
	ordersLog   = "orders-0/00000000000000000000.log"
)

func newKafkaDir(t *testing.T) *kafkaDir {
	k := &kafkaDir{t: t, dir: t.TempDir(), target: filepath.Join(t.TempDir(), "klamm")}
	k.write("meta.properties", []byte("#\nnode.id=1\nversion=1\ncluster.id="+clusterID+"\n"))
	k.log(kraftlog.Record(0, int32(1)))
	k.log(kraftlog.Topic("orders", ordersID, 3)...)
	k.write("orders-0/partition.metadata", []byte("version: 0\ntopic_id: "+ordersID.String()))
	k.segment("orders-0", 0, batchOf("a"), batchOf("b"))
	return k
}

func (k *kafkaDir) path(name string) string { return filepath.Join(k.dir, name) }

func (k *kafkaDir) write(name string, content []byte) {
	require.NoError(k.t, os.MkdirAll(filepath.Dir(k.path(name)), 0o755))
	require.NoError(k.t, os.WriteFile(k.path(name), content, 0o644))
}

func (k *kafkaDir) edit(name string, change func([]byte) []byte) {
	content, _ := os.ReadFile(k.path(name))
	k.write(name, change(content))
}

func (k *kafkaDir) segment(partition string, offset int64, batches ...protocol.Batch) {
	k.write(fmt.Sprintf("%s/%020d.log", partition, offset), kraftlog.Place(offset, batches...))
}

// log appends one batch to the metadata log.
func (k *kafkaDir) log(values ...[]byte) {
	k.edit(metadataLog, func(content []byte) []byte {
		return append(content, kraftlog.Place(k.metadataEnd, kraftlog.Batch(nil, values...))...)
	})
	k.metadataEnd += int64(len(values))
}

// run imports, and checks that the source stays as it was.
func (k *kafkaDir) run() (broker.Imported, error) {
	before := contents(k.t, k.dir)
	imported, err := broker.Import{KafkaDirs: []string{k.dir}, DataDir: k.target}.Run(k.t.Context())
	require.Equal(k.t, before, contents(k.t, k.dir))
	return imported, err
}

// serve imports, and starts a broker on the result.
func (k *kafkaDir) serve(options ...kgo.Opt) (broker.Imported, *kgo.Client) {
	imported, err := k.run()
	require.NoError(k.t, err)
	running, err := broker.Start(bounded(k.t), broker.Config{DataDir: k.target, Listen: "127.0.0.1:0"})
	require.NoError(k.t, err)
	k.t.Cleanup(func() { require.NoError(k.t, running.Close()) })
	client := connect(k.t, running.Addrs(), append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	return imported, client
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
	for ctx := bounded(t); ; {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		for _, r := range fetches.Records() {
			if read = append(read, fmt.Sprintf("%d=%s", r.Offset, r.Value)); string(r.Value) == last {
				return read
			}
		}
	}
}
