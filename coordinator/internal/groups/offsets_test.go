package groups_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/shard"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

func TestAcknowledgedCommitSurvivesFailoverAndAnUnacknowledgedOneIsNeverShown(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		f.log.Hold()
		doomed := background(func() error { return f.commit(offsetCommit(f.topic, 0, 2)) })
		fetch := background(func() error {
			_, err := f.FetchOffsets(f.Context(), &kmsg.OffsetFetchRequestGroup{Group: group, MemberEpoch: -1}, false)
			return err
		})
		f.failOver()
		assert.ErrorIs(f, now(f, doomed), kerr.NotCoordinator)
		assert.ErrorIs(f, now(f, fetch), kerr.NotCoordinator)
		assert.EqualValues(f, 1, f.offset("t", 0))
	})
}

func TestCommitDuringARebalanceDependsOnThePhase(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		assert.ErrorIs(f, f.commitAs("m", 1, 0), kerr.GroupIDNotFound)
		m := f.classic().alone()
		assert.ErrorIs(f, f.commitAs("", -1, 0), kerr.UnknownMemberID)

		f.classic().join()
		assert.NoError(f, f.commitAs(m.id(), m.generation, 0))
		m.admitted(m.join())
		assert.ErrorIs(f, f.commitAs(m.id(), m.generation, 0), kerr.RebalanceInProgress)
		assert.ErrorIs(f, f.commitAs(m.id(), m.generation-1, 0), kerr.IllegalGeneration)
	})
}

func TestOffsetsAreCompressedAsConfigured(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("offsets.topic.compression.codec", "1")
		f.failOver()
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 7)))
		batch, err := f.log.Read(t.Context(), nil, 0)
		require.NoError(f, err)
		assert.Equal(f, protocol.Gzip, protocol.Batch(batch).Codec())
		f.failOver()
		assert.EqualValues(f, 7, f.offset("t", 0))
	})
}

func TestDeletedGroupStaysDeleted(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		m := f.classic().alone()
		require.NoError(f, f.commitAs(m.id(), m.generation, 0))
		assert.ErrorIs(f, f.DeleteGroup(f.Context(), group), kerr.NonEmptyGroup)
		m.leave("")
		require.NoError(f, f.DeleteGroup(f.Context(), group))

		f.failOver()
		assert.Empty(f, f.listing())
		assert.EqualValues(f, -1, f.offset("t", 0))
		assert.Empty(f, f.log.Compacted().Records())
		assert.ErrorIs(f, f.DeleteGroup(f.Context(), group), kerr.GroupIDNotFound)
	})
}

func TestGroupWithVeryManyOffsetsIsDeletedInSeveralBatches(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		commit := offsetCommit(f.topic, 0, 1)
		for index := range int32(10000) {
			commit.Partitions = append(commit.Partitions, offsetCommit(f.topic, index, 1).Partitions...)
		}
		require.NoError(f, f.commit(commit))
		require.NoError(f, f.DeleteGroup(f.Context(), group))
		first, err := f.log.Read(t.Context(), nil, int64(len(commit.Partitions)))
		require.NoError(f, err)
		assert.Less(f, len(first), 70<<10)
		assert.Empty(f, f.log.Compacted().Records())
	})
}

func TestOnlyOffsetsOfUnsubscribedTopicsCanBeDeleted(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		require.NoError(f, f.commit(offsetCommit(f.broker.SetTopic("u", 1), 0, 1)))
		f.classic().alone()
		outcomes, err := f.DeleteOffsets(f.Context(), group, []protocol.TopicPartition{{Topic: "t"}, {Topic: "u"}})
		require.NoError(f, err)
		assert.Equal(f, []error{kerr.GroupSubscribedToTopic, nil}, outcomes)
		assert.Equal(f, []int64{1, -1}, []int64{f.offset("t", 0), f.offset("u", 0)})
	})
}

func TestOffsetsOfAGroupWithoutMembersExpireOneByOne(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		pass(retention / 2)
		require.NoError(f, f.commit(offsetCommit(f.topic, 1, 1)))
		f.failOver()
		pass(retention/2 + retentionCheck)
		assert.Equal(f, []int64{-1, 1}, []int64{f.offset("t", 0), f.offset("t", 1)})
		pass(retention / 2)
		assert.Empty(f, f.listing())
		assert.Empty(f, f.log.Compacted().Records())
	})
}

func TestSubscribedOffsetsAreKeptUntilLongAfterTheGroupEmpties(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		require.NoError(f, f.commit(offsetCommit(f.broker.SetTopic("u", 1), 0, 1)))
		m := f.classic().alone()
		m.beatFor(retention + retentionCheck)
		assert.Equal(f, []int64{1, -1}, []int64{f.offset("t", 0), f.offset("u", 0)})

		m.leave("")
		f.failOver()
		pass(retention - retentionCheck)
		assert.EqualValues(f, 1, f.offset("t", 0))
		pass(2 * retentionCheck)
		assert.Empty(f, f.listing())
	})
}

