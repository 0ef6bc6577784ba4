package kafkaimport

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

// found writes the metadata log. Its one entry makes the cluster and its topics,
// and ends with the given records.
func (j *job) found(ctx context.Context, target *datadir.Set, rest []metadata.Record) error {
	node := []int32{j.source.nodeID}
	records := append(controller.Controller{Settings: j.defaults}.Bootstrap(j.source.clusterID),
		&metadata.ProducerIDsRecord{Next: j.kafka.nextProducerID},
		&metadata.BrokerRecord{Broker: metadata.Broker{ID: node[0], Epoch: brokerEpoch, DirectoryID: target.ID, Fenced: true}})
	for _, p := range j.partitions {
		if p.Partition == 0 {
			records = append(records, &metadata.TopicRecord{Name: p.Topic, ID: p.TopicID})
		}
		// The broker's first start elects it, in the epoch after this one.
		state := metadata.Partition{Leader: metadata.NoLeader, LeaderEpoch: p.leaderEpoch, Replicas: node, ELR: node}
		records = append(records, &metadata.PartitionRecord{TopicID: p.TopicID, Index: p.Partition, Partition: state})
	}

	entry, _, err := metadata.Empty().Propose(append(records, rest...))
	if err != nil {
		return fmt.Errorf("making the metadata: %w", err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, foundTimeout, errors.New("the disk takes no writes; it may be full"))
	defer cancel()
	sole, err := quorum.Open(quorum.Options{
		NodeID: node[0], Dir: target.RaftDir, Timeout: time.Second, Loader: loader.New(), Logger: zerolog.Nop(),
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
	return errors.Join(target.Join(j.source.clusterID, logID), target.MarkClean(brokerEpoch))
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
