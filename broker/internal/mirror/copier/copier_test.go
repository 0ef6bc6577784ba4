package copier

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

func TestBatchesArriveUnchangedWhateverTheSettings(t *testing.T) {
	for name, adjust := range map[string]func(*fakeSource){
		"by id":        func(*fakeSource) {},
		"by name":      func(s *fakeSource) { s.fetchVersion = 12 },
		"no topic ids": func(s *fakeSource) { s.topicID = protocol.UUID{} },
		"no sessions":  func(s *fakeSource) { s.noSessions = true },
		"throttled":    func(s *fakeSource) { s.throttled = 5 },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(r *rig) {
				adjust(r.source)
				r.settings = map[string]string{
					"max.message.bytes": "100", "segment.bytes": "1048576", "compression.type": "gzip", "retention.ms": "1",
					"message.timestamp.type": "LogAppendTime",
				}
				r.log.add(records("a=1", "b=1"), inTransaction(7, "c=1"), marker(7, false), large(1<<20+1))
				r.log.end += 5
				r.log.add(r.keeping(records("d=1")), build(protocol.Builder{Codec: protocol.Snappy}, -1, "e=1")) // a pooled zstd decoder has a channel, which may not leave its bubble
				r.log.end += 1 << 40
				r.log.add(r.keeping(records("f=1", "g=1", "h=1"), "g"))
				other := &sourceLog{leader: 1}
				other.add(records("x=1"))
				r.source.logs = append(r.source.logs, other, &sourceLog{})
				r.start()
				r.requireCopied()

				r.then(func() { r.log.add(inTransaction(7, "i=1"), marker(7, true)) })
				r.requireCopied()
				require.NotContains(r, r.committed(), "c=1")
				progress := r.progress()
				require.Equal(r, []int64{r.log.end, r.log.end}, []int64{progress.Copied, progress.SourceEnd})
				require.WithinDuration(r, time.Now(), progress.CaughtUpAt, time.Second)
				r.settle() // and retention has run
				r.requireCopied()
			})
		})
	}
}

func TestIdleSessionNamesNoPartition(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(records("a=1"))
		r.start()
		r.then(func() { r.source.fetches, r.source.named = 0, 0 })
		r.change(func() {
			require.InDelta(r, 60, r.source.fetches, 1)
			require.Zero(r, r.source.named)
		})
	})
}

func TestCopyGoesOnAcrossChangesOfLeaderAndCrashes(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(records("a=1"))
		r.start()
		r.then(func() {
			r.log.leader, r.log.epoch = 1, 4
			r.log.add(records("b=1"))
		})
		r.requireCopied()

		r.then(r.source.crash)
		require.Contains(r, r.progress().Trouble, "connection refused")
		require.Greater(r, time.Since(r.progress().LastContact), 10*time.Second)
		r.whileDown(func() { r.log.add(records("c=1")) })
		r.requireCopied()
		r.whileAway(func() { r.log.add(records("d=1")) })
		r.requireCopied()
		r.change(func() { r.log.add(records("e=1")) })
		r.enter(metadata.Copying, 2)
		r.requireCopied()
		r.change(func() {
			require.LessOrEqual(r, len(r.source.sessions), 4, "sessions are closed where that can be done")
		})
	})
}

func TestCopyStartsWhereTheSourceDoes(t *testing.T) {
	play(t, func(r *rig) {
		r.log.end = 1 << 33
		r.log.add(records("a=1", "b=1", "c=1"), records("d=1"))
		r.log.start = 1<<33 + 1
		r.source.logs = append(r.source.logs, &sourceLog{start: 50, end: 50})
		r.start()
		r.requireCopied()
		require.Equal(r, []string{"b=1", "c=1", "d=1"}, r.committed())
		require.Equal(r, storage.Offsets{Start: 50, LastStable: 50, HighWatermark: 50, End: 50}, r.partition(1).Status().Offsets)

		r.then(func() { r.log.start = r.log.end })
		require.Equal(r, r.log.end, r.offsets().Start)
		r.whileAway(func() { r.log.add(records("e=1")) })
		require.Equal(r, []string{"e=1"}, r.committed())
		require.Zero(r, r.progress().Missed)
	})
}

func TestCopyStartsAtItsTime(t *testing.T) {
	play(t, func(r *rig) {
		r.mirror.Since = 2000
		old := &sourceLog{}
		old.add(records("x=1", "y=1"))
		r.source.logs = append(r.source.logs, old)
		r.log.add(records("a=1"), build(protocol.Builder{}, 2000, "b=1"), records("c=1"))
		r.start()
		require.Equal(r, []string{"b=1", "c=1"}, r.committed())
		require.EqualValues(r, 1, r.offsets().Start)

		r.whileAway(func() { old.add(records("z=1")) })
		require.Equal(r, storage.Offsets{Start: 2, LastStable: 3, HighWatermark: 3, End: 3}, r.partition(1).Status().Offsets)
	})
}

