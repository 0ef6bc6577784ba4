package replica

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/storage"
)

func (s *scripted) confirm() error {
	return new(NewConfirmation(s.Context())).Leader(s.Partition, AnyEpoch)
}

func (s *scripted) consume(offset int64, lastEpoch int32) error {
	fetched, err := s.Fetch(s.Context(), Fetch{
		Read: storage.Read{Offset: offset}, LeaderEpoch: AnyEpoch, LastEpoch: lastEpoch, Follower: rules.Member{ID: -1},
		AnyReplica: true, Confirmation: new(NewConfirmation(s.Context())),
	})
	fetched.Records.Release()
	return err
}

func TestLeaderThatIsCutOffTellsNoConsumerThatItIsPastTheEnd(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		for cutOff, want := range map[bool][2]error{
			false: {kerr.OffsetOutOfRange, nil},
			true:  {kerr.NotLeaderForPartition, kerr.NotLeaderForPartition},
		} {
			s.cutOff = cutOff
			require.NoError(s, s.consume(1, -1))
			require.ErrorIs(s, s.consume(2, -1), want[0])
			require.ErrorIs(s, s.consume(1, 5), want[0])
			require.ErrorIs(s, s.consume(2, 0), want[1], "a diverging epoch")
			require.ErrorIs(s, s.confirm(), want[1])
		}
	})
}

func TestReplacedLeaderTellsNoConsumerThatItIsPastTheEndUntilItIsInSync(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.onCatchUp = func() { s.commit(2, 2, 3) }
		require.ErrorIs(s, s.consume(2, -1), kerr.NotLeaderForPartition, "the news came during the read")
		s.onCatchUp = nil
		require.ErrorIs(s, s.consume(2, -1), kerr.NotLeaderForPartition)
		s.commit(2, 1, 2, 3)
		require.ErrorIs(s, s.consume(2, -1), kerr.OffsetOutOfRange)
		s.cutOff = true
		require.ErrorIs(s, s.consume(2, -1), kerr.NotLeaderForPartition, "it may have left the ISR")
	})
}

func TestLeaderNeedsNobodyOnlyIfNobodyElseCanBeElected(t *testing.T) {
	for name, addSuccessor := range map[string]func(*scripted){
		"proposed": func(s *scripted) { s.fetchAs(2, 0, -1) },
		"eligible": func(s *scripted) {
			s.state.ELR = []int32{2}
			s.commit(1, 1)
		},
		"last known eligible": func(s *scripted) {
			s.state.LastKnownELR = []int32{2}
			s.commit(1, 1)
		},
		"unclean": func(s *scripted) {
			s.apply(&metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: "t", Values: map[string]string{"unclean.leader.election.enable": "true"}})
		},
	} {
		script(t, func(s *scripted) {
			s.commit(1, 1)
			s.cutOff = true
			require.NoError(s, s.confirm(), name)
			addSuccessor(s)
			require.ErrorIs(s, s.confirm(), kerr.NotLeaderForPartition, name)
		})
	}
}

func TestOnlyARequestThatNeedsConfirmationAsksAndOnlyOnce(t *testing.T) {
	script(t, func(s *scripted) {
		asked := 0
		s.onCatchUp = func() { asked++ }
		s.write()
		require.NoError(s, s.consume(0, -1))
		require.NoError(s, s.consume(1, 0))
		require.Zero(s, asked)

		confirmation := NewConfirmation(s.Context())
		require.NoError(s, confirmation.Leader(s.Partition, AnyEpoch))
		require.NoError(s, confirmation.Leader(s.Partition, AnyEpoch))
		require.Equal(s, 1, asked)
	})
}

func TestNewLeaderWithholdsTheLatestOffsetFromVersionZeroToo(t *testing.T) {
	script(t, func(s *scripted) {
		s.write()
		s.commit(2, 1, 2)
		s.commit(1, 1, 2)
		_, err := s.OffsetsBefore(t.Context(), OffsetQuery{Timestamp: Latest, LeaderEpoch: AnyEpoch}, 1)
		require.ErrorIs(s, err, kerr.OffsetNotAvailable)
	})
}
