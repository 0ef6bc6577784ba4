package copier

import (
	"context"
	"errors"
	"math"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// rig is broker 1, which mirrors topic t of a fake source, on a simulated clock. The test plays the controller.
type rig struct {
	*testing.T
	source *fakeSource
	// log is partition 0 of the source.
	log      *sourceLog
	mirror   metadata.Mirror
	settings map[string]string
	state    metadata.Partition
	topicID  protocol.UUID

	image    atomic.Pointer[metadata.Image]
	replicas *replica.Set
	budget   *budget.Budget
	copier   *Copier
	reason   atomic.Pointer[string]
}

// play runs a script, which fills the source and then calls start.
func play(t *testing.T, script func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			T: t, log: &sourceLog{epoch: 3}, topicID: protocol.NewUUID(), settings: map[string]string{},
			state:  metadata.Partition{Replicas: []int32{1}, ISR: []int32{1}, Leader: 1, LeaderEpoch: 1},
			mirror: metadata.Mirror{Name: "m", ID: protocol.NewUUID(), SourceClusterID: "theirs", Client: map[string]string{"bootstrap.servers": "source:9000"}},
			budget: budget.New(budget.Limits{RequestBytes: 64 << 20, ConnectionBytes: 8 << 20, Sockets: 100}),
		}
		r.source = &fakeSource{
			clusterID: "theirs", topicID: protocol.NewUUID(), logs: []*sourceLog{r.log}, fetchVersion: 16, sessions: map[int32]map[int32]*cachedPartition{},
		}
		settings, _, err := config.Load(config.Sources{})
		require.NoError(t, err)
		peers, err := peer.NewDialer(peer.Options{
			Settings: settings, Image: metadata.Empty,
			Dial: func(context.Context, string) (net.Conn, error) { return nil, errors.New("unreachable") },
		})
		require.NoError(t, err)
		r.image.Store(metadata.Empty())
		r.replicas, err = replica.Open(replica.Options{
			NodeID: 1, Settings: func() *config.Settings { return settings }, Dirs: []string{"/data"}, FS: vfs.NewMemory(),
			Controller: r, Peers: peers, Logger: zerolog.Nop(),
		})
		require.NoError(t, err)
		r.open()
		defer func() {
			r.copier.Close()
			r.change(r.source.crash)
			r.source.served.Wait()
			require.NoError(t, r.replicas.Close())
			require.Zero(t, r.budget.Used())
		}()
		script(r)
	})
}

func (r *rig) open() {
	r.copier = New(Options{
		NodeID: 1, Replicas: r.replicas, Budget: r.budget, Dial: r.source.dial, Logger: zerolog.Nop(),
		AuditBytes: func() int64 { return 8 * bytesPerKey },
		Stop: func(_ context.Context, _ protocol.UUID, reason string) error {
			r.reason.CompareAndSwap(nil, &reason)
			return nil
		},
	})
	r.copier.Apply(metadata.Diff(metadata.Empty(), r.Image()))
}

func (r *rig) start() {
	records := []metadata.Record{
		&metadata.BrokerRecord{Broker: metadata.Broker{ID: 1}}, &metadata.BrokerRecord{Broker: metadata.Broker{ID: 2}},
		&metadata.MirrorRecord{Mirror: r.mirror}, &metadata.TopicRecord{Name: "t", ID: r.topicID},
		&metadata.MirroringRecord{TopicID: r.topicID, Mirroring: metadata.Mirroring{MirrorID: r.mirror.ID, SourceID: r.source.topicID}},
		&metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: "t", Values: r.settings},
	}
	for index := range r.source.logs {
		records = append(records, &metadata.PartitionRecord{TopicID: r.topicID, Index: int32(index), Partition: r.state})
	}
	r.apply(records...)
	r.settle()
}

func (r *rig) apply(records ...metadata.Record) {
	change, err := r.Image().Apply(r.Image().Index()+1, records)
	require.NoError(r, err)
	r.image.Store(change.New)
	r.replicas.Apply(change)
	r.copier.Apply(change)
}

// enter puts the topic in a state, and partition 0 in a leader epoch.
func (r *rig) enter(state metadata.MirrorState, leaderEpoch int32) {
	mirroring := *r.Image().Topic("t").Mirroring
	mirroring.State, r.state.LeaderEpoch, r.state.PartitionEpoch = state, leaderEpoch, r.state.PartitionEpoch+1
	r.apply(&metadata.MirroringRecord{TopicID: r.topicID, Mirroring: mirroring}, &metadata.PartitionRecord{TopicID: r.topicID, Partition: r.state})
	r.settle()
}

// settle lets the simulated time pass in which the copier does whatever it is going to.
func (r *rig) settle() {
	time.Sleep(15 * time.Second)
	synctest.Wait()
}

func (r *rig) change(change func()) {
	r.source.mu.Lock()
	defer r.source.mu.Unlock()
	change()
}

// then changes the source under the running copier.
func (r *rig) then(change func()) {
	r.change(change)
	r.settle()
}

// whileAway changes the source while no copier runs. The next one knows only what the log holds.
func (r *rig) whileAway(change func()) {
	r.copier.Close()
	r.change(change)
	r.open()
	r.settle()
}

