package replica

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/storage"
)

func TestEpochWithoutWritesStillEndsTheOneBefore(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.commit(2, 1, 2, 3)
		s.commit(1, 1, 2, 3)
		end, err := s.EpochEnd(AnyEpoch, 1)
		require.NoError(s, err)
		require.Equal(s, rules.EpochEnd{Epoch: 0, EndOffset: 1}, end)
	})
}

func TestDivergentFetchIsNotProgress(t *testing.T) {
	script(t, func(s *scripted) {
		s.commit(2, 1, 2)
		s.commit(1, 1, 2)
		s.write()
		require.True(s, s.fetchAs(2, 1, 1).Diverged)
		require.Zero(s, s.offsets().HighWatermark)
		require.False(s, s.fetchAs(2, 1, 2).Diverged)
		require.EqualValues(s, 1, s.offsets().HighWatermark)
	})
}

func TestLaggingFollowerIsProposedOutAndBackIn(t *testing.T) {
	script(t, func(s *scripted) {
		s.fetchAs(3, 0, -1)
		began, written := time.Now(), s.write()
		s.fetchAs(2, 1, 0)
		require.Equal(s, []int32{1, 2}, s.proposed())
		require.Greater(s, time.Since(began), 30*time.Second)
		require.LessOrEqual(s, time.Since(began), 38*time.Second)
		require.Zero(s, s.offsets().HighWatermark)

		s.commit(1, 1, 2)
		require.NoError(s, s.AwaitCommit(s.Context(), written))
		s.fetchAs(3, 1, 0)
		require.Equal(s, []int32{1, 2, 3}, s.proposed())
	})
}

func TestProposalIsWithdrawnOnlyOnACertainRefusal(t *testing.T) {
	script(t, func(s *scripted) {
		s.commit(1, 1, 2)
		s.fetchAs(2, 0, -1)
		s.fetchAs(3, 0, -1)
		s.apply(&metadata.BrokerRecord{Broker: metadata.Broker{ID: 3, Epoch: registeredEpoch, Fenced: true}})
		s.write()
		s.fetchAs(2, 1, 0)

		s.proposed() // and let it time out
		for _, doubtful := range []*kerr.Error{kerr.InvalidUpdateVersion, kerr.FencedLeaderEpoch, kerr.UnknownServerError} {
			require.Equal(s, []int32{1, 2, 3}, s.proposed())
			s.answers <- doubtful
			synctest.Wait()
			require.Zero(s, s.offsets().HighWatermark)
		}
		s.answers <- kerr.IneligibleReplica
		synctest.Wait()
		require.EqualValues(s, 1, s.offsets().HighWatermark)
	})
}

func TestWriteIsNotAcknowledgedAcrossASpellAsFollower(t *testing.T) {
	script(t, func(s *scripted) {
		written := s.write()
		s.commit(2, 1, 2)
		s.commit(1, 1, 2)
		s.fetchAs(2, 1, 0)
		require.EqualValues(s, 1, s.offsets().HighWatermark)
		require.ErrorIs(s, s.AwaitCommit(s.Context(), written), kerr.NotLeaderForPartition)
	})
}

func TestWriteIsNotAcknowledgedBelowMinISR(t *testing.T) {
	script(t, func(s *scripted) {
		written := s.write()
		s.fetchAs(2, 1, 0)
		s.fetchAs(3, 1, 0)
		s.commit(1, 1)
		require.ErrorIs(s, s.AwaitCommit(s.Context(), written), kerr.NotEnoughReplicasAfterAppend)
	})
}

func TestNewLeaderWithholdsTheLatestOffsetUntilItsEpochHasBegun(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.commit(2, 1, 2)
		s.commit(1, 1, 2)
		_, err := s.FindOffset(t.Context(), OffsetQuery{Timestamp: Latest, LeaderEpoch: AnyEpoch})
		require.ErrorIs(s, err, kerr.OffsetNotAvailable)
		_, err = s.FindOffset(t.Context(), OffsetQuery{Timestamp: Earliest, LeaderEpoch: AnyEpoch})
		require.NoError(s, err)

		s.fetchAs(2, 1, 0)
		found, err := s.FindOffset(t.Context(), OffsetQuery{Timestamp: Latest, LeaderEpoch: AnyEpoch})
		require.NoError(s, err)
		require.EqualValues(s, 1, found.Offset)
	})
}

func leaderReply(highWatermark int64, epochs ...int32) *kmsg.FetchResponseTopicPartition {
	reply := kmsg.NewFetchResponseTopicPartition()
	reply.HighWatermark = highWatermark
	for offset, epoch := range epochs {
		batch := oneRecord()
		batch.Place(int64(offset), epoch)
		reply.RecordBatches = append(reply.RecordBatches, batch...)
	}
	return &reply
}

func TestFollowerTakesNothingFromALaterEpochAndClampsTheHighWatermark(t *testing.T) {
	script(t, func(s *scripted) {
		s.commit(2, 1, 2)
		from, _ := s.position(1)
		require.NoError(s, s.absorb(from, leaderReply(3, 1, 1, 2)))
		require.Equal(s, storage.Offsets{LastStable: 2, HighWatermark: 2, End: 2}, s.offsets())
	})
}

func TestFollowerDropsAReplyThatOutlivedItsPosition(t *testing.T) {
	script(t, func(s *scripted) {
		s.commit(2, 1, 2, 3)
		from, _ := s.position(1)
		s.commit(3, 1, 3)
		require.ErrorIs(s, s.absorb(from, leaderReply(1, 1)), errStaleReply)

		from, _ = s.position(2)
		require.NoError(s, s.absorb(from, leaderReply(0, 2)))
		require.ErrorIs(s, s.absorb(from, leaderReply(0, 2)), errStaleReply)
		require.EqualValues(s, 1, s.offsets().End)
	})
}

