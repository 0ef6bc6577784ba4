// Package coordinator answers for groups, transactions and share state, from
// shards that are folded from partitions of the internal topics. It knows no
// sockets and no files, and leaves authorization to its caller.
//
// The methods of a [Coordinator] may be called from any goroutine. They keep
// none of the byte slices that they are given, and their errors carry Kafka's
// codes. One that shows or changes durable state returns only once that state
// has committed.
//
// This package and those below it are not a promised API: they change with the
// broker, in any release. Programs embed Klamm through package broker.
//
// The packages below it hold the types that a broker hands in or gets back: view
// for settings and metadata, shard for logs, and offsets, txn, sharestate and
// rebalance for their subjects.
package coordinator

import (
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/coordinator/internal/groups"
	"github.com/klamm/klamm/coordinator/internal/record"
	"github.com/klamm/klamm/coordinator/rebalance"
	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// Options configure a [Coordinator].
type Options struct {
	Broker       view.Broker
	Transactions txn.Cluster
	Disks        txn.Disks
	Shares       ShareCluster
	Logger       zerolog.Logger
	// OnAbort is as in [txn.State].
	OnAbort func(transactionalID string, producerID int64, reason string)
}

// Coordinator holds the shards that one broker leads.
type Coordinator struct {
	broker       view.Broker
	groups       *shard.Set[*groups.State]
	transactions *shard.Set[*txn.State]
	cluster      txn.Cluster
	disks        txn.Disks
	shareStates  *shard.Set[*sharestate.State]
	shareCluster ShareCluster
	shareLocks   groupLocks
	commitHold   commitHold
	rebalances   *rebalance.Counts
	// sets holds the shards of each internal topic, by its name.
	sets map[string]shardSet
}

type shardSet interface {
	Lead(partition, leaderEpoch int32, log shard.Log)
	Resign(partition int32)
	Close()
}

// New returns a coordinator that leads nothing yet.
func New(options Options) *Coordinator {
	rebalances := new(rebalance.Counts)
	c := &Coordinator{
		rebalances:   rebalances,
		broker:       options.Broker,
		groups:       newGroupSet(options, rebalances),
		transactions: newTransactionSet(options),
		cluster:      options.Transactions,
		disks:        options.Disks,
		shareStates:  newShareStateSet(options),
		shareCluster: options.Shares,
	}
	c.sets = map[string]shardSet{
		protocol.ConsumerOffsetsTopic:  c.groups,
		protocol.TransactionStateTopic: c.transactions,
		protocol.ShareGroupStateTopic:  c.shareStates,
	}
	return c
}

// Lead begins to load the shard of an internal topic's partition, in place of
// that of any earlier epoch. It does not block.
func (c *Coordinator) Lead(partition protocol.TopicPartition, leaderEpoch int32, log shard.Log) {
	if set := c.sets[partition.Topic]; set != nil {
		set.Lead(partition.Partition, leaderEpoch, log)
	}
}

// Resign drops a partition's shard. It does not block.
func (c *Coordinator) Resign(partition protocol.TopicPartition) {
	if set := c.sets[partition.Topic]; set != nil {
		set.Resign(partition.Partition)
	}
}

// TopicsDeleted has the offsets and share state of topics deleted, in the background. The
// broker's metadata must already be without them.
func (c *Coordinator) TopicsDeleted(topics []view.Topic) {
	c.groups.Broadcast(func(state *groups.State) { state.DropOffsetsOfDeletedTopics(topics) })
	c.shareStates.Broadcast(func(state *sharestate.State) { state.DropDeletedTopics(topics) })
}

// Close drops every shard and joins its goroutines.
func (c *Coordinator) Close() {
	for _, set := range c.sets {
		set.Close()
	}
}

// PartitionFor returns the partition, out of count, in which Kafka keeps a
// group id, a transactional id or a share-partition key.
func PartitionFor(key string, count int32) int32 { return shard.PartitionFor(key, count) }

// partitionOf returns the partition of an internal topic that holds a key.
func (c *Coordinator) partitionOf(internalTopic, key string) (int32, error) {
	if err := record.CheckStrings(&key); err != nil {
		return 0, err
	}
	topic, ok := c.broker.Metadata().Topic(internalTopic)
	if !ok {
		return 0, protocol.Errorf(kerr.NotCoordinator, "%s does not exist yet; FindCoordinator creates it", internalTopic)
	}
	return shard.PartitionFor(key, topic.Partitions), nil
}
