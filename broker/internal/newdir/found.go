package newdir

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/metadata"
)

const (
	// brokerEpoch is that of the run which the directory seems to have had.
	brokerEpoch = 1
	// foundTimeout ends the wait for a full disk, which Raft would sit out.
	foundTimeout = time.Minute
)

// found writes the metadata log, whose one entry makes the cluster.
func found(ctx context.Context, target *datadir.Set, nodeID int32, cluster Cluster) error {
	node := []int32{nodeID}
	records := append(controller.Controller{}.Bootstrap(cluster.ID),
		&metadata.ProducerIDsRecord{Next: cluster.NextProducerID},
		&metadata.BrokerRecord{Broker: metadata.Broker{ID: nodeID, Epoch: brokerEpoch, DirectoryID: target.ID, Fenced: true}})
	for _, p := range cluster.Partitions {
		if p.Partition == 0 {
			records = append(records, &metadata.TopicRecord{Name: p.Topic, ID: p.TopicID})
		}
		state := metadata.Partition{Leader: metadata.NoLeader, LeaderEpoch: p.LeaderEpoch, Replicas: node, ELR: node}
		records = append(records, &metadata.PartitionRecord{TopicID: p.TopicID, Index: p.Partition, Partition: state})
	}

	entry, _, err := metadata.Empty().Propose(append(records, cluster.Records...))
	if err != nil {
		return fmt.Errorf("making the metadata: %w", err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, foundTimeout, errors.New("the disk takes no writes; it may be full"))
	defer cancel()
	sole, err := quorum.Open(quorum.Options{
		NodeID: nodeID, Dir: target.RaftDir, Timeout: time.Second, Loader: loader.New(), Logger: zerolog.Nop(),
		Dial: func(context.Context, quorum.Member) (net.Conn, error) { return nil, errors.ErrUnsupported },
		Fail: func(error) {}, // Commit returns the same error
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, sole.Interrupt)()
	err = commitFirst(ctx, sole, entry)
	logID := sole.LogID()
	if err = errors.Join(err, sole.Close(), context.Cause(ctx)); err != nil {
		return fmt.Errorf("writing the metadata: %w", err)
	}
	return errors.Join(target.Join(cluster.ID, logID), target.MarkClean(brokerEpoch))
}

func commitFirst(ctx context.Context, sole *quorum.Quorum, entry []byte) error {
	// The address is the settings' to give, when the broker starts.
	if err := sole.Found(""); err != nil {
		return err
	}
	sole.Hurry(ctx)
	for {
		_, changed := sole.Leader()
		if sole.Leading() {
			return sole.Commit(0, entry)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil // the caller reports the cause
		}
	}
}
