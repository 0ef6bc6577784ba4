package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/testkit/history"
)

// Finish stops the clients and makes the final reads, on a cluster that is healed.
// No step waits longer than patience. What stays stuck shows in the history if
// the checker has a name for it, and in the error otherwise.
func (w *Workload) Finish(ctx context.Context, patience time.Duration) (*history.History, error) {
	w.StopClients()
	var errs []error
	for _, partition := range Partitions() {
		w.history.Logs = append(w.history.Logs, history.Log{Partition: partition})
	}
	for _, step := range []func(context.Context) error{w.writeEverywhere, w.awaitTransactions, w.readLogs, w.readGroups, w.drainShareGroup, w.readRegistries} {
		ctx, cancel := context.WithTimeout(ctx, patience)
		errs = append(errs, step(ctx))
		cancel()
	}
	return &w.history, errors.Join(errs...)
}

// writeEverywhere also ends each log with a record that a reader can wait for.
func (w *Workload) writeEverywhere(ctx context.Context) error {
	last := w.newWorker("last")
	last.name = last.role
	client, err := kgo.NewClient(w.clientOptions(last.name)...)
	if err != nil {
		return err
	}
	defer client.Close()
	for i := range w.history.Logs {
		log := &w.history.Logs[i]
		log.Writable = last.sendAll(life{work: ctx}, client, []history.Send{last.draw(log.Partition, 0)}) == nil
	}
	return nil
}

// awaitTransactions gives every transaction the time to end.
func (w *Workload) awaitTransactions(ctx context.Context) error {
	var failure error
	_ = w.Retry(ctx, func() error {
		// The deadline must not spoil the last look, which is the one that is kept.
		if failure = w.lookAtTransactions(context.WithoutCancel(ctx)); failure != nil {
			return failure
		}
		unstable := func(log history.Log) bool { return log.LastStableOffset < log.HighWatermark }
		if len(w.history.OpenTransactions) > 0 || slices.ContainsFunc(w.history.Logs, unstable) {
			return errors.New("a transaction is open")
		}
		return nil
	})
	return failure
}

func (w *Workload) lookAtTransactions(ctx context.Context) error {
	open, err := w.admin.ListTransactions(ctx, nil, []string{"Ongoing", "PrepareCommit", "PrepareAbort", "PrepareEpochFence"})
	if err != nil {
		return fmt.Errorf("listing transactions: %w", err)
	}
	w.history.OpenTransactions = open.TransactionalIDs()
	topics := append(slices.Clone(allTopics), offsetsTopic)
	ends, endsErr := w.admin.ListEndOffsets(ctx, topics...)
	stable, stableErr := w.admin.ListCommittedOffsets(ctx, topics...)
	if err := errors.Join(endsErr, stableErr, ends.Error(), stable.Error()); err != nil {
		return fmt.Errorf("listing offsets: %w", err)
	}
	for i := range w.history.Logs {
		log := &w.history.Logs[i]
		log.HighWatermark = ends[log.Partition.Topic][log.Partition.Partition].Offset
		log.LastStableOffset = stable[log.Partition.Topic][log.Partition.Partition].Offset
	}
	for index, end := range ends[offsetsTopic] {
		if stable[offsetsTopic][index].Offset < end.Offset {
			w.history.OpenTransactions = append(w.history.OpenTransactions, fmt.Sprintf("a producer in %s-%d", offsetsTopic, index))
		}
	}
	return nil
}

// readLogs reads every partition up to its last stable offset.
func (w *Workload) readLogs(ctx context.Context) error {
	client, err := kgo.NewClient(append(w.clientOptions("final"),
		kgo.ConsumeTopics(allTopics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())...)
	if err != nil {
		return err
	}
	defer client.Close()
	logs, reached := map[history.Partition]*history.Log{}, map[history.Partition]int64{}
	for i, log := range w.history.Logs {
		logs[log.Partition] = &w.history.Logs[i]
	}
	unread := func(log history.Log) bool { return max(reached[log.Partition], log.StartOffset) < log.LastStableOffset }
	for slices.ContainsFunc(w.history.Logs, unread) {
		poll, cancel := context.WithTimeout(ctx, w.heartbeat())
		fetches := client.PollFetches(poll)
		cancel()
		for fetched := range fetches.RecordsAll() {
			record := decode(fetched)
			if reached[record.Partition] = record.Offset + 1; !fetched.Attrs.IsControl() {
				logs[record.Partition].Records = append(logs[record.Partition].Records, record)
			}
		}
		// Retention goes on meanwhile, and may leave nothing to read.
		if err := w.Retry(ctx, func() error { return w.readStartOffsets(ctx) }); err != nil {
			return fmt.Errorf("the final read got only to %v: %w", reached, err)
		}
	}
	return nil
}

func (w *Workload) readStartOffsets(ctx context.Context) error {
	starts, err := w.admin.ListStartOffsets(ctx, allTopics...)
	if err := errors.Join(ctx.Err(), err, starts.Error()); err != nil {
		return err
	}
	for i := range w.history.Logs {
		log := &w.history.Logs[i]
		// A new leader may be behind the old one with retention.
		log.StartOffset, log.ReadAt = max(log.StartOffset, starts[log.Partition.Topic][log.Partition.Partition].Offset), w.Now()
	}
	return nil
}

// readGroups finds where each group has ended up.
func (w *Workload) readGroups(ctx context.Context) error {
	for _, group := range append([]string{copierGroup, classicGroup, consumerGroup}, committers...) {
		for _, partition := range partitionsOf(keptTopic) {
			var read history.OffsetRead
			err := w.Retry(ctx, func() (err error) {
				read, err = w.readOffset(ctx, w.client, group, partition)
				return err
			})
			if err != nil {
				return fmt.Errorf("reading the offset of group %s in %s: %w", group, partition, err)
			}
			if group != copierGroup {
				w.history.OffsetReads = append(w.history.OffsetReads, read)
			}
			if group == copierGroup || group == classicGroup || group == consumerGroup {
				w.history.Groups = append(w.history.Groups, history.Group{Name: group, Partition: partition, Offset: read.Offset, Copies: group == copierGroup})
			}
		}
	}
	return nil
}

// drainShareGroup runs a last member until the group has been given every record.
func (w *Workload) drainShareGroup(ctx context.Context) error {
	missing := map[int64]bool{}
	for _, log := range w.history.Logs {
		if log.Partition.Topic == keptTopic {
			w.history.Groups = append(w.history.Groups, history.Group{Name: shareGroup, Partition: log.Partition, Offset: log.LastStableOffset})
			for _, record := range log.Records {
				missing[record.Value] = true
			}
		}
	}
	ctx, stop := context.WithCancel(ctx)
	last := w.newWorker("share-last")
	w.stopped.Go(func() { last.run(ctx, (*worker).share) })
	for seen := 0; len(missing) > 0 && sleep(ctx, w.Pace); {
		w.edit(func(h *history.History) {
			for ; seen < len(h.Polls); seen++ {
				if poll := h.Polls[seen]; poll.Group == shareGroup {
					for _, record := range poll.Records {
						delete(missing, record.Value)
					}
				}
			}
		})
	}
	stop()
	w.stopped.Wait()
	return nil
}
