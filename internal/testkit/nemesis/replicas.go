package nemesis

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/internal/testkit/history"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

var compactedInternally = []string{"__consumer_offsets", "__transaction_state", protocol.SchemasTopic}

// collectReplicas stops the cluster, and reads every replica's segments, those of internal topics too.
func (n *Nemesis) collectReplicas(h *history.History) error {
	var topics kadm.TopicDetails
	var ends kadm.ListedOffsets
	admin := kadm.NewClient(n.Load.Client())
	look := func(ctx context.Context) (err error) {
		if topics, err = admin.ListTopicsWithInternal(ctx); err != nil {
			return err
		}
		ends, err = admin.ListEndOffsets(ctx, topics.Names()...)
		return errors.Join(err, ends.Error())
	}
	// Leaders may still be going back to their preferred brokers.
	err := n.plan.Patiently(func(ctx context.Context) error { return n.Load.Retry(ctx, func() error { return look(ctx) }) })
	if err != nil {
		return fmt.Errorf("before comparing the replicas: %w", err)
	}
	n.Cluster.end(Broker.Terminate)
	for _, topic := range topics.Sorted() {
		for _, partition := range topic.Partitions.Sorted() {
			set := history.ReplicaSet{
				Partition:     history.Partition{Topic: topic.Topic, Partition: partition.Partition},
				Compacted:     h.Topics[topic.Topic].Compacted || slices.Contains(compactedInternally, topic.Topic),
				HighWatermark: ends[topic.Topic][partition.Partition].Offset,
			}
			for _, id := range partition.Replicas {
				replica, readErr := readReplica(n.Cluster[id-1], set.Partition)
				set.Replicas, err = append(set.Replicas, replica), errors.Join(err, readErr)
			}
			h.Replicas = append(h.Replicas, set)
		}
	}
	return err
}

// replicaReader works out what is committed from the markers alone, with no index.
type replicaReader struct {
	history.Replica
	// undecided lists each producer's entries since its last marker.
	undecided map[int64][]int
}

func readReplica(broker Broker, partition history.Partition) (history.Replica, error) {
	r := replicaReader{history.Replica{Broker: broker.ID()}, map[int64][]int{}}
	disk, dir := broker.Disk().Files()
	for i, path := range glob(disk, filepath.Join(dir, partition.String()), "*.log") {
		baseOffset, nameErr := strconv.ParseInt(strings.TrimSuffix(filepath.Base(path), ".log"), 10, 64)
		if r.EndOffset = baseOffset; i == 0 {
			r.StartOffset = baseOffset
		}
		data, err := vfs.ReadFile(disk, path)
		for err = errors.Join(err, nameErr); err == nil && len(data) > 0; {
			var batch protocol.Batch
			if batch, data, err = protocol.NextBatch(data); err == nil {
				err = r.add(batch)
			}
		}
		if err != nil {
			return r.Replica, fmt.Errorf("%s of broker %v: %w", path, broker, err)
		}
	}
	return r.Replica, nil
}

func (r *replicaReader) add(batch protocol.Batch) error {
	if err := batch.CheckCRC(); err != nil {
		return err
	}
	r.EndOffset = batch.LastOffset() + 1
	producer, records := batch.ProducerID(), batch.Records()
	for record := records.Next(); record != nil; record = records.Next() {
		digest := fnv.New64a()
		_, _ = fmt.Fprint(digest, batch.BaseOffset(), batch.LeaderEpoch(), producer, batch.ProducerEpoch(), batch.BaseSequence(), batch.IsTransactional(), *record)
		if batch.IsTransactional() && !batch.IsControl() {
			r.undecided[producer] = append(r.undecided[producer], len(r.Entries))
		}
		r.Entries = append(r.Entries, history.Entry{
			Offset: record.Offset, Digest: digest.Sum64(), Key: string(record.Key), Visible: !batch.IsTransactional(), Tombstone: record.Value == nil,
		})
	}
	if err := records.Close(); err != nil || !batch.IsControl() {
		return err
	}
	marker, ok, err := batch.Marker()
	if ok {
		for _, at := range r.undecided[producer] {
			r.Entries[at].Visible = marker.Commit
		}
		delete(r.undecided, producer)
	}
	return err
}
