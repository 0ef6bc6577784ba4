package storage

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

func newMirror(t *testing.T, adjust ...func(*Options)) *fixture {
	config := smallSegments()
	config.Mirrored = true
	return newFixture(t, config, adjust...)
}

// copyIn appends batches as a mirror does, each after a gap.
func (f *fixture) copyIn(gap int64, batches ...protocol.Batch) {
	for _, batch := range batches {
		batch.Place(f.Offsets().End+gap, 77)
		require.NoError(f.t, f.Copy(batch, f.epoch))
	}
	f.SetHighWatermark(math.MaxInt64)
}

func (f *fixture) promoteNow() {
	f.topic.Mirrored, f.epoch = false, f.epoch+protocol.PromotedEpoch
	f.Configure(f.topic)
	require.NoError(f.t, f.BeginEpoch(f.epoch))
	f.SetHighWatermark(math.MaxInt64)
}

// followerOf returns a replica that has copied all of a log. It was never told that
// the topic is mirrored, and so remembers as much of the source's producers as any can.
func followerOf(t *testing.T, leader *fixture) *fixture {
	follower := newFixture(t, smallSegments())
	for _, batch := range leader.batches() {
		_, err := follower.Replicate(batch, math.MaxInt32)
		require.NoError(t, err)
	}
	follower.SetHighWatermark(math.MaxInt64)
	follower.epoch = leader.epoch
	return follower
}

// upsets are the ways in which a log comes to work out its producers anew.
var upsets = map[string]func(*testing.T, *fixture) *fixture{
	"none":    func(_ *testing.T, f *fixture) *fixture { return f },
	"restart": func(_ *testing.T, f *fixture) *fixture { f.restart(); return f },
	"kill":    func(_ *testing.T, f *fixture) *fixture { f.kill(); return f },
	"roll and kill": func(_ *testing.T, f *fixture) *fixture {
		f.rollNow()
		f.kill()
		return f
	},
	"lost snapshots and indexes": func(t *testing.T, f *fixture) *fixture {
		f.stop()
		for _, name := range slices.Concat(f.files(".snapshot"), f.files("index"), f.files("checkpoint")) {
			require.NoError(t, f.fs.Remove(testDir+"/"+name))
		}
		require.NoError(t, f.open())
		return f
	},
	"lost indexes": func(t *testing.T, f *fixture) *fixture {
		f.rollNow()
		f.stop()
		for _, name := range f.files("index") {
			require.NoError(t, f.fs.Remove(testDir+"/"+name))
		}
		require.NoError(t, f.open())
		return f
	},
	"truncation": func(t *testing.T, f *fixture) *fixture {
		end := f.Offsets().End
		_, err := f.try(records(nil, nowMs(), "cut=1"))
		require.NoError(t, err)
		require.NoError(t, f.Truncate(end))
		return f
	},
	"failover": followerOf,
}

func TestSourceProducersNeverMeetOursWithTheSameID(t *testing.T) {
	for name, upset := range upsets {
		t.Run(name, func(t *testing.T) {
			f := newMirror(t)
			lead := func() {
				f = upset(t, f)
				f.epoch++
				require.NoError(t, f.BeginEpoch(f.epoch))
				f.SetHighWatermark(math.MaxInt64)
			}
			fenced := protocol.Marker{ProducerID: 2, ProducerEpoch: 9, CoordinatorEpoch: 50}.Batch(nowMs())
			f.copyIn(2, idempotent(1, 0, 0, "a=theirs"), transactional(2, 9, 0, "b=aborted"), fenced, idempotent(3, 9, 0, "c=theirs"), transactional(4, 9, 0, "d=open"))
			lead()
			aborted, err := f.AbortSourceTransactions(f.epoch)
			require.NoError(t, err)
			require.Equal(t, 1, aborted)
			lead()
			end := f.Offsets().End
			f.promoteNow()
			lead()
			require.Empty(t, f.Producers())
			require.Equal(t, end, f.Offsets().End, "no offset is used up")

			require.False(t, f.commitBatch(idempotent(1, 0, 0, "a=ours")).Duplicate)
			f.commitBatch(transactional(2, 0, 0, "b=ours"))
			f.commitBatch(transactional(4, 0, 0, "d=aborted"))
			f.commitBatch(idempotent(3, 0, 7, "c=ours"))
			f.rollNow()
			f.put("e=1")
			lead()
			require.Len(t, f.OpenTransactions(), 2)
			require.True(t, f.commitBatch(idempotent(1, 0, 0, "a=ours")).Duplicate)
			f.commitBatch(marker(2, 0, true))
			f.commitBatch(marker(4, 0, false))
			lead()
			require.Equal(t, []string{"a=theirs", "c=theirs", "a=ours", "b=ours", "c=ours", "e=1"}, f.pairs())
			require.Equal(t, f.pairs(), followerOf(t, f).pairs())

			f.rollNow()
			f.topic.Compact = true
			f.Configure(f.topic)
			require.True(t, f.cleaner.compact())
			lead()
			require.Equal(t, []string{"a=ours", "b=ours", "c=ours", "e=1"}, f.pairs())
			require.True(t, f.commitBatch(idempotent(1, 0, 0, "a=ours")).Duplicate)
		})
	}
}

