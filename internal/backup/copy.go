package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/backup/wire"
	"github.com/klamm/klamm/protocol"
)

const (
	// One fetch is under way to each broker, so fetchBytes bounds the memory, unless a batch is larger.
	fetchBytes      = 4 << 20
	fetchPartitions = 256
	// fileBytes is the size past which a file is closed, and so how finely retention frees room.
	fileBytes = 64 << 20
)

func everyPartition(*partition) bool { return true }

// copy is a pass: it brings the wanted partitions up to their targets.
func (r *run) copy(ctx context.Context, wanted func(*partition) bool) error {
	defer func(began time.Time) { r.copyTime += time.Since(began) }(time.Now())
	byLeader := map[int32][]*partition{}
	for _, p := range r.partitions {
		if p.isBehind() && wanted(p) {
			byLeader[p.latest.leader] = append(byLeader[p.latest.leader], p)
		}
	}
	brokers, ctx := errgroup.WithContext(ctx)
	for leader, queue := range byLeader {
		// Those of a topic are neighbours, as a request needs them.
		slices.SortFunc(queue, func(a, b *partition) int {
			return cmp.Or(bytes.Compare(a.latest.TopicID[:], b.latest.TopicID[:]), cmp.Compare(a.latest.Partition, b.latest.Partition))
		})
		brokers.Go(func() error { return r.copyFrom(ctx, leader, queue) })
	}
	return brokers.Wait()
}

func (r *run) copyFrom(ctx context.Context, leader int32, queue []*partition) error {
	paused := r.latest.began
	for asked := range slices.Chunk(queue, fetchPartitions) {
		for len(asked) > 0 {
			if time.Since(paused) > wire.PauseLength/3 && slices.ContainsFunc(asked, func(p *partition) bool { return p.latest.topic.Compacted }) {
				paused = time.Now()
				if _, err := askEach[any](ctx, r.Cluster, r.latest.dataLeaders(), wire.Question{Step: wire.PauseCompaction}); err != nil {
					return err
				}
			}
			if err := r.fetch(ctx, leader, asked); err != nil {
				return err
			}
			asked = slices.DeleteFunc(asked, func(p *partition) bool { return !p.isBehind() })
		}
	}
	return nil
}

func (r *run) fetch(ctx context.Context, leader int32, asked []*partition) error {
	response, err := r.Cluster.Fetch(ctx, leader, fetchRequest(asked))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("fetching from broker %d: %w", leader, err)
	}
	answers := map[wire.Key]*kmsg.FetchResponseTopicPartition{}
	for _, topic := range response.Topics {
		for i, answer := range topic.Partitions {
			answers[wire.Key{TopicID: topic.TopicID, Partition: answer.Partition}] = &topic.Partitions[i]
		}
	}
	// A quota empties the response, and the client waits before it sends the next request.
	moved := response.ThrottleMillis > 0
	for _, p := range asked {
		if answer := answers[p.latest.Key]; answer != nil {
			before := p.EndOffset
			if err := p.accept(answer); err != nil {
				return fmt.Errorf("copying %s from broker %d: %w", p.latest.name(), leader, err)
			}
			moved = moved || p.EndOffset > before || !p.isBehind()
		}
	}
	if !moved {
		return fmt.Errorf("broker %d sends no records of %s", leader, asked[0].latest.name())
	}
	return nil
}

// fetchRequest reads uncommitted, so that the open transactions and whatever lies behind them come too.
func fetchRequest(asked []*partition) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.MaxBytes, request.SessionEpoch = -1, fetchBytes, -1
	for _, p := range asked {
		if last := len(request.Topics) - 1; last < 0 || request.Topics[last].TopicID != p.latest.TopicID {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{TopicID: p.latest.TopicID})
		}
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.latest.Partition, p.EndOffset, fetchBytes
		wanted.CurrentLeaderEpoch, wanted.LastFetchedEpoch = p.latest.LeaderEpoch, p.LastEpoch
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, wanted)
	}
	return request
}

// accept appends the batches of an answer that lie below the target.
func (p *partition) accept(answer *kmsg.FetchResponseTopicPartition) error {
	err := kerr.ErrorForCode(answer.ErrorCode)
	switch {
	case errors.Is(err, kerr.OffsetOutOfRange), err == nil && answer.LogStartOffset > p.EndOffset:
		p.discardBelow(p.EndOffset)
		return errors.New("its records are deleted faster than they are copied")
	case err != nil:
		return err
	case answer.DivergingEpoch.EndOffset >= 0:
		const reason = "its log has been truncated"
		return cmp.Or(p.restart(p.latest, reason), errors.New(reason))
	}
	p.LeaderEpoch = p.latest.LeaderEpoch

	target, end, lastEpoch := p.latest.HighWatermark, p.EndOffset, p.LastEpoch
	rest := answer.RecordBatches
	for end < target && len(rest) >= protocol.BatchHeaderSize && protocol.Batch(rest).Size() <= len(rest) {
		batch, after, err := protocol.NextBatch(rest)
		if err == nil {
			err = batch.CheckCRC()
		}
		if err == nil && batch.LastOffset() < end {
			err = errors.New("it is out of order")
		}
		if err != nil {
			return permanent{fmt.Errorf("the batch at offset %d is damaged: %w", end, err)}
		}
		p.gaps = p.gaps || batch.BaseOffset() > end || int64(batch.RecordCount()) <= batch.LastOffset()-batch.BaseOffset()
		if lastEpoch = batch.LeaderEpoch(); batch.BaseOffset() >= target {
			end = target
			break
		}
		end, rest = batch.LastOffset()+1, after
	}
	if batches := answer.RecordBatches[:len(answer.RecordBatches)-len(rest)]; len(batches) > 0 {
		if err := p.write(batches, end); err != nil {
			return permanent{err}
		}
		p.run.count(len(batches), p.EndOffset < p.run.first.logs[p.latest.Key].EndOffset)
	}
	p.EndOffset, p.LastEpoch = end, lastEpoch
	return nil
}

func (p *partition) write(batches []byte, endOffset int64) (err error) {
	if p.draft == nil || p.Files[len(p.Files)-1].Bytes >= fileBytes {
		p.draft, p.Files = p.run.writer.NewFile(), append(p.Files, archive.File{})
	}
	p.Files[len(p.Files)-1], err = p.draft.Append(batches, endOffset)
	return err
}
