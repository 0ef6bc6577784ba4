package coordinators

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/protocol"
)

const (
	// writeTxnMarkersVersion is the first that says which flow a marker belongs to.
	writeTxnMarkersVersion = 2
	// markerAttemptTimeout bounds one attempt, after which the leaders are looked up again.
	markerAttemptTimeout = 5 * time.Second

	firstMarkerBackoff, maxMarkerBackoff = 2 * time.Millisecond, 200 * time.Millisecond
)

// transactionCluster implements txn.Cluster.
type transactionCluster struct {
	Options
	host *Host
}

func (t transactionCluster) TransactionVersion() int16 {
	return t.host.view.image().Feature("transaction.version")
}

func (t transactionCluster) NextProducerID(ctx context.Context) (int64, error) {
	return t.ProducerIDs.Next(ctx)
}

func (t transactionCluster) WriteMarkers(ctx context.Context, markers txn.Markers) (err error) {
	for backoff := firstMarkerBackoff; ; backoff = min(2*backoff, maxMarkerBackoff) {
		if markers.Partitions, err = t.attempt(ctx, markers); err != nil || len(markers.Partitions) == 0 {
			return err
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// attempt sends the marker to every leader at once, and returns the partitions
// that still lack it.
func (t transactionCluster) attempt(ctx context.Context, markers txn.Markers) (left []protocol.TopicPartition, err error) {
	byLeader := make(map[int32][]protocol.TopicPartition)
	leaderEpochs := make(map[int32][]int32)
	image := t.host.view.image()
	for _, name := range markers.Partitions {
		// A partition that has been deleted needs no marker.
		if partition := image.Topic(name.Topic).Partition(name.Partition); partition != nil {
			byLeader[partition.Leader] = append(byLeader[partition.Leader], name)
			leaderEpochs[partition.Leader] = append(leaderEpochs[partition.Leader], partition.LeaderEpoch)
		}
	}
	left = byLeader[metadata.NoLeader]

	var mu sync.Mutex
	settle := func(name protocol.TopicPartition, outcome error) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case outcome == nil:
		case errors.Is(outcome, kerr.InvalidProducerEpoch):
			// The producer has gone on there, so an earlier copy of this marker arrived.
		case errors.Is(outcome, kerr.TransactionCoordinatorFenced):
			err = outcome
		default:
			left = append(left, name)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, markerAttemptTimeout)
	defer cancel()
	var remote sync.WaitGroup
	for leader, names := range byLeader {
		if leader != metadata.NoLeader && leader != t.NodeID {
			theirs := markers
			theirs.Partitions = names
			remote.Go(func() { t.send(ctx, leader, theirs, leaderEpochs[leader], settle) })
		}
	}
	markers.Partitions = byLeader[t.NodeID]
	for i, outcome := range t.host.Reconciler.WriteMarkers(ctx, markers, leaderEpochs[t.NodeID]) {
		settle(markers.Partitions[i], outcome)
	}
	remote.Wait()
	return left, err
}

func (t transactionCluster) send(ctx context.Context, leader int32, markers txn.Markers, leaderEpochs []int32, settle func(protocol.TopicPartition, error)) {
	marker := kmsg.NewWriteTxnMarkersRequestMarker()
	marker.ProducerID, marker.ProducerEpoch = markers.ProducerID, markers.ProducerEpoch
	marker.Committed, marker.CoordinatorEpoch = markers.Commit, markers.CoordinatorEpoch
	if markers.V2 {
		marker.TransactionVersion = 2
	}
	for _, name := range markers.Partitions {
		if last := len(marker.Topics) - 1; last < 0 || marker.Topics[last].Topic != name.Topic {
			marker.Topics = append(marker.Topics, kmsg.WriteTxnMarkersRequestMarkerTopic{Topic: name.Topic})
		}
		topic := &marker.Topics[len(marker.Topics)-1]
		topic.Partitions = append(topic.Partitions, name.Partition)
	}
	peer.MarkerTag{Serial: markers.Serial, Sync: markers.Sync, LeaderEpochs: leaderEpochs}.AddTo(&marker)
	request := kmsg.NewPtrWriteTxnMarkersRequest()
	request.Version, request.Markers = writeTxnMarkersVersion, []kmsg.WriteTxnMarkersRequestMarker{marker}

	codes := make(map[protocol.TopicPartition]int16, len(markers.Partitions))
	if response, err := t.Peers.Request(ctx, leader, request); err == nil {
		for _, result := range response.(*kmsg.WriteTxnMarkersResponse).Markers {
			for _, topic := range result.Topics {
				for _, partition := range topic.Partitions {
					codes[protocol.TopicPartition{Topic: topic.Topic, Partition: partition.Partition}] = partition.ErrorCode
				}
			}
		}
	}
	for _, name := range markers.Partitions {
		code, answered := codes[name]
		if !answered {
			code = kerr.NetworkException.Code
		}
		settle(name, kerr.ErrorForCode(code))
	}
}
