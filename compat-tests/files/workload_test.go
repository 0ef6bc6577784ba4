package files

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// settings suit both brokers.
var settings = map[string]string{
	"log.cleaner.backoff.ms":                          "100",
	"log.cleaner.dedupe.buffer.size":                  "4000000",
	"offsets.topic.num.partitions":                    "2",
	"transaction.state.log.num.partitions":            "2",
	"metadata.log.max.record.bytes.between.snapshots": "1500",
	"authorizer.class.name":                           "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"super.users":                                     "User:ANONYMOUS",
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

const (
	recordsPerCodec = 12
	compactedKeys   = 5
)

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// workload fills a broker with every kind of data.
type workload struct {
	t     *testing.T
	node  *rig.Node
	admin *kadm.Client
	// clock gives each record its own second, so that segments roll by segment.ms at once.
	clock time.Time
}

func fill(t *testing.T, node *rig.Node) {
	w := &workload{t: t, node: node, admin: kadm.NewClient(rig.Client(t, []string{node.Addr})), clock: time.Now().Add(-time.Hour)}
	w.everyCodec()
	w.groups()
	w.transactions()
	w.compaction()
	w.deletions()
	w.access()
}

func (w *workload) client(options ...kgo.Opt) *kgo.Client {
	return rig.Client(w.t, []string{w.node.Addr}, append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1))...)
}

func (w *workload) create(topic string, partitions int32, segmentMs string, more ...string) {
	values := map[string]*string{"segment.ms": &segmentMs, "index.interval.bytes": new("64")}
	for _, setting := range more {
		key, value, _ := strings.Cut(setting, "=")
		values[key] = &value
	}
	_, err := w.admin.CreateTopic(patient(w.t), partitions, 1, values, topic)
	require.NoError(w.t, err)
}

func (w *workload) produce(client *kgo.Client, topic, key, value string) {
	w.clock = w.clock.Add(time.Second)
	require.NoError(w.t, client.ProduceSync(patient(w.t), &kgo.Record{
		Topic: topic, Key: []byte(key), Value: []byte(value), Timestamp: w.clock, Headers: []kgo.RecordHeader{{Key: "of", Value: []byte(topic)}},
	}).FirstErr())
}

func (w *workload) everyCodec() {
	w.create("codecs", 2, "10000")
	for name, codec := range codecs {
		client := w.client(kgo.ProducerBatchCompression(codec))
		for i := range recordsPerCodec {
			w.produce(client, "codecs", fmt.Sprintf("%s-%d", name, i), strings.Repeat(name, 100))
		}
	}
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: "codecs", At: 17, LeaderEpoch: -1, Metadata: "a note"})
	require.NoError(w.t, w.admin.CommitAllOffsets(patient(w.t), "billing", offsets))
}

// groups leaves the records of a member's whole life, in both protocols, and of a
// commit within a transaction.
func (w *workload) groups() {
	member := func(group string, more ...kgo.Opt) []kgo.Opt {
		return append(more, kgo.SeedBrokers(w.node.Addr), kgo.ConsumerGroup(group), kgo.ConsumeTopics("codecs"), kgo.FetchMaxWait(50*time.Millisecond))
	}
	for _, options := range [][]kgo.Opt{member("classic"), member("modern", kgo.ServerSideBalancer())} {
		client := w.client(options...)
		require.NoError(w.t, client.PollRecords(patient(w.t), 3).Err())
		require.NoError(w.t, client.CommitUncommittedOffsets(patient(w.t)))
		client.Close()
	}
	session, err := kgo.NewGroupTransactSession(member("exact", kgo.TransactionalID("exact"))...)
	require.NoError(w.t, err)
	defer session.Close()
	require.NoError(w.t, session.Begin())
	require.NoError(w.t, session.PollRecords(patient(w.t), 5).Err())
	committed, err := session.End(patient(w.t), kgo.TryCommit)
	require.NoError(w.t, err)
	require.True(w.t, committed)
	w.node.Await("the transaction's offsets", func() bool {
		offsets, err := w.admin.FetchOffsets(patient(w.t), "exact")
		return err == nil && offsets["codecs"][0].At == 5
	})
}

// transactions span segments, and the last stays open.
func (w *workload) transactions() {
	w.create("transactions", 1, "2500")
	begin := func(id, value string) *kgo.Client {
		client := w.client(kgo.TransactionalID(id), kgo.TransactionTimeout(15*time.Minute))
		require.NoError(w.t, client.BeginTransaction())
		for range 4 {
			w.produce(client, "transactions", id, value)
		}
		return client
	}
	aborted, committed := begin("aborter", "aborted"), begin("committer", "committed")
	require.NoError(w.t, aborted.EndTransaction(patient(w.t), kgo.TryAbort))
	require.NoError(w.t, committed.EndTransaction(patient(w.t), kgo.TryCommit))
	w.node.Await("both markers", func() bool {
		stable, err := w.admin.ListCommittedOffsets(patient(w.t), "transactions")
		return err == nil && stable["transactions"][0].Offset == 10
	})
	begin("dawdler", "open")
}

func (w *workload) compaction() {
	w.create("compacted", 1, "500", "cleanup.policy=compact", "min.cleanable.dirty.ratio=0")
	client := w.client()
	for i := range 4 * compactedKeys {
		w.produce(client, "compacted", fmt.Sprint(i%compactedKeys), fmt.Sprint(i))
	}
	// The active segment has one record, which displaces nothing yet.
	w.node.Await("compaction", func() bool {
		return len(read(w.t, w.node, "compacted", 4*compactedKeys, kgo.ReadUncommitted())) == compactedKeys+1
	})
}

func (w *workload) deletions() {
	w.create("reborn", 2, "99999", "retention.bytes=123456789")
	w.produce(w.client(), "reborn", "life", "first")
	_, err := w.admin.DeleteTopic(patient(w.t), "reborn")
	require.NoError(w.t, err)
	w.create("trimmed", 1, "3500")
	client := w.client()
	for i := range 10 {
		w.produce(client, "trimmed", "n", fmt.Sprint(i))
	}
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: "trimmed", At: 6})
	deleted, err := w.admin.DeleteRecords(patient(w.t), offsets)
	require.NoError(w.t, err)
	require.NoError(w.t, deleted.Error())
	w.create("reborn", 1, "88888")
	w.produce(w.client(), "reborn", "life", "second")
}

func (w *workload) access() {
	acls, err := w.admin.CreateACLs(patient(w.t), kadm.NewACLs().Allow("User:ann").AllowHosts("127.0.0.1").
		Topics("cod").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpWrite))
	require.NoError(w.t, err)
	require.NoError(w.t, acls[0].Err)
	users, err := w.admin.AlterUserSCRAMs(patient(w.t), nil, []kadm.UpsertSCRAM{{User: "ann", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: "secret"}})
	require.NoError(w.t, err)
	require.NoError(w.t, users.Error())
	quotas, err := w.admin.AlterClientQuotas(patient(w.t), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new("ann")}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1e6}},
	}})
	require.NoError(w.t, err)
	require.NoError(w.t, quotas[0].Err)
	// A broker learns of changes in order, and this was the last.
	w.node.Await("the quota", func() bool {
		described, err := w.admin.DescribeClientQuotas(patient(w.t), false, nil)
		return err == nil && len(described) == 1
	})
}
