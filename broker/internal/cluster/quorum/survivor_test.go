package quorum

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/broker/internal/cluster/raftlog"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// oneOfThree returns the disk of a voter whose last entry is not known to have committed.
func oneOfThree(t *testing.T) *vfs.Memory {
	identity := raftlog.Identity{Disk: protocol.UUID{1}, LogID: protocol.UUID{9}}
	var members membership
	for id := range byte(3) {
		members = members.with(Member{ID: memberID(int32(id+1), protocol.UUID{id + 1}), Voter: true})
	}
	first, err := snapshot{1, 1, members, metadata.Empty()}.encode()
	require.NoError(t, err)
	command := append(make([]byte, baseBytes), metadata.Encode([]metadata.Record{&metadata.ClusterRecord{ID: "cluster"}})...)

	disk := vfs.NewMemory()
	require.NoError(t, errors.Join(disk.MakeDir("/raft"), disk.SyncDir("/")))
	log, err := raftlog.Open(disk, "/raft")
	require.NoError(t, err)
	_, err = log.Append(raftlog.Update{
		Identity: &identity, Snapshot: first, Entries: []*raftpb.Entry{{Index: new(uint64(2)), Term: new(uint64(1)), Data: command}},
		HardState: &raftpb.HardState{Term: new(uint64(1)), Commit: new(uint64(1))},
	})
	require.NoError(t, errors.Join(err, log.Sync(), log.Close()))
	return disk
}

func TestRefoundingLeavesTheOldQuorumOrTheNewOneAtAnyCrash(t *testing.T) {
	for allowed, done := 0, false; !done; allowed++ {
		disk := oneOfThree(t)
		s, err := OpenSurvivor(disk, "/raft")
		require.NoError(t, err)
		steps := 0
		disk.Intercept(func(vfs.Op, string) error {
			if steps++; steps > allowed {
				return errors.New("the process is gone")
			}
			return nil
		})
		done = s.KeepCopy("/original") == nil && s.Refound(nil) == nil

		for _, after := range []*vfs.Memory{disk.AfterKill(), disk.AfterPowerCut(rand.New(rand.NewPCG(uint64(allowed), 0)))} {
			found, err := OpenSurvivor(after, "/raft")
			require.NoError(t, err, "after %d steps", allowed)
			require.Equal(t, "cluster", found.Image.ClusterID())
			if !done && len(found.Voters) == 3 {
				continue
			}
			require.Equal(t, []Member{found.Self}, found.Voters)
			require.NotEqual(t, s.Self.ID, found.Self.ID)
			original, err := OpenSurvivor(after, "/original")
			require.NoError(t, err)
			require.Equal(t, s.Voters, original.Voters)
		}
	}
}
