package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const dir = "/raft"

var logPath, checkpointPath = filepath.Join(dir, logFile), filepath.Join(dir, checkpointFile)

func newDisk(t *testing.T) *vfs.Memory {
	disk := vfs.NewMemory()
	require.NoError(t, errors.Join(disk.MakeDir(dir), disk.SyncDir("/")))
	return disk
}

func open(t *testing.T, disk vfs.FS) *Log {
	l, err := Open(disk, dir)
	require.NoError(t, err)
	return l
}

// stateOf is equal for logs that hold the same.
func stateOf(t *testing.T, l *Log) string {
	records, err := l.encodeState()
	require.NoError(t, err)
	return string(records)
}

func entries(term, first, last uint64) (list []*raftpb.Entry) {
	for index := first; index <= last; index++ {
		list = append(list, &raftpb.Entry{Term: &term, Index: &index, Data: fmt.Appendf(nil, "entry %d of term %d", index, term)})
	}
	return list
}

func hardState(term, vote, commit uint64) *raftpb.HardState {
	return &raftpb.HardState{Term: &term, Vote: &vote, Commit: &commit}
}

func snapshotAt(term, index uint64) *raftpb.Snapshot {
	return &raftpb.Snapshot{Data: []byte("image"), Metadata: &raftpb.SnapshotMetadata{Term: &term, Index: &index, ConfState: &raftpb.ConfState{Voters: []uint64{1}}}}
}

// step is an update and its sync, or else a compaction.
type step struct {
	update  Update
	compact *raftpb.Snapshot
}

var script = []step{
	{update: Update{Identity: &Identity{Disk: protocol.UUID{1}, LogID: protocol.UUID{2}}}},
	{update: Update{Entries: entries(1, 1, 5), HardState: hardState(1, 0, 2)}},
	{update: Update{HardState: hardState(2, 7, 2)}},
	{update: Update{Entries: entries(2, 4, 4)}},
	{compact: snapshotAt(1, 2)},
	{update: Update{Entries: entries(2, 5, 8), HardState: hardState(2, 7, 6)}},
	{update: Update{Snapshot: snapshotAt(3, 20), Entries: entries(3, 21, 22), HardState: hardState(3, 0, 20)}},
	{update: Update{Entries: entries(3, 23, 24)}},
	{update: Update{Entries: entries(4, 24, 26), HardState: hardState(4, 9, 23)}},
}

func (s step) run(t *testing.T, l *Log) error {
	if s.compact != nil {
		return l.Compact(s.compact, 1)
	}
	mustSync, err := l.Append(s.update)
	require.NoError(t, err)
	require.True(t, mustSync)
	return l.Sync()
}

// written returns a disk after the script, and the state before and after each step.
func written(t *testing.T) (*vfs.Memory, []string) {
	disk := newDisk(t)
	l := open(t, disk)
	states := []string{stateOf(t, l)}
	for _, s := range script {
		require.NoError(t, s.run(t, l))
		states = append(states, stateOf(t, l))
	}
	require.NoError(t, l.Close())
	require.Zero(t, disk.OpenFiles())
	return disk, states
}

func TestLogReadsBackWhatWasSynced(t *testing.T) {
	disk, _ := written(t)
	l := open(t, disk.AfterPowerCut(nil))
	require.Equal(t, *script[0].update.Identity, l.Identity())
	state, members, err := l.Storage().InitialState()
	require.NoError(t, err)
	require.Equal(t, []uint64{4, 9, 23}, []uint64{state.GetTerm(), state.GetVote(), state.GetCommit()})
	require.Equal(t, []uint64{1}, members.GetVoters())
	stored, err := l.Storage().Entries(21, 27, 1<<20)
	require.NoError(t, err)
	for i, want := range append(entries(3, 21, 23), entries(4, 24, 26)...) {
		require.Equal(t, want.GetData(), stored[i].GetData())
	}
}

func TestNewCommitIndexAloneNeedsNoSync(t *testing.T) {
	disk, _ := written(t)
	mustSync, err := open(t, disk).Append(Update{HardState: hardState(4, 9, 26)})
	require.NoError(t, err)
	require.False(t, mustSync)
}

func TestCrashAtAnyOperationKeepsAllOfASyncOrNone(t *testing.T) {
	_, states := written(t)
	disk, luck := newDisk(t), rand.New(rand.NewPCG(1, 1))
	l := open(t, disk)
	for i, s := range script {
		check := func(crashed *vfs.Memory) {
			// Recovery can be cut short too.
			crashed.Intercept(func(vfs.Op, string) error {
				require.Contains(t, states[i:i+2], stateOf(t, open(t, crashed.AfterPowerCut(luck))))
				return nil
			})
			recovered := open(t, crashed)
			crashed.Intercept(nil)
			require.Contains(t, states[i:i+2], stateOf(t, recovered), "step %d", i)
			require.Equal(t, stateOf(t, recovered), stateOf(t, open(t, crashed.AfterPowerCut(nil))), "what it shows is durable")
			require.NoError(t, step{update: Update{Entries: entries(9, recovered.lastIndex()+1, recovered.lastIndex()+1)}}.run(t, recovered))
			require.Equal(t, stateOf(t, recovered), stateOf(t, open(t, crashed.AfterPowerCut(luck))), "it can be appended to")
		}
		disk.Intercept(func(vfs.Op, string) error {
			check(disk.AfterKill())
			check(disk.AfterPowerCut(nil))
			for range 10 {
				check(disk.AfterPowerCut(luck))
			}
			return nil
		})
		require.NoError(t, s.run(t, l))
		require.Equal(t, states[i+1], stateOf(t, open(t, disk.AfterPowerCut(nil))))
	}
}

