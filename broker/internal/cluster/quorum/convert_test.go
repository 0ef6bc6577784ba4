package quorum

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/klamm/klamm/broker/internal/cluster/boltlog"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/raftlog"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/testkit/formats"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// history is a log of format 1 that a test makes up.
type history []boltlog.Entry

func oldDisk(id int) protocol.UUID { return protocol.UUID{byte(id + 1)} }

// members appends a membership, with a letter for each node: v for a voter, l for a learner, and - for neither.
func (h history) members(term uint64, roles string) history {
	entry := boltlog.Entry{Index: uint64(len(h) + 1), Term: term}
	for id, role := range roles {
		if role != '-' {
			entry.Members = append(entry.Members, boltlog.Member{ID: memberID(int32(id), oldDisk(id)), Voter: role == 'v'})
		}
	}
	return append(slices.Clip(h), entry)
}

func (h history) noop(term uint64) history {
	return append(slices.Clip(h), boltlog.Entry{Index: uint64(len(h) + 1), Term: term})
}

func (h history) topic(term uint64, name string) history {
	var base uint64
	for _, entry := range h {
		if entry.Command != nil {
			base = entry.Index
		}
	}
	h = h.noop(term)
	h[len(h)-1].Command = append(binary.BigEndian.AppendUint64(nil, base), topicRecords(name)...)
	return h
}

func (g *group) openConverted(t *testing.T, id int, h history) {
	update, err := convert(boltlog.State{Disk: oldDisk(id), LogID: protocol.UUID{9}, Term: h[len(h)-1].Term, Entries: h})
	require.NoError(t, err)
	disk := newDisk(t)
	log, err := raftlog.Open(disk, logDir)
	require.NoError(t, err)
	_, err = log.Append(update)
	require.NoError(t, errors.Join(err, log.Sync(), log.Close()))
	g.open(t, int32(id), disk)
}

func (g *group) leaders() (ids []int) {
	for id, q := range g.members {
		if q != nil && q.Leading() {
			ids = append(ids, id)
		}
	}
	return ids
}

func threeVoters() history {
	return history{}.members(1, "v").noop(2).members(2, "vl").members(2, "vll").members(2, "vvl").members(2, "vvv")
}

func TestConvertedMinorityCannotOverwriteWhatALargerMembershipCommitted(t *testing.T) {
	cases := map[string]struct {
		behind          history
		minority, total int
	}{
		"one voter had become three": {minority: 1, total: 3, behind: threeVoters()[:5].noop(3)},
		"three had become five":      {minority: 2, total: 5, behind: threeVoters().members(2, "vvvl").members(2, "vvvll").members(2, "vvvvl").noop(3)},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGroup(t, time.Second)
				for id := range c.minority {
					g.openConverted(t, id, c.behind)
				}
				<-time.After(time.Minute)
				require.Empty(t, g.leaders())

				ahead := c.behind.members(3, "vvvvv"[:c.total]).topic(3, "acknowledged")
				for id := c.minority; id < c.total; id++ {
					g.openConverted(t, id, ahead)
				}
				<-time.After(time.Minute)
				for _, q := range g.members[:c.total] {
					require.True(t, hasTopic(q, "acknowledged"))
					require.Len(t, q.Voters(), c.total)
				}
			})
		})
	}
}

func TestConvertedMembershipThatNeverCommittedIsOverwritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, shared := newGroup(t, time.Second), threeVoters().topic(2, "first").topic(2, "second")
		g.openConverted(t, 1, shared)
		g.openConverted(t, 2, shared)
		<-time.After(time.Minute)
		require.NoError(t, createTopic(g.requireSuccessor(t), "new"))

		g.openConverted(t, 0, shared.members(2, "vv-"))
		<-time.After(time.Minute)
		require.True(t, hasTopic(g.members[0], "new"))
		require.Len(t, g.members[0].Voters(), 3)
	})
}

func TestConvertedClusterElectsWithoutTheVoterThatItHadJustRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGroup(t, time.Second)
		for id := range 2 {
			g.openConverted(t, id, threeVoters().members(2, "vv-"))
		}
		<-time.After(time.Minute)
		require.Len(t, g.leaders(), 1)
		require.Len(t, g.members[0].Voters(), 2)
	})
}

