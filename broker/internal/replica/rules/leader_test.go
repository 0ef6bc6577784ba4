package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const maxLag = 10 * time.Second

// scene is broker 1 leading replicas 1, 2 and 3, each at broker epoch 7.
type scene struct {
	*Leader
	now        time.Time
	ineligible map[int32]bool
	limits     Limits
}

func lead(minISR int, highWatermark, endOffset int64, isr ...int32) *scene {
	s := &scene{now: time.Unix(1000, 0), ineligible: map[int32]bool{}, limits: Limits{MinISR: minISR, MaxLag: maxLag}}
	eligible := func(m Member) bool { return !s.ineligible[m.ID] && m.BrokerEpoch == 7 }
	s.Leader = NewLeader(assigned(10, isr...), s.limits, eligible, highWatermark, endOffset, s.now)
	return s
}

func assigned(partitionEpoch int32, isr ...int32) Assignment {
	return Assignment{Leader: 1, LeaderEpoch: 4, PartitionEpoch: partitionEpoch, Replicas: []int32{1, 2, 3}, ISR: isr}
}

func (s *scene) fetch(id int32, offset int64) Actions {
	actions, _ := s.Fetched(Fetch{Member: Member{id, 7}, EndOffset: offset}, s.now)
	return actions
}

func (s *scene) after(d time.Duration) Actions {
	s.now = s.now.Add(d)
	return s.Tick(s.now)
}

func TestHighWatermarkIsTheLowestEndInTheISR(t *testing.T) {
	s := lead(2, 0, 10, 1, 2, 3)
	require.EqualValues(t, 0, s.fetch(2, 10).HighWatermark, "broker 3 has not been heard from")
	require.EqualValues(t, 6, s.fetch(3, 6).HighWatermark)
	require.EqualValues(t, 10, s.fetch(3, 10).HighWatermark)
	require.EqualValues(t, 10, s.fetch(3, 2).HighWatermark, "it never falls")
}

func TestFollowerWhoseDiskHangsLeavesTheISRAndStaysOut(t *testing.T) {
	s := lead(2, 4, 10, 1, 2, 3)
	s.RequireSync(10)
	s.Synced(10, s.now)
	hung := Fetch{Member: Member{3, 7}, EndOffset: 10, Unsynced: 6}
	s.fetch(2, 10)
	s.Fetched(hung, s.now)
	require.Nil(t, s.after(maxLag).Propose)
	s.Fetched(hung, s.now)

	actions := s.after(time.Millisecond)
	require.Equal(t, []Member{{2, 7}}, actions.Propose.Followers)
	require.EqualValues(t, 4, actions.HighWatermark)
	require.EqualValues(t, 10, s.Reassigned(assigned(11, 1, 2), s.limits, s.now).HighWatermark)
	actions, _ = s.Fetched(hung, s.now)
	require.Nil(t, actions.Propose)
	require.NotNil(t, s.fetch(3, 10).Propose)
}

func TestRemovalCountsOnlyOnceConfirmed(t *testing.T) {
	s := lead(2, 0, 10, 1, 2, 3)
	s.fetch(2, 10)
	s.fetch(3, 4)
	require.Nil(t, s.after(maxLag).Propose)

	actions := s.after(time.Millisecond)
	require.Equal(t, &Proposal{LeaderEpoch: 4, PartitionEpoch: 10, Followers: []Member{{2, 7}}}, actions.Propose)
	require.EqualValues(t, 4, actions.HighWatermark)
	require.EqualValues(t, 10, s.Reassigned(assigned(11, 1, 2), s.limits, s.now).HighWatermark)
}

func TestAdditionCountsOnceProposed(t *testing.T) {
	s := lead(1, 10, 10, 1)
	proposal := s.fetch(2, 10).Propose
	require.NotNil(t, proposal)

	s.ineligible[2] = true
	require.EqualValues(t, 10, s.Appended(15, s.now).HighWatermark)
	require.EqualValues(t, 10, s.after(time.Hour).HighWatermark, "the controller may have admitted it")
	require.EqualValues(t, 15, s.Refused(proposal, s.now).HighWatermark)
}

func TestOutsiderThatKeepsPaceHoldsTheHighWatermark(t *testing.T) {
	s := lead(1, 10, 10, 1)
	s.fetch(2, 10)
	s.fetch(3, 10)
	s.Reassigned(assigned(11, 1, 2), s.limits, s.now)
	s.Appended(15, s.now)
	require.EqualValues(t, 10, s.fetch(2, 15).HighWatermark)

	s.ineligible[3] = true
	require.EqualValues(t, 15, s.after(0).HighWatermark)
}

func TestFollowerThatTheControllerRemovedHoldsNothingBackUntilItFetches(t *testing.T) {
	s := lead(2, 10, 10, 1, 2, 3)
	s.fetch(3, 10)
	s.Appended(15, s.now)
	s.fetch(2, 15)
	require.EqualValues(t, 15, s.Reassigned(assigned(11, 1, 2), s.limits, s.now).HighWatermark, "its broker is up, but its log has failed")
	require.NotNil(t, s.fetch(3, 15).Propose)
}

