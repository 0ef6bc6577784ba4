package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Disks is what a starting broker says of its data.
type Disks struct {
	// CleanEpoch is the epoch that last shut down cleanly, or -1.
	CleanEpoch int64
	// Held names the partitions that have a directory, and Lost those that had
	// one when the broker last stopped and have none now.
	Held, Lost []string
}

// Register admits a new incarnation of a broker, fenced, at a new epoch, and
// ends the old one. The caller has ruled out a duplicate node id. An
// incarnation that asks again gets its epoch again, and no records. minISR is
// the broker's [StaticMinISR].
func (c Controller) Register(broker metadata.Broker, disks Disks, minISR int) (records []metadata.Record, epoch int64, err error) {
	if broker.ID < 0 {
		return nil, -1, protocol.Errorf(kerr.InvalidRegistration, "node id %d is negative", broker.ID)
	}
	old := c.Image.Broker(broker.ID)
	if old != nil && !old.Incarnation.IsZero() && old.Incarnation == broker.Incarnation {
		return nil, old.Epoch, nil
	}
	// The index only grows, so an epoch is not repeated even after an unregistration.
	// The caller commits no second registration in the same entry.
	broker.Epoch, broker.Fenced, broker.ShuttingDown = int64(c.Image.Index())+1, true, false
	if old != nil {
		broker.Epoch = max(broker.Epoch, old.Epoch+1)
	}
	// An unregistration forgets which disks the broker had.
	sameDisks := old != nil && old.DirectoryID == broker.DirectoryID
	clean := sameDisks && old.Epoch == disks.CleanEpoch
	held, lost := setOf(disks.Held), setOf(disks.Lost)

	d := c.begin()
	if old != nil && !sameDisks {
		d.warn("broker %d has come back with a new data directory or without an old one, and will copy the partitions that it lacks from their leaders", broker.ID)
	}
	d.adoptMinISR(broker.ID, minISR)
	d.emit(&metadata.BrokerRecord{Broker: broker})
	d.changeReplicasOn(broker.ID, func(p *draft) {
		p.ISR, p.Offline = without(p.ISR, broker.ID), without(p.Offline, broker.ID)
		// On the same disks, a partition that never had a directory has never been written.
		if name := p.name.String(); lost[name] || !held[name] && !sameDisks {
			p.doubt(broker.ID)
			p.wiped = []int32{broker.ID}
		} else if !clean {
			// What it acknowledged may have been only in the page cache.
			p.doubt(broker.ID)
		}
	})
	return d.finish(), broker.Epoch, nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Unfence lets a broker serve, and gives leaders to the partitions that waited for it.
func (c Controller) Unfence(brokerID int32) []metadata.Record {
	old := c.Image.Broker(brokerID)
	if old == nil || !old.Fenced {
		return nil
	}
	broker := *old
	broker.Fenced = false
	d := c.begin()
	d.emit(&metadata.BrokerRecord{Broker: broker})
	d.electWhereLeaderless()
	d.raiseDefaultReplicas()
	return d.finish()
}

// Fence takes a dead broker out of every ISR and replaces it as leader.
func (c Controller) Fence(brokerID int32) []metadata.Record {
	old := c.Image.Broker(brokerID)
	if old == nil || old.Fenced {
		return nil
	}
	broker := *old
	broker.Fenced = true
	return c.retire(broker)
}

// BeginShutdown moves leadership off a broker that is about to stop.
func (c Controller) BeginShutdown(brokerID int32) []metadata.Record {
	old := c.Image.Broker(brokerID)
	if old == nil || old.ShuttingDown {
		return nil
	}
	broker := *old
	broker.ShuttingDown = true
	return c.retire(broker)
}

// retire records a registration that is no longer active. The broker's logs are
// still trusted: whether it lost anything shows when it registers again.
func (c Controller) retire(broker metadata.Broker) []metadata.Record {
	d := c.begin()
	d.emit(&metadata.BrokerRecord{Broker: broker})
	d.changeReplicasOn(broker.ID, func(p *draft) { p.ISR = without(p.ISR, broker.ID) })
	return d.finish()
}

// ReplicaFailed takes one replica whose log is offline out of service until
// its broker registers again, or has emptied it.
func (c Controller) ReplicaFailed(brokerID int32, topicID protocol.UUID, partition int32) []metadata.Record {
	topic := c.Image.TopicByID(topicID)
	if state := topic.Partition(partition); state == nil || !slices.Contains(state.Replicas, brokerID) {
		return nil
	}
	d := c.begin()
	d.change(topic, partition, func(p *draft) {
		p.Offline = union(p.Offline, brokerID)
		// A repair may cut the log, however cleanly the broker stops.
		p.doubt(brokerID)
	})
	return d.finish()
}

// ReplicaEmptied lets a failed replica be copied anew, once its broker has set the log aside.
// The leader epoch rises, so a late repeat of the call changes nothing.
func (c Controller) ReplicaEmptied(brokerID int32, topicID protocol.UUID, partition, leaderEpoch int32) []metadata.Record {
	topic := c.Image.TopicByID(topicID)
	if state := topic.Partition(partition); state == nil || state.LeaderEpoch != leaderEpoch || !slices.Contains(state.Offline, brokerID) {
		return nil
	}
	d := c.begin()
	d.change(topic, partition, func(p *draft) {
		p.Offline, p.wiped, p.voidsFetches = without(p.Offline, brokerID), []int32{brokerID}, true
		p.doubt(brokerID)
	})
	return d.finish()
}

func (d *decision) unregisterBroker(request *kmsg.UnregisterBrokerRequest) (kmsg.Response, error) {
	if d.Image.Broker(request.BrokerID) == nil {
		return nil, protocol.Errorf(kerr.BrokerIDNotRegistered, "broker %d is not registered", request.BrokerID)
	}
	d.emit(&metadata.RemoveBrokerRecord{ID: request.BrokerID})
	d.changeReplicasOn(request.BrokerID, func(p *draft) { p.doubt(request.BrokerID) })
	response := kmsg.NewPtrUnregisterBrokerResponse()
	response.ErrorMessage = new("")
	return response, nil
}

func (d *decision) changeReplicasOn(brokerID int32, edit func(*draft)) {
	d.eachPartition(func(topic *metadata.Topic, index int32, partition *metadata.Partition) {
		if slices.Contains(partition.Replicas, brokerID) {
			d.change(topic, index, edit)
		}
	})
}

// isCurrent reports whether a request comes from a broker's latest incarnation.
func (d *decision) isCurrent(brokerID int32, epoch int64) bool {
	broker := d.Image.Broker(brokerID)
	return broker != nil && broker.Epoch == epoch
}