func TestConvertedEntriesDoNotDependOnTheSnapshotPoint(t *testing.T) {
	h := threeVoters().members(2, "vvvl").members(2, "v-vl").members(2, "v-vl").noop(3)
	whole, err := convert(boltlog.State{Term: 3, Vote: "voted", Entries: h})
	require.NoError(t, err)
	require.Equal(t, Member{ID: "voted"}.raftID(), whole.HardState.GetVote())
	var image bytes.Buffer
	require.NoError(t, metadata.Empty().WriteSnapshot(&image))
	var members []boltlog.Member
	for i, last := range h {
		if last.Members != nil {
			members = last.Members
		}
		part, err := convert(boltlog.State{Term: 3, Entries: h[i+1:], Snapshot: boltlog.Snapshot{Index: last.Index, Term: last.Term, Members: members, Image: image.Bytes()}})
		require.NoError(t, err)
		require.Len(t, part.Entries, len(h)-i-1)
		for j, entry := range part.Entries {
			require.True(t, proto.Equal(whole.Entries[i+1+j], entry))
		}
	}
}

// archivedLogs returns the Raft directories of the killed cluster of the first release.
func archivedLogs(t *testing.T) []string {
	dirs, err := filepath.Glob(filepath.Join(formats.Unpack(t, "format-1-cluster.tar.zst"), "killed", "*", "raft"))
	require.NoError(t, err)
	require.Len(t, dirs, 3)
	return dirs
}