func TestSyncSucceedsAfterAFailureOfAnyOperation(t *testing.T) {
	_, states := written(t)
	compaction := slices.IndexFunc(script, func(s step) bool { return s.compact != nil })
	for failing, operations := 0, 1; failing < operations; failing++ {
		disk := newDisk(t)
		l := open(t, disk)
		operations = 0
		disk.Intercept(func(vfs.Op, string) error {
			if operations++; operations == failing+1 {
				return syscall.EIO
			}
			return nil
		})
		for i, s := range script {
			if s.run(t, l) != nil {
				require.NoError(t, l.Sync())
			}
			durable := open(t, disk.AfterPowerCut(nil))
			if i >= compaction {
				// A compaction that failed is left to the next.
				require.NoError(t, script[compaction].run(t, durable))
			}
			require.Equal(t, states[i+1], stateOf(t, durable), "operation %d, step %d", failing, i)
		}
	}
}

func TestBytesOfAFailedSyncAreWrittenAgain(t *testing.T) {
	for name, resume := range map[string]func(*vfs.Memory, *Log){
		"by the next sync":  func(_ *vfs.Memory, l *Log) { require.NoError(t, l.Sync()) },
		"by the next start": func(disk *vfs.Memory, _ *Log) { open(t, disk) },
	} {
		disk, _ := written(t)
		l := open(t, disk)
		var operations []vfs.Op
		disk.Intercept(func(op vfs.Op, path string) error {
			if path == logPath && (op == vfs.OpWrite || op == vfs.OpSync) {
				if operations = append(operations, op); len(operations) == 2 {
					return syscall.EIO
				}
			}
			return nil
		})
		require.ErrorIs(t, step{update: Update{Entries: entries(4, 27, 27)}}.run(t, l), syscall.EIO)
		resume(disk, l)
		require.Equal(t, []vfs.Op{vfs.OpWrite, vfs.OpSync, vfs.OpWrite, vfs.OpSync}, operations, name)
		require.EqualValues(t, 27, open(t, disk.AfterPowerCut(nil)).lastIndex(), name)
	}
}

func TestDamageIsRefusedByNameAndLeftAlone(t *testing.T) {
	intact, _ := written(t)
	content, err := vfs.ReadFile(intact, logPath)
	require.NoError(t, err)
	lastFrame := bytes.LastIndex(content, content[:saltBytes])
	refused := func(damaged []byte, withCheckpoint bool) {
		disk := intact.AfterKill()
		require.NoError(t, vfs.WriteFile(disk, logPath, damaged))
		if !withCheckpoint {
			require.NoError(t, disk.Remove(checkpointPath))
		}
		_, err := Open(disk, dir)
		require.ErrorIs(t, err, ErrDamaged)
		require.ErrorContains(t, err, logFile)
		after, err := vfs.ReadFile(disk, logPath)
		require.NoError(t, err)
		require.True(t, bytes.Equal(damaged, after))
	}
	for at := range content {
		flipped, zeroed := bytes.Clone(content), bytes.Clone(content)
		flipped[at] ^= 1 << (at % 8)
		clear(zeroed[at:min(at+64, len(zeroed))])
		refused(flipped, true)
		refused(zeroed, true)
		refused(content[:at], true)
		if at < lastFrame {
			refused(flipped, false)
		}
	}

	require.NoError(t, intact.Remove(logPath))
	_, err = Open(intact, dir)
	require.ErrorContains(t, err, "raft.wal is missing")
}

func TestTornTailIsCut(t *testing.T) {
	disk, states := written(t)
	content, err := vfs.ReadFile(disk, logPath)
	require.NoError(t, err)
	frame := encodeFrame(salt(content), bytes.Repeat([]byte{kindEntry}, 40))
	for size := range frame {
		require.NoError(t, vfs.WriteFile(disk, logPath, append(bytes.Clone(content), frame[:size]...)))
		require.Equal(t, states[len(script)], stateOf(t, open(t, disk)))
		after, err := vfs.ReadFile(disk, logPath)
		require.NoError(t, err)
		require.Equal(t, content, after)
	}
}

func TestOnlyItsOwnerCanReadTheLog(t *testing.T) {
	scratch := t.TempDir()
	l, err := Open(vfs.OS, scratch)
	require.NoError(t, err)
	require.NoError(t, errors.Join(script[0].run(t, l), l.Close()))
	info, err := os.Stat(filepath.Join(scratch, logFile))
	require.NoError(t, err)
	require.True(t, runtime.GOOS == "windows" || info.Mode().Perm() == 0o600, info.Mode())
}

// withoutReserve is a disk that cannot allocate ahead, like any outside Linux.
type withoutReserve struct{ vfs.FS }

type unreservingFile struct{ vfs.File }

func (d withoutReserve) Open(path string) (vfs.File, error) {
	file, err := d.FS.Open(path)
	return unreservingFile{file}, err
}

func (unreservingFile) Reserve(int64, int64) bool { return false }

func TestFullDiskThatCannotAllocateAheadStillTakesEntries(t *testing.T) {
	_, states := written(t)
	disk := newDisk(t)
	l := open(t, withoutReserve{disk})
	for _, s := range script {
		require.NoError(t, s.run(t, l))
	}
	disk.SetFree(0)
	require.NoError(t, step{update: Update{HardState: hardState(4, 9, 23), Entries: entries(4, 26, 26)}}.run(t, l))
	require.NoError(t, l.Close())

	l = open(t, withoutReserve{disk})
	require.Equal(t, states[len(script)], stateOf(t, l))
	disk.SetFree(0)
	require.NoError(t, step{update: Update{Entries: entries(4, 27, 1000)}}.run(t, l), "also after a restart")
	require.EqualValues(t, 1000, open(t, disk.AfterPowerCut(nil)).lastIndex())
}
