package replica

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func (s *scripted) mirror(state metadata.MirrorState) {
	s.apply(&metadata.MirroringRecord{TopicID: s.topicID, Mirroring: metadata.Mirroring{State: state}})
}

func TestCopyCommitsWithTheFollowersAndOnlyWhereTheLogEnds(t *testing.T) {
	script(t, func(s *scripted) {
		require.Error(s, s.Copy(0, 0, protocol.Filler(9)), "the topic is not mirrored")
		s.mirror(metadata.Copying)
		require.NoError(s, s.Copy(0, 0, protocol.Filler(9)))
		require.ErrorIs(s, s.Copy(0, 0, protocol.Filler(19)), kerr.OffsetOutOfRange)
		start, err := s.FollowStart(0, 10)
		require.NoError(s, err)
		require.Zero(s, start)

		s.fetchAs(2, 10, 0)
		s.fetchAs(3, 10, 0)
		start, err = s.FollowStart(0, 10)
		require.NoError(s, err)
		require.EqualValues(s, 10, start)

		s.mirror(metadata.Promoting)
		require.Error(s, s.Copy(0, 10, protocol.Filler(19)))
	})
}

func TestFollowerTakesAGapInFreshBatchesOnlyFromAMirror(t *testing.T) {
	script(t, func(s *scripted) {
		s.commit(2, 1, 2, 3)
		at, _ := s.position(1)
		require.NoError(s, s.absorb(at, leaderReply(1, 1)))

		reply := leaderReply(1, 1)
		protocol.Batch(reply.RecordBatches).Place(9, 1)
		at, _ = s.position(1)
		require.ErrorIs(s, s.absorb(at, reply), kerr.CorruptMessage)
		s.mirror(metadata.Copying)
		require.NoError(s, s.absorb(at, reply))
		require.EqualValues(s, 10, s.offsets().End)
	})
}