func copyDir(t *testing.T, dir string) string {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// summary is what a member shows of a directory, without the others.
type summary struct {
	self            Member
	term, lastIndex uint64
	voters          int
}

func openAlone(disk vfs.FS, dir string) (summary, error) {
	q, err := Open(Options{Dir: dir, Disk: disk, Timeout: time.Hour, Loader: loader.New(), Logger: zerolog.Nop()})
	if err != nil {
		return summary{}, err
	}
	return summary{q.Self(), q.Term(), q.lastIndex.Load(), len(q.Voters())}, q.Close()
}

var unsynced = vfs.WithoutSync(vfs.OS)

func TestArchivedLogsKeepTheirTermsVotesAndUnequalLengths(t *testing.T) {
	var ends []uint64
	dirs := archivedLogs(t)
	leader, err := boltlog.Read(dirs[1])
	require.NoError(t, err)
	require.Equal(t, memberID(2, leader.Disk), leader.Vote)
	for _, dir := range dirs {
		opened, err := openAlone(unsynced, dir)
		require.NoError(t, err)
		require.EqualValues(t, 4, opened.term)
		require.Equal(t, 3, opened.voters)
		require.False(t, boltlog.Present(dir))
		ends = append(ends, opened.lastIndex)
	}
	require.Less(t, ends[2], ends[0])
	require.Less(t, ends[0], ends[1])
}

// dyingDisk changes nothing more once it has made so many changes.
type dyingDisk struct {
	vfs.FS
	left *int
}

func (d dyingDisk) unlessDead(change func() error) error {
	if *d.left--; *d.left < 0 {
		return errors.New("killed")
	}
	return change()
}

func (d dyingDisk) Create(path string) (file vfs.File, err error) {
	err = d.unlessDead(func() error { file, err = d.FS.Create(path); return err })
	return file, err
}

func (d dyingDisk) Rename(from, to string) error {
	return d.unlessDead(func() error { return d.FS.Rename(from, to) })
}

func (d dyingDisk) Remove(path string) error {
	return d.unlessDead(func() error { return d.FS.Remove(path) })
}

func (d dyingDisk) SyncDir(string) error { return d.unlessDead(func() error { return nil }) }

func TestConversionSurvivesAKillAtAnyPoint(t *testing.T) {
	original := archivedLogs(t)[1]
	want, err := openAlone(unsynced, copyDir(t, original))
	require.NoError(t, err)
	for changes, finished := 0, false; !finished; changes++ {
		dir := copyDir(t, original)
		_, err := openAlone(dyingDisk{unsynced, new(changes)}, dir)
		finished = err == nil
		got, err := openAlone(unsynced, dir)
		require.NoError(t, err)
		require.Equal(t, want, got, "killed after %d changes", changes)
		require.False(t, boltlog.Present(dir))
	}
}

func TestDamagedFormat1IsRefusedByNameOrLosesNothing(t *testing.T) {
	const page = 4096
	dir := archivedLogs(t)[2]
	path := filepath.Join(dir, boltlog.File)
	intact, err := os.ReadFile(path)
	require.NoError(t, err)
	want, err := boltlog.Read(dir)
	require.NoError(t, err)
	used := len(bytes.TrimRight(intact, "\x00"))

	refusals := 0
	for at := 0; at < used; at += page {
		zeroed := bytes.Clone(intact[:used+page])
		clear(zeroed[at : at+page])
		damages := [][]byte{zeroed, intact[:at], intact[:at+100]}
		if isBranch := intact[at+8] == 1; isBranch {
			ownChild := bytes.Clone(intact)
			copy(ownChild[at+24:], intact[at:at+8])
			damages = append(damages, ownChild)
		}
		for _, damaged := range damages {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			if got, err := boltlog.Read(dir); err != nil {
				require.ErrorContains(t, err, "raft.db is damaged")
				refusals++
			} else {
				require.Equal(t, want, got, "the page at byte %d was in use", at)
			}
		}
	}
	require.Greater(t, refusals, 2*used/page)
}

func TestRefusedConversionLeavesTheOldFiles(t *testing.T) {
	original := archivedLogs(t)[2]
	cut := func(path string) error { return os.Truncate(path, 100) }
	for _, c := range []struct {
		pattern string
		damage  func(path string) error
		want    string
	}{
		{"raft.db", cut, "raft.db is damaged"},
		{"raft.db", os.Remove, "raft.db"},
		{"snapshots", os.RemoveAll, "a snapshot is missing"},
		{"snapshots/*/state.bin", cut, "state.bin is damaged"},
		{"snapshots/*/meta.json", cut, "meta.json is damaged"},
	} {
		dir := copyDir(t, original)
		found, err := fs.Glob(os.DirFS(dir), c.pattern)
		require.NoError(t, err)
		require.NoError(t, c.damage(filepath.Join(dir, found[0])))
		before, err := fs.Glob(os.DirFS(dir), "*")
		require.NoError(t, err)

		_, err = openAlone(unsynced, dir)
		require.ErrorContains(t, err, c.want)
		after, err := fs.Glob(os.DirFS(dir), "*")
		require.NoError(t, err)
		require.Equal(t, before, after)
	}
}

func TestFormat1BesideALogThatHasMovedOnIsRefused(t *testing.T) {
	original := archivedLogs(t)[1]
	dir := copyDir(t, original)
	_, err := openAlone(unsynced, dir)
	require.NoError(t, err)
	log, err := raftlog.Open(unsynced, dir)
	require.NoError(t, err)
	state, _, err := log.Storage().InitialState()
	require.NoError(t, err)
	_, err = log.Append(raftlog.Update{HardState: &raftpb.HardState{Term: new(state.GetTerm() + 1), Commit: state.Commit}})
	require.NoError(t, errors.Join(err, log.Sync(), log.Close()))

	// The operator goes back by copying the old directory over the converted one.
	require.NoError(t, os.CopyFS(dir, os.DirFS(original)))
	_, err = openAlone(unsynced, dir)
	require.ErrorIs(t, err, errTwoLogs)
	_, err = boltlog.Read(dir)
	require.NoError(t, err, "the old log is still whole")
}

func TestConversionOfANodeThatNeverJoinedSurvivesAKill(t *testing.T) {
	for changes, finished := 0, false; !finished; changes++ {
		dir := t.TempDir()
		db, err := bbolt.Open(filepath.Join(dir, boltlog.File), 0o600, &bbolt.Options{NoSync: true})
		require.NoError(t, err)
		require.NoError(t, errors.Join(db.Close(), os.Mkdir(filepath.Join(dir, boltlog.SnapshotsDir), 0o700)))

		_, err = openAlone(dyingDisk{unsynced, new(changes)}, dir)
		finished = err == nil
		_, err = openAlone(unsynced, dir)
		require.NoError(t, err, "killed after %d changes", changes)
	}
}