func TestOffsetsOfLiveWorkersThatAreNotConsumersNeverExpire(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		worker := f.classic()
		worker.request.ProtocolType = "connect"
		worker.alone().beatFor(retention + retentionCheck)
		assert.EqualValues(f, 1, f.offset("t", 0))
		_, err := f.DeleteOffsets(f.Context(), group, nil)
		assert.ErrorIs(f, err, kerr.NonEmptyGroup)
	})
}

func TestOldClientsOwnRetentionWins(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		commit := offsetCommit(f.topic, 0, 1)
		commit.Partitions[0].ExpireMs = time.Now().Add(3 * retention).UnixMilli()
		require.NoError(f, f.commit(commit))
		f.failOver()
		pass(2 * retention)
		assert.EqualValues(f, 1, f.offset("t", 0))
		pass(retention + retentionCheck)
		assert.EqualValues(f, -1, f.offset("t", 0))
	})
}

func TestTopicThatIsCreatedAgainStartsWithNoOffsets(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		require.NoError(f, f.commit(offsetCommit(view.Topic{Name: "t"}, 1, 1)))
		f.broker.SetTopic("t", 0)
		reborn := f.broker.SetTopic("t", 4)
		assert.EqualValues(f, -1, f.offset("t", 0), "even before the tombstone is written")
		require.NoError(f, f.commit(offsetCommit(reborn, 2, 1)))

		f.TopicsDeleted([]view.Topic{f.topic})
		synctest.Wait()
		assert.Len(f, f.log.Compacted().Records(), 1)
		assert.EqualValues(f, 1, f.offset("t", 2))
	})
}

func TestNewCoordinatorDeletesOffsetsOfATopicDeletedMeanwhile(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		f.Resign(partition)
		f.broker.SetTopic("t", 0)
		f.failOver()
		assert.Empty(f, f.log.Compacted().Records())
	})
}

func TestBrokerRefusesOneGroupTooMany(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.broker.Set("klamm.max.groups", "3")
		commit := offsetCommit(f.topic, 0, 1)
		for i := range 3 {
			commit.Group = fmt.Sprint("other", i)
			require.NoError(f, f.commit(commit))
		}
		f.failOver()
		assert.NoError(f, f.commit(commit))
		assert.ErrorIs(f, f.commitAs("", -1, 0), kerr.GroupMaxSizeReached)
		f.isCode(kerr.GroupMaxSizeReached, now(f, f.classic().join()).ErrorCode)
		assert.ErrorIs(f, f.modern("a").beat(), kerr.GroupMaxSizeReached)

		require.NoError(f, f.DeleteGroup(f.Context(), commit.Group))
		assert.NoError(f, f.commitAs("", -1, 0))
	})
}

func (f *fixture) commitIn(producerID, offset int64) {
	f.Helper()
	commit := offsetCommit(f.topic, 0, offset)
	commit.Version, commit.Transaction = 5, &shard.Transaction{ProducerID: producerID}
	require.NoError(f, f.commit(commit))
}

func (f *fixture) end(producerID int64, commit bool) {
	f.Helper()
	_, err := f.WriteOffsetsMarker(f.Context(), 0, protocol.Marker{ProducerID: producerID, Commit: commit}, false)
	require.NoError(f, err)
}

func TestTransactionalOffsetCountsOnlyOnceItsTransactionCommits(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		require.NoError(f, f.commit(offsetCommit(f.topic, 0, 1)))
		f.commitIn(7, 2)
		f.failOver()
		assert.EqualValues(f, 1, f.offset("t", 0))
		f.isCode(kerr.UnstableOffsetCommit, f.fetch("t", 0, true).ErrorCode)
		assert.Zero(f, f.fetch("t", 1, true).ErrorCode)

		f.end(7, false)
		assert.EqualValues(f, 1, f.fetch("t", 0, true).Offset)
		f.commitIn(7, 3)
		f.end(7, true)
		f.failOver()
		assert.EqualValues(f, 3, f.fetch("t", 0, true).Offset)
	})
}

func TestLaterRecordWinsWhateverTheOrderOfMarkers(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.commitIn(7, 1)
		f.commitIn(8, 2)
		f.end(8, true)
		f.end(7, true)
		assert.EqualValues(f, 2, f.offset("t", 0))

		f.commitIn(7, 3)
		require.NoError(f, f.DeleteGroup(f.Context(), group))
		f.end(7, true)
		assert.EqualValues(f, -1, f.offset("t", 0))
	})
}

func TestOpenTransactionHoldsOffExpiry(t *testing.T) {
	t.Parallel()
	run(t, func(f *fixture) {
		f.commitIn(7, 1)
		pass(2 * retention)
		f.end(7, true)
		assert.EqualValues(f, 1, f.offset("t", 0))
	})
}