// whileDown changes the source between a crash and its return.
func (r *rig) whileDown(change func()) {
	r.then(r.source.crash)
	r.then(func() {
		change()
		r.source.down = false
	})
}

func (r *rig) partition(index int32) *replica.Partition {
	return r.replicas.Partition(protocol.TopicPartition{Topic: "t", Partition: index})
}

func (r *rig) offsets() storage.Offsets { return r.partition(0).Status().Offsets }

func (r *rig) progress() Progress {
	all := r.copier.Progress(r.mirror.ID)
	at := slices.IndexFunc(all, func(p Progress) bool { return p.Partition == 0 })
	require.GreaterOrEqual(r, at, 0)
	return all[at]
}

// read returns a partition's batches, and the aborted transactions among them.
func (r *rig) read(index int32, bound storage.Bound) (all []protocol.Batch, aborted []storage.AbortedTransaction) {
	for offset := r.partition(index).Status().Offsets.Start; ; {
		read, err := r.partition(index).Read(r.Context(), replica.AnyEpoch, storage.Read{Offset: offset, Bound: bound, MaxBytes: math.MaxInt32, Check: true})
		require.NoError(r, err)
		if read.Records == nil {
			return all, aborted
		}
		rest, err := read.Records.AppendTo(nil)
		require.NoError(r, err)
		read.Records.Release()
		for aborted = append(aborted, read.Aborted...); len(rest) > 0; {
			var batch protocol.Batch
			batch, rest, err = protocol.NextBatch(rest)
			require.NoError(r, err)
			all, offset = append(all, batch), batch.LastOffset()+1
		}
	}
}

// committed returns the records that a read_committed consumer of partition 0 gets.
func (r *rig) committed() (pairs []string) {
	batches, aborted := r.read(0, storage.ToLastStable)
	for _, batch := range batches {
		if batch.IsControl() || slices.ContainsFunc(aborted, func(a storage.AbortedTransaction) bool {
			return a.ProducerID == batch.ProducerID() && a.FirstOffset <= batch.LastOffset() && batch.BaseOffset() < a.LastOffset
		}) {
			continue
		}
		records := batch.Records()
		for record := records.Next(); record != nil; record = records.Next() {
			if record.Offset >= r.offsets().Start {
				pairs = append(pairs, strings.TrimSuffix(string(record.Key)+"="+string(record.Value), "="))
			}
		}
		require.NoError(r, records.Close())
	}
	return pairs
}

// requireCopied checks that each partition holds the source's batches, but for the leader epoch.
func (r *rig) requireCopied() {
	r.Helper()
	require.Nil(r, r.reason.Load())
	for index, log := range r.source.logs {
		batches, _ := r.read(int32(index), storage.ToHighWatermark)
		require.Len(r, batches, len(log.batches))
		for i, batch := range batches {
			require.LessOrEqual(r, batch.LeaderEpoch(), r.state.LeaderEpoch)
			batch.Place(batch.BaseOffset(), log.batches[i].LeaderEpoch())
			require.True(r, slices.Equal(log.batches[i], batch), "batch %d of partition %d", i, index)
		}
	}
	require.Empty(r, r.progress().Trouble)
}

func (r *rig) requireStopped(reason string, end int64) {
	r.Helper()
	require.NotNil(r, r.reason.Load(), "trouble: %s", r.progress().Trouble)
	require.Contains(r, *r.reason.Load(), reason)
	require.Equal(r, end, r.offsets().End)
}

func (r *rig) Ask(ctx context.Context, _ kmsg.Request) (kmsg.Response, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (r *rig) CatchUp() <-chan struct{} {
	caughtUp := make(chan struct{})
	close(caughtUp)
	return caughtUp
}

func (r *rig) Image() *metadata.Image                                            { return r.image.Load() }
func (r *rig) BrokerEpoch() int64                                                { return 0 }
func (r *rig) ReplicaFailed(protocol.UUID, int32)                                { r.Error("a replica has failed") }
func (r *rig) ReplicaEmptied(context.Context, protocol.UUID, int32, int32) error { return nil }
func (r *rig) WatchDisk() func()                                                 { return func() {} }

// records builds a batch from "key=value" pairs; a bare key is a tombstone.
func records(pairs ...string) protocol.Batch { return build(protocol.Builder{}, 1000, pairs...) }

func inTransaction(producerID int64, pairs ...string) protocol.Batch {
	return build(protocol.Builder{Producer: &protocol.Producer{ID: producerID, Transactional: true}}, 1000, pairs...)
}

func build(builder protocol.Builder, timestamp int64, pairs ...string) protocol.Batch {
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		record := protocol.Record{Timestamp: timestamp, Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		builder.Add(record)
	}
	return builder.Finish()
}

func large(bytes int) protocol.Batch { return records("k=" + strings.Repeat("v", bytes)) }

func marker(producerID int64, commit bool) protocol.Batch {
	return protocol.Marker{ProducerID: producerID, Commit: commit}.Batch(1000)
}

// keeping returns what compaction leaves of a batch.
func (r *rig) keeping(batch protocol.Batch, keys ...string) protocol.Batch {
	kept, err := batch.Retain(func(record *protocol.Record) bool { return slices.Contains(keys, string(record.Key)) }, -1)
	require.NoError(r, err)
	return kept
}
