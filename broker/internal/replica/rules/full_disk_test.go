package rules

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (s *scene) fetchFull(id int32, offset int64) Actions {
	actions, _ := s.Fetched(Fetch{Member: Member{id, 7}, EndOffset: offset, Full: true}, s.now)
	return actions
}

func TestFullFollowerLeavesTheISRAtTheFirstWriteThatItCannotTake(t *testing.T) {
	s := lead(2, 10, 10, 1, 2, 3)
	require.Nil(t, s.fetchFull(3, 10).Propose)
	s.Appended(12, s.now)
	s.fetch(2, 12)
	actions := s.fetchFull(3, 10)
	require.Equal(t, []Member{{2, 7}}, actions.Propose.Followers)
	require.EqualValues(t, 10, actions.HighWatermark)
	require.EqualValues(t, 12, s.Reassigned(assigned(11, 1, 2), s.limits, s.now).HighWatermark)

	s.Appended(14, s.now)
	require.Nil(t, s.fetchFull(3, 12).Propose, "it has reached the high watermark, but can go no further")
	require.NotNil(t, s.fetch(3, 12).Propose)
}

func TestFullOutsiderDoesNotHoldBackTheHighWatermark(t *testing.T) {
	s := lead(2, 10, 10, 1, 2)
	s.Refused(s.fetchFull(3, 10).Propose, s.now)
	s.Appended(12, s.now)
	require.EqualValues(t, 12, s.fetch(2, 12).HighWatermark)
}

func TestISRStaysIfTooFewReplicasHaveRoom(t *testing.T) {
	s := lead(2, 10, 10, 1, 2, 3)
	s.fetch(2, 10)
	s.fetchFull(3, 10)
	require.Nil(t, s.Resign(s.now).Propose)
	s.fetchFull(2, 10)
	s.Appended(12, s.now)
	require.Nil(t, s.fetchFull(2, 10).Propose)
}

func TestLeaderResignsOnlyToFollowersThatHoldItsWholeLog(t *testing.T) {
	s := lead(1, 4, 10, 1, 2, 3)
	require.Nil(t, s.Resign(s.now).Propose)
	s.fetch(2, 10)
	s.fetch(3, 9)
	require.Nil(t, s.Resign(s.now).Propose)
	s.fetchFull(3, 10)
	require.Equal(t, &Proposal{LeaderEpoch: 4, PartitionEpoch: 10, Followers: []Member{{2, 7}}, Resigns: true}, s.Resign(s.now).Propose)
}

func TestFollowerWhoseDiskKeepsFillingStaysOutForAWhile(t *testing.T) {
	s := lead(2, 10, 12, 1, 2, 3)
	s.fetch(2, 12)
	require.NotNil(t, s.fetchFull(3, 10).Propose)
	s.Reassigned(assigned(11, 1, 2), s.limits, s.now)
	require.NotNil(t, s.fetch(3, 12).Propose)
	s.Reassigned(assigned(12, 1, 2, 3), s.limits, s.now)

	s.Appended(14, s.now)
	s.fetch(2, 14)
	require.NotNil(t, s.fetchFull(3, 12).Propose)
	s.Reassigned(assigned(13, 1, 2), s.limits, s.now)
	require.Nil(t, s.after(time.Second).Propose)
	require.Nil(t, s.fetch(3, 14).Propose)
	require.Nil(t, s.after(maxLag/2).Propose)
	require.Len(t, s.after(maxLag/2).Propose.Followers, 2)
}
