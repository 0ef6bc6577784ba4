package registry

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// follower applies the committed log to a state of its own, and publishes a copy whenever it has caught up.
type follower struct {
	*Registry
	complaints zerolog.Logger

	state   *catalog.State
	topicID protocol.UUID
	cursor  cursor
}

// cursor is how far a follower has read.
type cursor struct {
	// Offset is -1 before the first read.
	Offset int64
	// LastEpoch is that of the last batch, and LeaderEpoch that of the leader that was read last.
	LastEpoch, LeaderEpoch int32
	// CaughtUp says that it has reached the end before, so that it has seen records that a tombstone could be for.
	CaughtUp bool
}

// follow runs from the registry's first use until the broker stops.
func (r *Registry) follow() {
	f := &follower{Registry: r, complaints: r.options.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute})}
	for r.running.Err() == nil {
		l := leadershipIn(r.image())
		if f.state == nil || l.TopicID != f.topicID {
			f.restart(l.TopicID)
			// This wakes those who wait for the old topic, and frees its state.
			f.publish(r.empty, position{})
		}
		ctx, cancel := r.during(r.running, l)
		if l.Leader != metadata.NoLeader {
			f.followLeader(ctx, l)
		}
		<-ctx.Done()
		cancel()
	}
}

func (f *follower) restart(topicID protocol.UUID) {
	f.state, f.topicID, f.cursor = catalog.New(serde.Parse), topicID, cursor{Offset: -1, LastEpoch: -1, LeaderEpoch: -1}
	// A parsed schema takes many times the size of its text.
	f.state.LimitCache(setting.KlammMaxSchemaBytes.Get(f.options.Settings()) / 16)
}

func (f *follower) followLeader(ctx context.Context, l leadership) {
	for backoff := (watch.Backoff{}); ctx.Err() == nil; {
		if err := f.step(ctx, l); err != nil {
			f.trouble.Store(&err)
			watch.Sleep(ctx, backoff.Next())
		} else {
			f.trouble.Store(nil)
			backoff = watch.Backoff{}
		}
	}
}

func (f *follower) step(ctx context.Context, l leadership) error {
	ctx, cancel := context.WithTimeout(ctx, readWait+peerTimeout)
	defer cancel()
	read, err := f.ask(ctx, l.Leader, question{Leadership: l, Read: &f.cursor})
	if err != nil {
		return err
	}
	if read.Reload {
		f.restart(f.topicID)
		return nil
	}
	if err := f.apply(read.batches); err != nil {
		f.complaints.Error().Err(err).Msg("the schema registry cannot read its topic")
		f.restart(f.topicID)
		return err
	}
	moved := f.cursor.Offset != read.Cursor.Offset || f.cursor.LeaderEpoch != read.Cursor.LeaderEpoch
	if f.cursor = read.Cursor; moved && f.cursor.Offset >= read.Position.Offset {
		f.cursor.CaughtUp = true
		f.publish(f.state.Copy(), position{f.topicID, l.LeaderEpoch, f.cursor.Offset})
	}
	return nil
}

func (f *follower) apply(batches []byte) error {
	for len(batches) > 0 {
		batch, rest, err := protocol.NextBatch(batches)
		if err != nil {
			return err
		}
		if err := batch.CheckCRC(); err != nil {
			return fmt.Errorf("the batch at offset %d: %w", batch.BaseOffset(), err)
		}
		records := batch.Records()
		for record := records.Next(); record != nil; record = records.Next() {
			if err := f.state.Apply(catalog.Record{Key: record.Key, Value: record.Value}, record.Timestamp); err != nil {
				f.complaints.Warn().Err(err).Int64("offset", record.Offset).Msg("the schema registry skips a record of " + protocol.SchemasTopic)
			}
		}
		if err := records.Close(); err != nil {
			return fmt.Errorf("the batch at offset %d: %w", batch.BaseOffset(), err)
		}
		batches = rest
	}
	return nil
}

func (f *follower) publish(state *catalog.State, at position) {
	close(f.latest.Swap(&snapshot{state, at, make(chan struct{})}).replaced)
}
