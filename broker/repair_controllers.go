package broker

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/internal/vfs"
)

// Survivor is a stopped controller, and what it knows of its cluster.
type Survivor struct {
	NodeID    int32
	ClusterID string
	// Term and Index are those of its last metadata entry. Of several survivors, the one with
	// the highest term, and then the highest index, has lost least.
	Term, Index        uint64
	Voters, Brokers    []int32
	Topics, Partitions int
}

// RepairControllers makes the stopped controller whose metadata is in dir the only voter of its
// cluster, for when a majority of the voters is gone for good. Changes of the metadata that had not
// reached it are lost. Partitions do not wait for their replicas on lostBrokers, which are unregistered.
//
// Nothing changes unless confirm returns nil. The result is the directory that keeps the old
// log. It is empty if the node is the only voter already, and there was nothing to do.
func RepairControllers(dir string, lostBrokers []int32, confirm func(Survivor) error) (originals string, err error) {
	if !datadir.Claimed(dir) {
		return "", fmt.Errorf("%s is not a data directory of Klamm's", dir)
	}
	lock, err := datadir.Lock(dir)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	raftDir := datadir.RaftDirIn(dir)
	log, err := quorum.OpenSurvivor(vfs.OS, raftDir)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", raftDir, err)
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	survivor := Survivor{
		NodeID: log.Self.NodeID(), ClusterID: log.Image.ClusterID(), Term: log.Term, Index: log.Index,
		Topics: log.Image.TopicCount(), Partitions: log.Image.PartitionCount(),
	}
	for _, voter := range log.Voters {
		survivor.Voters = append(survivor.Voters, voter.NodeID())
	}
	for _, broker := range log.Image.Brokers() {
		survivor.Brokers = append(survivor.Brokers, broker.ID)
	}
	if slices.Equal(log.Voters, []quorum.Member{log.Self}) && !slices.ContainsFunc(lostBrokers, func(id int32) bool { return slices.Contains(survivor.Brokers, id) }) {
		return "", nil
	}
	if slices.Contains(lostBrokers, survivor.NodeID) {
		return "", fmt.Errorf("node %d is the survivor, so it is not a lost broker", survivor.NodeID)
	}
	records, err := controller.Recover(log.Image, lostBrokers)
	if err != nil {
		return "", err
	}
	if err := confirm(survivor); err != nil {
		return "", err
	}
	// The name must not end like a partition's.
	originals = fmt.Sprintf("%s.%d.original", raftDir, log.Index)
	if err := log.KeepCopy(originals); err != nil {
		return "", fmt.Errorf("keeping the old metadata log: %w", err)
	}
	if err := log.Refound(records); err != nil {
		return originals, err
	}
	recordRepair(dir, survivor, lostBrokers)
	return originals, nil
}

// recordRepair leaves an event for the node to find at its start. Like any other, it is not worth failing for.
func recordRepair(dir string, survivor Survivor, lostBrokers []int32) {
	recorder := events.New(events.Options{
		NodeID: survivor.NodeID, Logger: zerolog.Nop(), Peers: func() []events.Peer { return nil },
		Load: func() ([]byte, error) { return datadir.ReadEventsIn(dir) },
		Save: func(content []byte) error { return datadir.WriteEventsIn(dir, content) },
	})
	defer recorder.Close()
	recorder.Record(events.Event{Kind: events.ClusterRepaired, Resource: events.Cluster, Details: events.Details{
		"voters": fmt.Sprint(survivor.Voters), "lost": fmt.Sprint(lostBrokers), "index": strconv.FormatUint(survivor.Index, 10),
	}})
}