func TestRecordsThatTheSourceDeletedFirstAreCounted(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(inTransaction(7, "a=1"), inTransaction(8, "b=1"))
		r.log.open = 2
		r.start()
		r.whileAway(func() {
			r.log.add(marker(7, true), records("c=1", "d=1"), inTransaction(8, "e=1"), marker(8, true))
			r.log.start, r.log.open = 5, 0
		})
		require.Nil(r, r.reason.Load())
		require.EqualValues(r, 3, r.progress().Missed)
		require.Equal(r, storage.Offsets{Start: 5, LastStable: 7, HighWatermark: 7, End: 7}, r.offsets())
		require.Equal(r, []string{"e=1"}, r.committed())
	})
}

func TestOnlyACompactedTailIsPassedOver(t *testing.T) {
	for policy, end := range map[string]int64{"compact": 9, "delete": 1} {
		play(t, func(r *rig) {
			r.settings["cleanup.policy"] = policy
			r.log.add(records("a=1"))
			r.log.end = 9
			r.start()
			require.Equal(r, end, r.progress().Copied)
			r.whileAway(func() {})
			r.then(func() { r.log.add(records("b=1")) })
			require.Equal(r, []string{"a=1", "b=1"}, r.committed())
			require.Nil(r, r.reason.Load())
		})
	}
}

func TestDamagedBatchIsAskedForAgain(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(records("a=1"), records("b=1"))
		r.log.batches[1][62] ^= 1
		r.start()
		require.Equal(r, []string{"a=1"}, r.committed())
		require.Contains(r, r.progress().Trouble, "damaged batch for offset 1")
		r.then(func() { r.log.batches[1][62] ^= 1 })
		r.requireCopied()
	})
}

func TestBatchThatCannotBeServedStopsTheTopic(t *testing.T) {
	old := records("b=1")
	old[16] = 1
	for reason, batch := range map[string]protocol.Batch{
		"format of Kafka 0.10 or earlier at offset 1": old,
		"batch at offset 1 that cannot be read":       inTransaction(-1, "b=1"),
	} {
		play(t, func(r *rig) {
			r.log.add(records("a=1"), batch, records("c=1"))
			r.start()
			r.requireStopped(reason, 1)
		})
	}
}

func TestLeaderRunsOnlySoFarAheadOfItsFollowers(t *testing.T) {
	play(t, func(r *rig) {
		r.state.Replicas, r.state.ISR = []int32{1, 2}, []int32{1, 2}
		r.settings["min.insync.replicas"] = "1"
		r.log.add(slices.Repeat([]protocol.Batch{large(1 << 20)}, 48)...)
		r.start()
		require.Zero(r, r.progress().Copied)
		require.InDelta(r, 36, r.progress().End, 4)

		r.state.ISR = []int32{1}
		r.enter(metadata.Copying, r.state.LeaderEpoch)
		require.EqualValues(r, 48, r.progress().Copied)
		r.change(func() { require.Less(r, r.source.sent, 72<<20, "little is fetched twice") })
	})
}

func TestNothingIsCopiedBelowMinISR(t *testing.T) {
	play(t, func(r *rig) {
		r.state.Replicas, r.settings["min.insync.replicas"] = []int32{1, 2}, "2"
		r.log.add(records("a=1"))
		r.start()
		require.Zero(r, r.offsets().End)
		require.Contains(r, r.progress().Trouble, "min.insync.replicas")
	})
}

func TestPromotionAbortsWhatIsOpenAndThenTakesWrites(t *testing.T) {
	play(t, func(r *rig) {
		r.log.add(inTransaction(7, "a=1"), records("b=1"))
		r.log.open = 2
		r.start()
		write := replica.Write{Batch: records("c=1"), LeaderEpoch: replica.AnyEpoch}
		_, err := r.partition(0).Append(write)
		require.ErrorIs(r, err, kerr.PolicyViolation)
		require.ErrorContains(r, err, "klamm mirror promote m")
		_, _, err = r.partition(0).DeleteRecords(1)
		require.ErrorIs(r, err, kerr.PolicyViolation)

		r.enter(metadata.Paused, 2)
		r.then(func() { r.log.add(marker(7, true)) })
		require.EqualValues(r, 2, r.progress().End)
		require.False(r, r.progress().Sealed)
		r.change(r.source.crash)
		r.enter(metadata.Promoting, 2)
		require.True(r, r.progress().Sealed)
		require.Equal(r, 1, r.progress().Aborted)

		r.enter(metadata.Promoted, protocol.PromotedEpoch+3)
		require.Empty(r, r.copier.Progress(r.mirror.ID))
		_, err = r.partition(0).Append(write)
		require.NoError(r, err)
		r.settle()
		require.Equal(r, []string{"b=1", "c=1"}, r.committed())
	})
}
