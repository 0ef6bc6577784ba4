package workload

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/internal/testkit/history"
)

// recordCommit records a call of commit, and reports whether it succeeded.
func (w *worker) recordCommit(group string, partition history.Partition, offset int64, commit func() error) bool {
	start := w.Now()
	err := commit()
	done := history.Commit{Group: group, Partition: partition, Offset: offset, Start: start, End: w.Now(), Outcome: outcomeOf(err)}
	if errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.StaleMemberEpoch) {
		done.Outcome = history.Failed
	}
	w.edit(func(h *history.History) { h.Commits = append(h.Commits, done) })
	if err == nil {
		w.successes.Add(1)
	}
	return err == nil
}

var errNoAnswer = errors.New("the reply names no partition")

func commitError(response *kmsg.OffsetCommitResponse, err error) error {
	if err != nil {
		return err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return errNoAnswer
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

func commitAsMember(ctx context.Context, client *kgo.Client, partition history.Partition, offset int64) (result error) {
	offsets := map[string]map[int32]kgo.EpochOffset{partition.Topic: {partition.Partition: {Epoch: -1, Offset: offset}}}
	client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		result = commitError(response, err)
	})
	return result
}

// commit counts up in the offset of a group with no members, and reads it before
// each step. A deposed coordinator may answer a read, but cannot acknowledge a
// commit, so a read counts only if the same broker takes the commit after it.
func (w *worker) commit(ctx context.Context) {
	partition := inputs[0]
	// These versions name topics, where later ones need their ids.
	w.withClient(ctx, []kgo.Opt{kgo.MaxVersions(kversion.V3_7_0())}, func(l life, client *kgo.Client) {
		var coordinator *kgo.Broker
		for w.pause(l) {
			if coordinator == nil {
				if coordinator = findCoordinator(l, client, w.role); coordinator == nil {
					continue
				}
			}
			read, err := w.readOffset(l.work, coordinator, w.role, partition)
			offset := int64(w.Now()) // which no other commit has
			if err != nil || !w.recordCommit(w.role, partition, offset, func() error { return commitAlone(l.work, coordinator, w.role, partition, offset) }) {
				coordinator = nil
				continue
			}
			w.edit(func(h *history.History) { h.OffsetReads = append(h.OffsetReads, read) })
		}
	})
}

func findCoordinator(ctx context.Context, client *kgo.Client, group string) *kgo.Broker {
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKey = group
	response, err := request.RequestWith(ctx, client)
	if err != nil || response.ErrorCode != 0 {
		return nil
	}
	return client.Broker(int(response.NodeID))
}

func commitAlone(ctx context.Context, coordinator *kgo.Broker, group string, partition history.Partition, offset int64) error {
	committed := kmsg.NewOffsetCommitRequestTopicPartition()
	committed.Partition, committed.Offset = partition.Partition, offset
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = group
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: partition.Topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{committed}}}
	return commitError(request.RequestWith(ctx, coordinator))
}

// readOffset fails while a transaction has an offset pending.
func (w *Workload) readOffset(ctx context.Context, from kmsg.Requestor, group string, partition history.Partition) (history.OffsetRead, error) {
	read := history.OffsetRead{Group: group, Partition: partition, Start: w.Now()}
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group, asked.Topics = group, []kmsg.OffsetFetchRequestGroupTopic{{Topic: partition.Topic, Partitions: []int32{partition.Partition}}}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups, request.RequireStable = []kmsg.OffsetFetchRequestGroup{asked}, true
	response, err := request.RequestWith(ctx, from)
	if err != nil {
		return read, err
	}
	for _, group := range response.Groups {
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil {
			return read, err
		}
		for _, topic := range group.Topics {
			for _, found := range topic.Partitions {
				read.Offset, read.End = found.Offset, w.Now()
				return read, kerr.ErrorForCode(found.ErrorCode)
			}
		}
	}
	return read, errNoAnswer
}
