// Package coordinators gives package coordinator its view of the broker: partitions as
// logs, metadata, settings, and a way to reach other brokers. Its methods may be
// called from any goroutine.
package coordinators

import (
	"github.com/rs/zerolog"
	"strconv"

	"github.com/klamm/klamm/broker/internal/cluster/producerids"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// Options configure a [Host].
type Options struct {
	NodeID      int32
	Settings    func() *config.Settings
	ProducerIDs *producerids.Allocator
	Replicas    *replica.Set
	Peers       *peer.Dialer
	Events      *events.Recorder
	Logger      zerolog.Logger
	// NoSync says that the broker never syncs.
	NoSync bool
}

// Host runs a broker's coordinator.
type Host struct {
	*coordinator.Coordinator
	// ShareStates reaches the state of any share-partition.
	ShareStates coordinator.ShareCluster
	// Reconciler stands between transactions and the partitions that the broker leads.
	Reconciler *Reconciler
	view       *brokerView
	nodeID     int32
}

// New returns a host whose coordinator leads nothing yet.
func New(options Options) *Host {
	view := newBrokerView(options.Settings)
	h := &Host{view: view, nodeID: options.NodeID}
	h.ShareStates = shareCluster{options, h}
	h.Reconciler = newReconciler(options, h)
	h.Coordinator = coordinator.New(coordinator.Options{
		Broker: view, Transactions: transactionCluster{options, h}, Disks: h.Reconciler.disks, Shares: h.ShareStates, Logger: options.Logger,
		OnAbort: func(transactionalID string, producerID int64, reason string) {
			options.Events.Record(events.Event{
				Kind: events.TransactionAborted, Resource: "transactional-id:" + transactionalID,
				Details: events.Details{"producer": strconv.FormatInt(producerID, 10), "reason": reason},
			})
		},
	})
	return h
}

// Close stops the coordinator, and joins all goroutines.
func (h *Host) Close() {
	h.Reconciler.close()
	h.Coordinator.Close()
}

// Lead is replica.Options.OnLeadership.
func (h *Host) Lead(partition *replica.Partition, leaderEpoch int32, leading bool) {
	if leading {
		h.Coordinator.Lead(partition.ID().TopicPartition, leaderEpoch, partitionLog{partition, leaderEpoch})
		h.Reconciler.sweepSoon(partition)
	} else {
		h.Resign(partition.ID().TopicPartition)
		h.Reconciler.leaderships.resign(partition)
	}
}

// Apply takes in changed metadata, just before the replicas do. It does not block.
func (h *Host) Apply(change metadata.Change) {
	h.resignEndedEpochs(change)
	if deleted := h.view.apply(change); len(deleted) > 0 {
		h.TopicsDeleted(deleted)
	}
	h.Reconciler.apply(change)
}

// resignEndedEpochs drops the shards whose leader epoch a change ends, before they
// can see the rest of it. They could otherwise store the state of a topic that is
// newer than their successor's election, which would delete it as a deleted topic's.
func (h *Host) resignEndedEpochs(change metadata.Change) {
	for _, id := range change.Topics {
		topic := change.Old.TopicByID(id)
		if topic == nil || !protocol.IsInternalTopic(topic.Name) {
			continue
		}
		for index, before := range topic.Partitions {
			after := change.New.TopicByID(id).Partition(int32(index))
			if before.Leader == h.nodeID && (after == nil || after.LeaderEpoch != before.LeaderEpoch) {
				h.Resign(protocol.TopicPartition{Topic: topic.Name, Partition: int32(index)})
			}
		}
	}
}
