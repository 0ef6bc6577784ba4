package reassign

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/balance"
)

func TestAnOperatorsThrottledReplicasOutlastOurs(t *testing.T) {
	for _, theirs := range []string{"", "*", "0:1", "0:1,7:2"} {
		ours := withEntries(theirs, []string{"0:1", "3:4"})
		if theirs != "*" {
			require.Contains(t, ours, "3:4")
		}
		require.NotContains(t, withEntries(ours, []string{"5:6"}), "3:4")
		require.Equal(t, theirs, withEntries(ours, nil))
	}
	require.Equal(t, "9:9", withEntries(withEntries("", []string{"3:4"})+",9:9", nil))
}

func TestAVoteIsNotTakenAtTheCostOfTheMajorityOrUnasked(t *testing.T) {
	for _, c := range []struct {
		// running has a letter for each voter, from node 0, which is the one to leave.
		running, refusal string
		acceptFewer      bool
	}{
		{"y", "only voter", true},
		{"yy", "", false},
		{"yyy", "fewer failures", false},
		{"nyy", "fewer failures", false},
		{"yyy", "", true},
		{"yyn", "no majority", true},
		{"yyyy", "", false},
		{"nyyy", "", false},
	} {
		var q Quorum
		for id, state := range c.running {
			q.Voters = append(q.Voters, Voter{int32(id), state == 'y', [16]byte{1}})
		}
		if err := q.checkRemoval(0, Survey{}, c.acceptFewer); c.refusal == "" {
			require.NoError(t, err, c.running)
		} else {
			require.ErrorContains(t, err, c.refusal, c.running)
		}
	}
}

func TestAPlanThatWouldFillADiskIsRefused(t *testing.T) {
	s := Survey{Brokers: []Broker{{ID: 1}, {ID: 2, FreeBytes: new(int64(999))}}}
	s.Cluster.Brokers = []balance.Broker{{ID: 1}, {ID: 2}}
	s.Cluster.Partitions = []balance.Partition{{Replicas: []int32{1}, Bytes: 1000}, {Replicas: []int32{1}, Bytes: 1000}}
	_, err := s.Balance()
	require.EqualError(t, err, "broker 2 would gain 1 kB, and has only 999 B free")
}

func TestAPreferredLeaderThatIsStillBeingAddedIsElected(t *testing.T) {
	moving := balance.Partition{Replicas: []int32{3, 2, 1}, Leader: 2, ISR: []int32{1, 2}}
	cluster := balance.Cluster{
		Brokers:    []balance.Broker{{ID: 1}, {ID: 2}, {ID: 3}},
		Partitions: []balance.Partition{afterMove(moving, balance.Move{From: []int32{2, 1}, To: []int32{3, 2}})},
	}
	require.Len(t, balance.Even(cluster).Elections, 1)
}
