package stream

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/offsetreset"
)

// GroupOptions make a client a member that commits nothing by itself.
func GroupOptions(group string) []kgo.Opt {
	// Java's consumers offer these two balancers, so either kind can join the other's group.
	return []kgo.Opt{kgo.ConsumerGroup(group), kgo.AutoCommitMarks(), kgo.Balancers(kgo.RangeBalancer(), kgo.CooperativeStickyBalancer())}
}

// Member commits for a client in a group: where it starts, and then what has been printed.
//
// Java's consumer commits its place in quiet partitions too. Without that, a group
// that starts at the end would miss whatever arrives there before its next run.
type Member struct {
	// Start is where to begin in a partition that has no commit.
	Start offsetreset.Position

	// starts passes from one of the client's callbacks to the next.
	starts kadm.Offsets
	placed atomic.Bool
}

// Options go with GroupOptions.
func (m *Member) Options() []kgo.Opt {
	return []kgo.Opt{
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, assigned map[string][]int32) {
			if len(assigned) == 0 {
				m.placed.Store(true)
			}
		}),
		kgo.OnOffsetsFetched(m.commitStarts),
		kgo.AdjustFetchOffsetsFn(m.beginAtStarts),
	}
}

// joining reports whether there may still be starts to commit. A nil Member has none.
func (m *Member) joining() bool { return m != nil && !m.placed.Load() }

func (m *Member) commitStarts(ctx context.Context, client *kgo.Client, fetched *kmsg.OffsetFetchResponse) (err error) {
	var fresh kadm.TopicsSet
	for _, topic := range fetched.Topics {
		for _, partition := range topic.Partitions {
			if partition.Offset < 0 && partition.ErrorCode == 0 {
				fresh.Add(topic.Topic, partition.Partition)
			}
		}
	}
	if m.starts = nil; len(fresh) == 0 {
		return nil
	}
	starts, unknown := admin.Resolve(ctx, client, m.Start, fresh)
	if unknown != nil {
		// A partition with no leader must not hold the others up, so the client finds their starts itself.
		return ctx.Err()
	}
	commits := map[string]map[int32]kgo.EpochOffset{}
	for topic, partitions := range starts.KOffsets() {
		commits[topic] = map[int32]kgo.EpochOffset{}
		for partition, offset := range partitions {
			commits[topic][partition] = offset.EpochOffset()
		}
	}
	m.starts = starts
	client.CommitOffsetsSync(ctx, commits, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = failure; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
			}
		}
	})
	return err
}

func (m *Member) beginAtStarts(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	m.starts.Each(func(start kadm.Offset) {
		if _, assigned := offsets[start.Topic][start.Partition]; assigned {
			offsets[start.Topic][start.Partition] = kgo.NewOffset().At(start.At)
		}
	})
	m.placed.Store(true)
	return offsets, nil
}
