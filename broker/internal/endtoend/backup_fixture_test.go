package endtoend

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/backup"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

// fewShards makes the coordinators' topics quick to create.
var fewShards = settings{
	"offsets.topic.num.partitions": "3", "transaction.state.log.num.partitions": "3", "share.coordinator.state.topic.num.partitions": "2",
	"log.cleaner.backoff.ms": "10", "klamm.sync.acks": "false",
}

// eagerCompaction has each batch close a segment, and the cleaner go over it at once.
func eagerCompaction(deleteRetentionMs string) map[string]*string {
	return map[string]*string{
		"cleanup.policy": new("compact"), "internal.segment.bytes": new("100"), "min.cleanable.dirty.ratio": new("0"), "delete.retention.ms": &deleteRetentionMs,
	}
}

// backedUp is a cluster and the directory of its backups.
type backedUp struct {
	*opened
	dir      string
	producer *kgo.Client
}

func newBackedUp(t *testing.T, brokers int) *backedUp {
	return withBackupDir(openBrokers(t, t.TempDir(), brokers, fewShards), filepath.Join(t.TempDir(), "backup"))
}

func withBackupDir(o *opened, dir string) *backedUp {
	return &backedUp{o, dir, o.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))}
}

func (b *backedUp) create(name string, partitions int32, values map[string]*string) {
	_, err := b.admin.CreateTopic(b.ctx, partitions, -1, values, name)
	require.NoError(b.t, err)
}

// write sends a batch to partition 0 for each KEY=VALUE, or for a KEY alone a tombstone.
func (b *backedUp) write(topic string, pairs ...string) {
	b.writeWith(b.producer, topic, pairs...)
}

func (b *backedUp) writeWith(client *kgo.Client, topic string, pairs ...string) {
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		record := &kgo.Record{Topic: topic, Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		require.NoError(b.t, client.ProduceSync(b.ctx, record).FirstErr())
	}
}

// awaitCompaction writes until the cleaner has removed every record that has a text.
func (b *backedUp) awaitCompaction(topic, text string) {
	rig{T: b.t}.until("compaction has removed "+text, func() bool {
		require.NoError(b.t, b.cluster().Ask(b.ctx, 1, wire.Question{Step: wire.ResumeCompaction}, new(any)))
		b.write(topic, "filler=x")
		return !slices.ContainsFunc(b.committed(topic), func(pair string) bool { return strings.Contains(pair, text) })
	})
}

func (b *backedUp) cluster() backup.Cluster { return backup.Over(b.producer) }

func (b *backedUp) take(script ...cue) backup.Report {
	b.t.Helper()
	meddler := &meddler{Cluster: b.cluster(), script: script}
	report, err := backup.Take(b.ctx, backup.Options{Cluster: meddler, Dir: b.dir, Patience: patience})
	require.NoError(b.t, err)
	require.Empty(b.t, meddler.script, "the backup never came to these steps")
	return report
}

func (b *backedUp) restore() *backedUp {
	b.t.Helper()
	dataDir := filepath.Join(b.t.TempDir(), "data")
	_, err := broker.Restore{BackupDir: b.dir, DataDir: dataDir}.Run(b.ctx)
	require.NoError(b.t, err)
	return withBackupDir(open(b.t, dataDir, nil), b.dir)
}

// committed returns what a read_committed consumer gets of a topic's first partition. That must have no open transaction.
func (o *opened) committed(topic string) (lines []string) {
	starts, err := o.admin.ListStartOffsets(o.ctx, topic)
	require.NoError(o.t, err)
	ends, err := o.admin.ListEndOffsets(o.ctx, topic)
	require.NoError(o.t, err)
	require.NoError(o.t, ends.Error())
	if starts[topic][0].Offset == ends[topic][0].Offset {
		return nil
	}
	records := o.read(topic, ends[topic][0].Offset-1, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	return pairs(slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() }))
}

func (o *opened) committedOffset(group, topic string) int64 {
	offsets, err := o.admin.FetchOffsets(kadm.RequireStable(o.ctx), group)
	require.NoError(o.t, err)
	if at, ok := offsets.Lookup(topic, 0); ok {
		return at.At
	}
	return -1
}

// cue is something that happens just before a backup's step.
type cue struct {
	before wire.Step
	act    func(wire.Question)
}

// fetchStep stands for a Fetch.
const fetchStep wire.Step = "fetch"

func before(step wire.Step, act func()) cue { return cue{step, func(wire.Question) { act() }} }

// meddler acts out its cues in order, each once.
type meddler struct {
	backup.Cluster
	mu     sync.Mutex
	script []cue
}

func (m *meddler) reach(question wire.Question) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.script) > 0 && m.script[0].before == question.Step {
		m.script[0].act(question)
		m.script = m.script[1:]
	}
}

func (m *meddler) Ask(ctx context.Context, broker int32, question wire.Question, answer any) error {
	m.reach(question)
	return m.Cluster.Ask(ctx, broker, question, answer)
}

func (m *meddler) Fetch(ctx context.Context, broker int32, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	m.reach(wire.Question{Step: fetchStep})
	return m.Cluster.Fetch(ctx, broker, request)
}

// beginTransfer opens a transaction that has written its id to topics "a" and "b", and an offset in "a" for the group of that id.
func (b *backedUp) beginTransfer(id string, options ...kgo.Opt) *kgo.Client {
	client := b.newClient(append(options, kgo.TransactionalID(id), kgo.TransactionTimeout(10*patience))...)
	require.NoError(b.t, client.BeginTransaction())
	b.writeWith(client, "a", id+"=1")
	b.writeWith(client, "b", id+"=1")
	producerID, epoch, err := client.ProducerID(b.ctx)
	require.NoError(b.t, err)
	added, err := (&kmsg.AddOffsetsToTxnRequest{TransactionalID: id, ProducerID: producerID, ProducerEpoch: epoch, Group: id}).RequestWith(b.ctx, client)
	require.NoError(b.t, err)
	require.Zero(b.t, added.ErrorCode)
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = id, id, producerID, epoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: "a", TopicID: b.topicID("a"), Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 1, LeaderEpoch: -1}}}}
	committed, err := commit.RequestWith(b.ctx, client)
	require.NoError(b.t, err)
	require.Zero(b.t, committed.Topics[0].Partitions[0].ErrorCode)
	return client
}

// transferred says which of the three parts of a transfer have committed.
func (b *backedUp) transferred(id string) string {
	has := func(topic string) bool {
		return slices.ContainsFunc(b.committed(topic), func(line string) bool { return strings.HasSuffix(line, " "+id+"=1") })
	}
	return fmt.Sprint(has("a"), has("b"), b.committedOffset(id, "a") == 1)
}

const wholeTransfer, noTransfer = "true true true", "false false false"

func (b *backedUp) topicID(name string) protocol.UUID {
	topics, err := b.admin.ListTopics(b.ctx, name)
	require.NoError(b.t, err)
	return protocol.UUID(topics[name].ID)
}
