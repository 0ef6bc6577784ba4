package endtoend

import (
	"errors"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const (
	partitions       = 3
	states, offsets  = protocol.TransactionStateTopic, protocol.ConsumerOffsetsTopic
	syncing, relaxed = true, false
)

// powered is a rig whose brokers keep their partitions on disks that can lose power.
type powered struct {
	*txnRig
	mu    sync.Mutex
	disks map[int32]*vfs.Memory
}

// startPowered gives every partition so many replicas, and the flushed topics flush.messages=1.
func startPowered(t *testing.T, f flow, brokers, replicas int, syncAcks bool, flushed ...string) *powered {
	p := &powered{disks: map[int32]*vfs.Memory{}}
	running, err := broker.Start(testhook.WithDisks(t.Context(), func(id int32) vfs.FS { return p.disk(id) }), broker.Config{
		DataDir: t.TempDir(), Listen: "127.0.0.1:0", Brokers: brokers,
		Topics: []broker.Topic{{Name: topic, Partitions: partitions, Replicas: int16(replicas)}},
		Settings: map[string]string{
			"klamm.sync.acks": strconv.FormatBool(syncAcks), "transaction.state.log.num.partitions": "1", "offsets.topic.num.partitions": "1",
			"transaction.state.log.replication.factor": strconv.Itoa(replicas), "offsets.topic.replication.factor": strconv.Itoa(replicas),
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	p.txnRig = attach(t, f, &brokertest.Cluster{Broker: running})
	for _, name := range flushed {
		request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "flush.messages", Value: new("1")}},
		}}}
		p.code(nil, wiretest.Ask[*kmsg.IncrementalAlterConfigsResponse](t, p.conn(1), 1, request).Resources[0].ErrorCode)
	}
	return p
}

func (p *powered) disk(id int32) *vfs.Memory {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.disks[id] == nil {
		p.disks[id] = vfs.NewMemory()
	}
	return p.disks[id]
}

// restartOn kills brokers, and starts them on other disks.
func (p *powered) restartOn(disks map[int32]*vfs.Memory) {
	var ids []int32
	for id := range disks {
		p.kill(id)
		ids = append(ids, id)
	}
	p.mu.Lock()
	maps.Copy(p.disks, disks)
	p.mu.Unlock()
	require.NoError(p, p.nodes.Restart(p.Context(), ids...))
}

// healed reports whether all brokers see the same leaders, and full ISRs.
func (p *powered) healed() bool {
	var first map[protocol.TopicPartition]int32
	for _, id := range p.nodes.IDs() {
		epochs := map[protocol.TopicPartition]int32{}
		for _, described := range wiretest.Ask[*kmsg.MetadataResponse](p, p.conn(id), 12, kmsg.NewPtrMetadataRequest()).Topics {
			for _, state := range described.Partitions {
				if state.Leader < 0 || len(state.ISR) < len(state.Replicas) {
					return false
				}
				epochs[protocol.TopicPartition{Topic: *described.Topic, Partition: state.Partition}] = state.LeaderEpoch
			}
		}
		if first == nil {
			first = epochs
		} else if !maps.Equal(first, epochs) {
			return false
		}
	}
	return true
}

// cutPower takes what luck decides of the unsynced writes of some brokers, or of all.
func (p *powered) cutPower(luck *rand.Rand, ids ...int32) {
	if ids == nil {
		ids = p.nodes.IDs()
	}
	disks := map[int32]*vfs.Memory{}
	for _, id := range ids {
		disks[id] = p.disk(id).AfterPowerCut(luck)
	}
	p.restartOn(disks)
	p.until("every replica is back in sync", p.healed)
}

// eachFile visits the files of a topic's partitions on one broker.
func (p *powered) eachFile(disk vfs.FS, id int32, name string, visit func(path string)) {
	root := p.cluster.DataDirs()[id-1]
	dirs, err := disk.List(root)
	require.NoError(p, err)
	for _, dir := range dirs {
		if strings.HasPrefix(dir.Name, name+"-") {
			files, err := disk.List(filepath.Join(root, dir.Name))
			require.NoError(p, err)
			for _, file := range files {
				visit(filepath.Join(root, dir.Name, file.Name))
			}
		}
	}
}

