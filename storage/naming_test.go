package storage

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/inspect"
	"github.com/klamm/klamm/storage/internal/format"
)

// caseBlind is a disk that keeps the case of a name and ignores it in a lookup,
// as those of macOS and Windows do.
type caseBlind struct {
	*vfs.Memory
	naming sync.Mutex
}

// stored returns a path as it is spelled on the disk, as far as it exists.
func (d *caseBlind) stored(path string) string {
	parent, name := filepath.Dir(path), filepath.Base(path)
	if parent == path {
		return path
	}
	parent = d.stored(parent)
	entries, _ := d.Memory.List(parent)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name, name) {
			name = entry.Name
		}
	}
	return filepath.Join(parent, name)
}

func (d *caseBlind) Open(path string) (vfs.File, error)   { return d.Memory.Open(d.stored(path)) }
func (d *caseBlind) Create(path string) (vfs.File, error) { return d.Memory.Create(d.stored(path)) }
func (d *caseBlind) Rename(from, to string) error {
	return d.Memory.Rename(d.stored(from), d.stored(to))
}
func (d *caseBlind) Remove(path string) error            { return d.Memory.Remove(d.stored(path)) }
func (d *caseBlind) MakeDir(path string) error           { return d.Memory.MakeDir(d.stored(path)) }
func (d *caseBlind) List(dir string) ([]vfs.Info, error) { return d.Memory.List(d.stored(dir)) }
func (d *caseBlind) Stat(path string) (vfs.Info, error)  { return d.Memory.Stat(d.stored(path)) }
func (d *caseBlind) SyncDir(dir string) error            { return d.Memory.SyncDir(d.stored(dir)) }

func (d *caseBlind) SetModified(path string, modified time.Time) error {
	return d.Memory.SetModified(d.stored(path), modified)
}

func (d *caseBlind) MakeNewDir(path string) error {
	d.naming.Lock()
	defer d.naming.Unlock()
	return d.Memory.MakeNewDir(d.stored(path))
}

func topicNamed(name string) ID {
	return ID{TopicPartition: protocol.TopicPartition{Topic: name}, TopicID: protocol.NewUUID()}
}

// blindStore is a store on a disk that ignores case.
type blindStore struct {
	*Store
	t    *testing.T
	disk *vfs.Memory
	dirs []string
}

func newBlindStore(t *testing.T, dirs ...string) *blindStore {
	s := &blindStore{t: t, dirs: dirs}
	s.openOn(vfs.NewMemory())
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func (s *blindStore) openOn(disk *vfs.Memory) {
	options := quietOptions(&caseBlind{Memory: disk})
	options.Dirs, options.CordonedDirs = s.dirs, s.dirs[1:]
	store, err := Open(options)
	require.NoError(s.t, err)
	s.Store, s.disk = store, disk
}

func (s *blindStore) restart() {
	require.NoError(s.t, s.Close())
	s.openOn(s.disk)
}

func (s *blindStore) cutPower() {
	left := s.disk.AfterPowerCut(nil)
	require.NoError(s.t, s.Close())
	s.openOn(left)
}

// put syncs each pair by itself, so that all but a log's first go through the journal.
func (s *blindStore) put(id ID, pairs ...string) {
	for _, pair := range pairs {
		l := appendTo(s.t, s.Store, id, pair)
		assert.NoError(s.t, l.Sync(l.Offsets().End))
	}
}

func (s *blindStore) holds(id ID, pairs ...string) {
	s.t.Helper()
	l := appendTo(s.t, s.Store, id)
	l.SetHighWatermark(l.Offsets().End)
	require.Equal(s.t, pairs, (&fixture{Log: l, t: s.t}).pairs(), id.Topic)
}

func partitionDirs(t *testing.T, disk vfs.FS, logDir string) (names []string) {
	entries, err := disk.List(logDir)
	require.NoError(t, err)
	for _, entry := range entries {
		if _, ok := format.ParsePartitionDir(entry.Name); ok {
			names = append(names, entry.Name)
		}
	}
	return names
}

func TestTopicsThatDifferInCaseHaveKafkasNamesOnADiskThatTellsThemApart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	appendTo(t, f.store, topicNamed("Orders"), "a=1")
	appendTo(t, f.store, topicNamed("orders"), "b=1")
	require.Equal(t, []string{"Orders-0", "orders-0"}, partitionDirs(t, f.fs, "/data"))
}

func TestTopicsThatDifferInCaseKeepTheirRecordsOnADiskThatIgnoresIt(t *testing.T) {
	t.Parallel()
	s := newBlindStore(t, "/data")
	upper, lower, late := topicNamed("Orders"), topicNamed("orders"), topicNamed("ORDERS")
	s.holds(late) // opened first, and written last
	s.put(upper, "a=1", "a=2", "a=3")
	s.put(lower, "b=1", "b=2")
	s.cutPower()
	s.put(late, "c=1")
	require.Equal(t, []string{"ORDERS-0+2", "Orders-0", "orders-0+1"}, partitionDirs(t, s.disk, "/data"))
	for range 2 {
		s.holds(lower, "b=1", "b=2")
		s.holds(late, "c=1")
		s.holds(upper, "a=1", "a=2", "a=3")
		s.restart()
	}
	require.Equal(t, []ID{late, upper, lower}, s.List())
	sizes := s.Dirs()[0].LogBytes
	require.Equal(t, []int64{3 * sizes[late], 2 * sizes[late]}, []int64{sizes[upper], sizes[lower]})
}

