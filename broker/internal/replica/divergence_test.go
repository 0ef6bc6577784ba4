package replica

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/replica/rules"
	"github.com/klamm/klamm/storage"
)

func TestFollowerWhoseDivergenceLiesBelowTheLogStartStartsOver(t *testing.T) {
	script(t, func(s *scripted) {
		// Broker 3 led in epoch 1, and wrote a record at offset 0 that nobody copied.
		s.commit(3, 1, 2, 3)
		s.commit(1, 1, 2)
		s.write()
		s.fetchAs(2, 1, 2)
		require.True(t, s.fetchAs(3, 1, 1).Diverged)

		_, _, err := s.DeleteRecords(1)
		require.NoError(t, err)
		fetched, err := s.Fetch(s.Context(), Fetch{
			Read: storage.Read{Offset: 1, Bound: storage.ToEnd}, LeaderEpoch: 2, LastEpoch: 1, Follower: rules.Member{ID: 3, BrokerEpoch: registeredEpoch},
		})
		require.ErrorIs(t, err, kerr.OffsetOutOfRange)
		require.EqualValues(t, 1, fetched.Offsets.Start)
		require.False(t, s.fetchAs(3, 1, -1).Diverged, "it goes on once it is empty")

		// A follower that is in sync keeps its log through an election.
		s.commit(2, 1, 2)
		s.commit(1, 1, 2)
		require.False(t, s.fetchAs(2, 1, 2).Diverged)
	})
}