func TestFollowerForgetsTheSourceProducersAtThePromotedEpoch(t *testing.T) {
	f := newMirror(t)
	f.copyIn(0, idempotent(1, 9, 0, "a=1"))
	require.Len(t, followerOf(t, f).Producers(), 1)
	f.promoteNow()
	f.put("b=1")
	require.Empty(t, followerOf(t, f).Producers())
}

func TestOurProducersOutlastTheRecordsFromBeforeThePromotion(t *testing.T) {
	f := newMirror(t)
	f.copyIn(0, records(nil, nowMs(), "a=1"))
	f.promoteNow()
	f.commitBatch(idempotent(1, 0, 0, "b=1"))
	f.rollNow()
	require.NoError(t, f.AdvanceStart(2))
	f.retain()
	f.put("c=1")
	f.kill()
	require.NoError(t, f.BeginEpoch(f.epoch+1))
	require.True(t, f.commitBatch(idempotent(1, 0, 0, "b=1")).Duplicate)
}

func TestLeaderThatMissedTheSealAbortsWhatIsOpen(t *testing.T) {
	for name, upset := range upsets {
		t.Run(name, func(t *testing.T) {
			f := newMirror(t)
			f.copyIn(0, transactional(1, 9, 0, "a=open"), transactional(2, 9, 0, "b=open"))
			f.promoteNow()
			f = upset(t, f)
			require.Empty(t, f.Producers())
			f.commitBatch(transactional(1, 0, 0, "c=ours"))
			f.commitBatch(marker(1, 0, true))
			require.Equal(t, []string{"c=ours"}, f.pairs())
		})
	}
}

func TestMirroredLogShowsNoProducerAndTakesNoRoomForIdleOnes(t *testing.T) {
	f := newMirror(t, func(o *Options) { o.ProducerBytes = producerBytes })
	f.copyIn(0, transactional(1, 0, 0, "a=1"), idempotent(2, 0, 0, "b=1"), transactional(3, 0, 0, "c=1"), marker(3, 0, true))
	_, open := f.OpenTransaction(1)
	require.False(t, open)
	require.Empty(t, f.OpenTransactions())
	require.Empty(t, f.Producers())
	require.Len(t, f.SourceTransactions(), 1)
	require.EqualValues(t, 1, f.store.producers.Load())
	require.Zero(t, f.Offsets().LastStable)
}

func TestCopyKeepsHugeGapsThroughACrash(t *testing.T) {
	f := newMirror(t)
	f.epoch = 4
	f.copyIn(1<<40, protocol.Filler(0), records(nil, nowMs(), "a=1"))
	f.copyIn(math.MaxInt32, records(nil, nowMs(), "b=1"))
	require.ErrorIs(t, f.Copy(protocol.Filler(5), f.epoch), kerr.InvalidRecord)
	f.kill()
	f.SetHighWatermark(math.MaxInt64)
	require.Equal(t, []entry{{2<<40 + 1, "a=1"}, {2<<40 + 2 + math.MaxInt32, "b=1"}}, f.consume())
	require.Equal(t, f.consume(), followerOf(t, f).consume())
	require.EqualValues(t, 4, f.LatestEpoch())
}

func TestCopyIsRefusedOnceTheSourceHasTooManyTransactionsOpen(t *testing.T) {
	f := newFixture(t, Config{Mirrored: true, FlushMs: math.MaxInt64})
	var batches []byte
	for id := range int64(maxSourceTransactions + 1) {
		batch := transactional(id, 0, 0, "k")
		batch.Place(id, 0)
		batches = append(batches, batch...)
	}
	require.NoError(t, f.Copy(batches, 0))
	require.ErrorContains(t, f.Copy(protocol.Filler(f.Offsets().End), 0), "more than 100000 transactions open")
}