// writeBack puts a topic's files on disk behind the brokers' backs, as a kernel does in time.
func (p *powered) writeBack(name string) {
	for _, id := range p.nodes.IDs() {
		disk := p.disk(id)
		p.eachFile(disk, id, name, func(path string) {
			file, err := disk.Open(path)
			require.NoError(p, err)
			require.NoError(p, errors.Join(file.Sync(), file.Close(), disk.SyncDir(filepath.Dir(path)), disk.SyncDir(filepath.Dir(filepath.Dir(path)))))
		})
	}
}

// whileStopped runs f between an orderly stop of a lone broker and its start.
func (p *powered) whileStopped(f func()) {
	require.NoError(p, p.nodes.Stop(1))
	delete(p.conns, 1)
	f()
	require.NoError(p, p.nodes.Restart(p.Context(), 1))
}

// mark returns a way to take from a topic all that is written from now on, synced
// or not. That is what a power cut could do under a release that ordered no syncs.
func (p *powered) mark() (rewind func(topics ...string)) {
	var then *vfs.Memory
	p.whileStopped(func() { then = p.disk(1).AfterKill() })
	return func(topics ...string) {
		p.whileStopped(func() {
			now := p.disk(1)
			for _, name := range topics {
				p.eachFile(now, 1, name, func(path string) { require.NoError(p, now.Remove(path)) })
				p.eachFile(then, 1, name, func(path string) {
					content, err := vfs.ReadFile(then, path)
					require.NoError(p, errors.Join(err, vfs.WriteFile(now, path, content)))
				})
			}
		})
	}
}

// tick lets the clock that stamps markers move on.
func (r *txnRig) tick() {
	now := time.Now().UnixMilli()
	r.until("the next millisecond", func() bool { return time.Now().UnixMilli() > now })
}

// run is a whole transaction in one partition.
func (r *txnRig) run(partition int32, value string, commit bool) {
	r.Helper()
	r.write(partition, value)
	r.conclude(commit)
}

func (r *txnRig) conclude(commit bool) {
	r.Helper()
	r.tick()
	require.NoError(r, r.finish(commit))
	r.until("the transaction is complete", func() bool { return strings.HasPrefix(r.describe().State, "Complete") })
}

// stable returns what a read_committed consumer sees once no transaction holds it back.
func (r *txnRig) stable(partition int32) (values []string) {
	r.Helper()
	r.until("the last stable offset reaches the end", func() (stable bool) {
		values, stable = r.read(partition, kgo.ReadCommitted())
		return stable
	})
	return values
}

func (r *txnRig) commitOffsetTo(offset int64) error {
	if r.flow == older {
		request := &kmsg.AddOffsetsToTxnRequest{TransactionalID: transactionalID, ProducerID: r.producerID, ProducerEpoch: r.epoch, Group: group}
		if err := r.settled(func() int16 {
			return wiretest.Ask[*kmsg.AddOffsetsToTxnResponse](r, r.coordinator(), 4, request).ErrorCode
		}); err != nil {
			return err
		}
	}
	request := &kmsg.TxnOffsetCommitRequest{
		TransactionalID: transactionalID, Group: group, ProducerID: r.producerID, ProducerEpoch: r.epoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}}}},
	}
	return r.settled(func() int16 {
		return wiretest.Ask[*kmsg.TxnOffsetCommitResponse](r, r.leader(offsets, 0), r.flow.commitOffset, request).Topics[0].Partitions[0].ErrorCode
	})
}

// stableOffset returns the group's offset once no transaction may change it.
func (r *txnRig) stableOffset() (offset int64) {
	r.Helper()
	request := &kmsg.OffsetFetchRequest{Group: group, RequireStable: true, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}}}
	r.until("the group's offset is stable", func() bool {
		response := wiretest.Ask[*kmsg.OffsetFetchResponse](r, r.leader(offsets, 0), 7, request)
		require.Zero(r, response.ErrorCode)
		offset = response.Topics[0].Partitions[0].Offset
		return response.Topics[0].Partitions[0].ErrorCode != kerr.UnstableOffsetCommit.Code
	})
	return offset
}
