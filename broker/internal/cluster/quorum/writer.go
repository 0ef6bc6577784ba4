package quorum

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/broker/internal/cluster/raftlog"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

// hungAfter is when a write that has not returned counts as one that has failed.
// It is far more than a busy disk takes, which must cause no election.
const hungAfter = 5 * time.Second

// write is one task for the writer. One of its fields is set.
type write struct {
	// message is the library's MsgStorageAppend.
	message *raftpb.Message
	compact *snapshot
	// sync saves a commit index that would otherwise wait for the next entry.
	sync bool
}

// writer is what the library calls the append thread. Writes that wait together
// share a sync. One that fails, as on a full disk, is repeated until it succeeds.
type writer struct {
	q *Quorum
	// stuck is positive while a write has failed or hung, and not yet succeeded.
	stuck *watch.Value[int]

	mu sync.Mutex
	// queue stays short, since leaders limit what is in flight and a stalled node pauses.
	queue []write
	wake  chan struct{}
}

func newWriter(q *Quorum) *writer {
	return &writer{q: q, stuck: watch.New(0), wake: make(chan struct{}, 1)}
}

// Pause has the node act as it does while a write of its own hangs, until it is called with false.
func (q *Quorum) Pause(paused bool) {
	if paused {
		q.writer.countStuck(1)
	} else {
		q.writer.countStuck(-1)
	}
}

// AwaitStall returns nil once the node cannot write its log, and so takes no part in Raft.
func (q *Quorum) AwaitStall(ctx context.Context) error {
	_, err := q.writer.stuck.Await(ctx, func(stuck int) bool { return stuck > 0 })
	return err
}

func (w *writer) countStuck(change int) {
	w.stuck.Update(func(stuck int) int { return stuck + change })
}

func (w *writer) stalled() bool { return w.stuck.Load() > 0 }

func (w *writer) enqueue(task write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, task)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *writer) run() {
	for w.q.ctx.Err() == nil {
		select {
		case <-w.wake:
		case <-w.q.ctx.Done():
			return
		}
		w.mu.Lock()
		batch := w.queue
		w.queue = nil
		w.mu.Unlock()
		if err := w.perform(batch); err != nil {
			w.q.fail(fmt.Errorf("appending to the metadata log: %w", err))
		}
	}
}

func (w *writer) perform(batch []write) error {
	var compact *snapshot
	var messages []*raftpb.Message
	mustSync := false
	for _, task := range batch {
		switch {
		case task.message != nil:
			update := updateFor(task.message)
			must, err := w.q.log.Append(update)
			if err != nil {
				return err
			}
			// The library wants all of a message durable before its responses go out, even a commit index alone.
			answered := update.HardState != nil && len(task.message.GetResponses()) > 0
			mustSync, messages = mustSync || must || answered, append(messages, task.message)
		case task.compact != nil:
			compact = task.compact
		case task.sync:
			mustSync = true
		}
	}
	if mustSync && !w.syncUntilDone() {
		return nil
	}
	for _, message := range messages {
		if len(message.GetResponses()) > 0 {
			w.q.post(func(n *node) { n.written(message) })
		}
	}
	if compact != nil {
		w.compact(*compact)
	}
	return nil
}

func updateFor(message *raftpb.Message) raftlog.Update {
	update := raftlog.Update{Snapshot: message.GetSnapshot(), Entries: message.GetEntries()}
	if state := (&raftpb.HardState{Term: message.Term, Vote: message.Vote, Commit: message.Commit}); !raft.IsEmptyHardState(state) {
		update.HardState = state
	}
	return update
}

func (w *writer) compact(to snapshot) {
	encoded, err := to.encode()
	if err == nil {
		err = w.watchForHang(func() error { return w.q.log.Compact(encoded, trailingEntries) })
	}
	if err != nil {
		w.q.options.Logger.Warn().Err(err).Msg("cannot snapshot the metadata; its log grows until a later attempt succeeds")
	}
}

// syncUntilDone reports false if Raft stopped first.
func (w *writer) syncUntilDone() bool {
	err := w.watchForHang(w.q.log.Sync)
	if err == nil {
		return true
	}
	w.countStuck(1)
	defer w.countStuck(-1)
	w.q.options.Logger.Error().Err(err).Msg("cannot write the metadata log; this controller waits until it can")
	for backoff := (watch.Backoff{}); watch.Sleep(w.q.ctx, backoff.Next()); {
		if w.q.log.Sync() == nil {
			w.q.options.Logger.Info().Msg("the metadata log can be written again")
			return true
		}
	}
	return false
}

// watchForHang makes a write, and counts it as stuck for as long as it hangs.
func (w *writer) watchForHang(write func() error) error {
	hung := time.AfterFunc(hungAfter, func() {
		w.countStuck(1)
		w.q.options.Logger.Error().Msg("a write of the metadata log hangs; this controller waits until it returns")
	})
	err := write()
	if !hung.Stop() {
		w.countStuck(-1)
	}
	return err
}