func TestRemovedFollowerWhoseSyncHangsHoldsNothingBack(t *testing.T) {
	s := lead(2, 10, 10, 1, 2, 3)
	s.RequireSync(15)
	s.Appended(15, s.now)
	s.Synced(15, s.now)
	s.fetch(2, 15)
	actions, _ := s.Fetched(Fetch{Member: Member{ID: 3, BrokerEpoch: 1}, EndOffset: 15, Unsynced: 5}, s.now)
	require.EqualValues(t, 10, actions.HighWatermark)
	require.EqualValues(t, 15, s.Reassigned(assigned(11, 1, 2), s.limits, s.now).HighWatermark)
}

func TestOneProposalIsInFlightAtATime(t *testing.T) {
	s := lead(1, 10, 10, 1)
	first := s.fetch(2, 10).Propose
	require.Nil(t, s.fetch(3, 10).Propose)

	s.Reassigned(assigned(10, 1), Limits{MinISR: 2, MaxLag: maxLag}, s.now)
	require.True(t, s.Awaits(first), "new settings do not settle it")
	s.Reassigned(assigned(11, 1, 2), s.limits, s.now)
	require.False(t, s.Awaits(first))

	second := s.fetch(3, 10).Propose
	require.Equal(t, []Member{{2, 7}, {3, 7}}, second.Followers)
	s.Refused(first, s.now)
	require.True(t, s.Awaits(second), "a late answer to the first does not withdraw the second")
}

func TestFollowerJoinsOnlyAtTheStartOfTheEpoch(t *testing.T) {
	s := lead(1, 5, 10, 1, 2)
	require.Nil(t, s.fetch(3, 9).Propose, "the last leader may have committed up to 10")
	require.NotNil(t, s.fetch(3, 10).Propose)
}

func TestFollowerJoinsOnlyAtTheHighWatermark(t *testing.T) {
	s := lead(1, 0, 0, 1)
	s.Appended(10, s.now)
	require.Nil(t, s.fetch(3, 9).Propose)
	require.NotNil(t, s.fetch(3, 10).Propose)
}

func TestHighWatermarkFreezesBelowMinISR(t *testing.T) {
	s := lead(2, 10, 10, 1)
	require.True(t, s.UnderMinISR())
	s.Appended(15, s.now)
	actions := s.fetch(2, 15)
	require.NotNil(t, actions.Propose)
	require.EqualValues(t, 10, actions.HighWatermark, "a proposed member does not make up the number")
	require.EqualValues(t, 15, s.Reassigned(assigned(11, 1, 2), s.limits, s.now).HighWatermark)
}

func TestMinISRIsCappedAtTheReplicaCount(t *testing.T) {
	require.False(t, lead(5, 0, 0, 1, 2, 3).UnderMinISR())
	require.True(t, lead(5, 0, 0, 1, 2).UnderMinISR())
}

func TestFollowerOneFetchBehindStaysInSync(t *testing.T) {
	s := lead(2, 0, 0, 1, 2)
	for end := int64(1); end < 100; end++ {
		s.Appended(end, s.now)
		s.fetch(2, end-1)
		require.Nil(t, s.after(maxLag/4).Propose)
	}
}

func TestIdleFollowerGetsItsFullTimeAfterAnAppend(t *testing.T) {
	s := lead(1, 10, 10, 1, 2)
	s.fetch(2, 10)
	require.Nil(t, s.after(time.Hour).Propose)
	s.Appended(11, s.now)
	require.Nil(t, s.after(maxLag).Propose)
	require.NotNil(t, s.after(time.Millisecond).Propose)
}

func TestOnlyTheRegisteredIncarnationJoins(t *testing.T) {
	s := lead(1, 0, 0, 1)
	actions, known := s.Fetched(Fetch{Member: Member{2, 8}}, s.now)
	require.True(t, known)
	require.Nil(t, actions.Propose, "the metadata does not have epoch 8 yet")

	_, known = s.Fetched(Fetch{Member: Member{2, 7}}, s.now)
	require.False(t, known, "a delayed fetch of the last incarnation")
	_, known = s.Fetched(Fetch{Member: Member{9, 7}}, s.now)
	require.False(t, known, "not a replica")

	s.ineligible[3] = true
	require.Nil(t, s.fetch(3, 0).Propose)
}

func TestChangeOfISRKeepsFollowersProgress(t *testing.T) {
	s := lead(1, 0, 10, 1, 2, 3)
	s.fetch(2, 8)
	s.ineligible[3] = true
	require.EqualValues(t, 8, s.Reassigned(assigned(11, 1, 2), s.limits, s.now).HighWatermark)
}

func TestDivergence(t *testing.T) {
	require.False(t, Diverges(3, 10, EpochEnd{3, 10}))
	require.True(t, Diverges(3, 11, EpochEnd{3, 10}), "the follower has more of the epoch")
	require.True(t, Diverges(3, 10, EpochEnd{2, 50}), "the leader never had the epoch")
}

func TestFollowerTruncatesToSharedEpoch(t *testing.T) {
	require.EqualValues(t, 10, TruncationOffset(EpochEnd{3, 10}, EpochEnd{3, 12}, 0))
	require.EqualValues(t, 8, TruncationOffset(EpochEnd{3, 10}, EpochEnd{3, 8}, 0))
	require.EqualValues(t, 12, TruncationOffset(EpochEnd{3, 10}, EpochEnd{2, 12}, 0), "it steps back, and asks about epoch 2")
	require.EqualValues(t, 4, TruncationOffset(EpochEnd{3, 10}, EpochEnd{-1, -1}, 4))
}