func TestFirstWritesThatRaceForANameGetADirectoryEach(t *testing.T) {
	t.Parallel()
	s := newBlindStore(t, "/data")
	ids := []ID{topicNamed("ab"), topicNamed("aB"), topicNamed("Ab"), topicNamed("AB")}
	var writers sync.WaitGroup
	for _, id := range ids {
		writers.Go(func() { s.put(id, id.Topic+"=1") })
	}
	writers.Wait()
	s.restart()
	for _, id := range ids {
		s.holds(id, id.Topic+"=1")
	}
}

func TestRemovingATopicSparesTheOneThatDiffersInCase(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*Store, ID) error{
		"delete":    (*Store).Delete,
		"set aside": (*Store).SetAside,
		"create again": func(s *Store, id ID) error {
			_, err := s.Log(topicNamed(id.Topic), Config{})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newBlindStore(t, "/data")
			kept, unwritten, written, unopened := topicNamed("Orders"), topicNamed("orders"), topicNamed("ORDERS"), topicNamed("orderS")
			s.put(kept, "a=1")
			s.put(unopened, "b=1")
			s.restart()
			s.holds(unwritten)
			s.put(written, "c=1")
			for _, id := range []ID{unwritten, written, unopened} {
				require.NoError(t, remove(s.Store, id))
			}
			s.cutPower()
			s.holds(kept, "a=1")
			require.Equal(t, []string{"Orders-0"}, partitionDirs(t, s.disk, "/data"))
		})
	}
}

func TestSuccessorThatDiffersInCaseGetsNothingOfTheDeletedTopic(t *testing.T) {
	t.Parallel()
	s := newBlindStore(t, "/data")
	deleted, successor := topicNamed("Orders"), topicNamed("orders")
	s.put(deleted, "a=1", "a=2")
	require.NoError(t, s.Delete(deleted))
	appendTo(t, s.Store, successor, "b=1")
	// The names reach the disk, and what the files hold does not.
	require.NoError(t, s.disk.SyncDir("/data/orders-0"))
	require.NoError(t, s.disk.SyncDir("/data"))
	s.cutPower()
	s.holds(successor)
	s.put(successor, "b=2")
	s.restart()
	s.holds(successor, "b=2")
	require.Equal(t, []string{"orders-0"}, partitionDirs(t, s.disk, "/data"))
}

func TestMoveFindsAFreeNameBesideATopicThatDiffersInCase(t *testing.T) {
	t.Parallel()
	s := newBlindStore(t, "/data", "/other")
	upper, lower, unwritten := topicNamed("Orders"), topicNamed("orders"), topicNamed("ORDERS")
	s.put(upper, "a=1")
	s.put(lower, "b=1")
	s.holds(unwritten)
	for _, id := range []ID{lower, lower, upper, unwritten} {
		require.NoError(t, s.Move(id, "/other"))
		s.put(id, id.Topic+"=2")
	}
	s.cutPower()
	require.Empty(t, partitionDirs(t, s.disk, "/data"))
	require.Equal(t, []string{"ORDERS-0+2", "Orders-0+1", "orders-0"}, partitionDirs(t, s.disk, "/other"))
	s.holds(upper, "a=1", "Orders=2")
	s.holds(lower, "b=1", "orders=2", "orders=2")
	s.holds(unwritten, "ORDERS=2")
}

func TestRepairExaminesANumberedDirectory(t *testing.T) {
	t.Parallel()
	s := newBlindStore(t, "/data")
	s.put(topicNamed("Orders"), "a=1")
	s.put(topicNamed("orders"), "b=1")
	require.NoError(t, s.Close())
	require.NoError(t, vfs.WriteFile(s.disk, "/data/orders-0+1/"+format.OffsetFile(0, format.LogSuffix), nil))
	losses := map[string]int{}
	require.NoError(t, inspect.Repair(&caseBlind{Memory: s.disk}, "/data", func(r inspect.Repaired) { losses[r.Partition.Topic] = len(r.Losses) }))
	require.Equal(t, map[string]int{"Orders": 0, "orders": 1}, losses)
	s.openOn(s.disk)
}

func TestNameWithNoRoomForANumberIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := newBlindStore(t, "/data")
	first, second := topicNamed(strings.Repeat("A", 249)), topicNamed(strings.Repeat("a", 249))
	first.Partition, second.Partition = 1000, 1000
	s.put(first, "a=1")
	_, err := appendTo(t, s.Store, second).Append(Append{Batch: records(nil, 1, "b=1")})
	require.ErrorContains(t, err, second.Topic+"-1000 is taken by a topic that differs only in letter case")
	require.NoError(t, s.Delete(second))
	s.holds(first, "a=1")
}