func TestFollowerForgetsAnEpochInWhichItNeverWrote(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.commit(2, 1, 2)
		s.commit(1, 1, 2)
		s.commit(2, 1, 2)
		from, _ := s.position(3)
		require.EqualValues(s, 2, from.lastEpoch)

		reply := leaderReply(0)
		reply.DivergingEpoch.Epoch, reply.DivergingEpoch.EndOffset = 0, 1
		require.NoError(s, s.absorb(from, reply))
		next, _ := s.position(3)
		require.Equal(s, position{leaderEpoch: 3, lastEpoch: 0, syncedOffset: 1, endOffset: 1}, next)
	})
}

func TestConsumerIsSentToAFollowerInItsRackThatIsInSync(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.fetchAs(2, 1, 0)
		s.fetchAs(3, 0, -1)
		preferred := func(rack string, offset int64) int32 {
			fetched, err := s.Fetch(t.Context(), Fetch{Read: storage.Read{Offset: offset}, LeaderEpoch: AnyEpoch, LastEpoch: -1, Follower: rules.Member{ID: -1}, Rack: rack})
			require.NoError(s, err)
			return fetched.PreferredReplica
		}
		require.EqualValues(s, 2, preferred("two", 1))
		require.EqualValues(s, 3, preferred("three", 0))
		require.EqualValues(s, -1, preferred("three", 1), "it does not have the offset")
		require.EqualValues(s, -1, preferred("one", 0))
		require.EqualValues(s, -1, preferred("elsewhere", 0))
		s.commit(1, 1, 3)
		require.EqualValues(s, -1, preferred("two", 1))
	})
}

func TestHighWatermarkSurvivesARestart(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.write()
		s.fetchAs(2, 1, 0)
		s.fetchAs(3, 1, 0)
		s.restart(func() {})
		require.Equal(s, storage.Offsets{LastStable: 1, HighWatermark: 1, End: 2}, s.offsets())
	})
}

func TestLogOfATopicDeletedWhileTheBrokerWasDownIsSetAside(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		dir := filepath.Join(s.options.Dirs[0], "t-0")
		s.restart(func() {
			s.apply(&metadata.RemoveTopicRecord{ID: s.topicID})
			require.DirExists(s, dir)
		})
		require.NoDirExists(s, dir)
		s.restart(func() {})
		segments, err := filepath.Glob(filepath.Join(dir+".*-stray", "*.log"))
		require.NoError(s, err)
		require.Len(s, segments, 1)
	})
}

func TestLogIsDeletedByAnEntryButSetAsideByASnapshot(t *testing.T) {
	for viaSnapshot, kept := range map[bool]int{false: 0, true: 1} {
		script(t, func(s *scripted) {
			s.write()
			change := metadata.Diff(s.image, metadata.Empty())
			change.ViaSnapshot = viaSnapshot
			s.set.Apply(change)
			synctest.Wait()

			dir := filepath.Join(s.options.Dirs[0], "t-0")
			require.NoDirExists(s, dir)
			segments, err := filepath.Glob(filepath.Join(dir+".*-stray", "*.log"))
			require.NoError(s, err)
			require.Len(s, segments, kept)
		})
	}
}

func TestDamagedLogIsReportedAndServesNothing(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.restart(func() {
			require.NoError(s, os.Truncate(filepath.Join(s.options.Dirs[0], "t-0", "00000000000000000000.log"), 10))
		})
		require.Zero(s, <-s.failed)
		_, err := s.Append(Write{Batch: oneRecord(), LeaderEpoch: AnyEpoch})
		require.ErrorIs(s, err, kerr.KafkaStorageError)
	})
}

func TestCommittedAppendAllocatesNothing(t *testing.T) {
	script(t, func(s *scripted) {
		s.state.Replicas = []int32{1}
		s.commit(1, 1)
		batch := oneRecord()
		require.Zero(s, testing.AllocsPerRun(200, func() {
			batch.Place(0, 0)
			if written, err := s.Append(Write{Batch: batch, AcksAll: true, LeaderEpoch: AnyEpoch}); err != nil || !written.Committed {
				s.Fatal(written, err)
			}
		}))
	})
}

func TestLeaderDeposedDuringAFetchDoesNotSendItsFollowerBackToTheStart(t *testing.T) {
	script(t, func(s *scripted) {
		s.apply(&metadata.ConfigRecord{
			Kind: kmsg.ConfigResourceTypeTopic, Name: "t", Values: map[string]string{"leader.replication.throttled.replicas": "*"},
		})
		s.commit(1, 1, 2)
		s.write()
		s.fetchAs(2, 1, 0)

		// The throttle's lock holds the fetch between its check of the role and its read.
		s.set.sending.mu.Lock()
		answer := make(chan error)
		go func() {
			_, err := s.Fetch(t.Context(), Fetch{Read: storage.Read{Offset: 1, Bound: storage.ToEnd}, Follower: rules.Member{ID: 3, BrokerEpoch: registeredEpoch}})
			answer <- err
		}()
		s.proposed()

		s.commit(2, 2)
		from, _ := s.position(1)
		reply := leaderReply(0)
		reply.DivergingEpoch.Epoch, reply.DivergingEpoch.EndOffset = 0, 0
		truncated := s.absorb(from, reply)
		s.set.sending.mu.Unlock()
		require.ErrorIs(s, <-answer, kerr.FencedLeaderEpoch, "OFFSET_OUT_OF_RANGE would have the follower empty its log")
		require.NoError(s, truncated)
		require.Zero(s, s.offsets().End)
	})
}
