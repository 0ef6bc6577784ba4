package storage

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

func partition(number int32) ID {
	id := testID
	id.Partition = number
	return id
}

func twoDirs(o *Options) { o.Dirs = []string{"/data", "/other"} }

func TestTopicCreatedAgainNeverSeesTheOldData(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.fillTo(8)
	successor := testID
	successor.TopicID = protocol.NewUUID()
	require.NoError(t, f.store.Delete(successor))
	assert.Equal(t, []ID{testID}, f.store.List())

	l, err := f.store.Log(successor, smallSegments())
	require.NoError(t, err)
	assert.Zero(t, l.Offsets().End)
	assert.Equal(t, []ID{successor}, f.store.List())
	f.refuses(kerr.NotLeaderForPartition, records(nil, 1, "k=v"))
	f.stop()
	entries, err := f.fs.List("/data")
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestLongestTopicNameCanBeStoredMovedAndDeleted(t *testing.T) {
	t.Parallel()
	dirs := []string{t.TempDir(), t.TempDir()}
	store, err := Open(Options{Dirs: dirs})
	require.NoError(t, err)
	id := ID{protocol.TopicPartition{Topic: strings.Repeat("t", 249), Partition: 99999}, protocol.NewUUID()}
	l, err := store.Log(id, Config{})
	require.NoError(t, err)
	_, err = l.Append(Append{Batch: records(nil, 1, "k=v")})
	require.NoError(t, err)
	require.NoError(t, store.Move(id, dirs[1]))
	assert.Equal(t, map[ID]int64{id: 70}, store.Dirs()[1].LogBytes)
	assert.Positive(t, store.Dirs()[1].UsableBytes)
	require.NoError(t, store.Delete(id))

	id.Topic = "../escape"
	_, err = store.Log(id, Config{})
	assert.ErrorIs(t, err, kerr.InvalidTopicException)
	require.NoError(t, store.Close())
}

func TestStoreIgnoresWhatIsNotAPartition(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments())
	f.put("k=v")
	for _, name := range []string{"raft", "lost+found", "t-01", "t-0.abc-delete"} {
		require.NoError(t, f.fs.MakeDir("/data/"+name))
	}
	require.NoError(t, vfs.WriteFile(f.fs, "/data/file-1", nil))
	f.restart()
	assert.Equal(t, []ID{testID}, f.store.List())
	f.stop()
	entries, err := f.fs.List("/data")
	require.NoError(t, err)
	assert.Len(t, entries, 6)
}

func TestLogsAreSpreadOverTheDirectories(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments(), twoDirs)
	f.put("k=v")
	for number := range int32(3) {
		l, err := f.store.Log(partition(number), Config{})
		require.NoError(t, err)
		_, err = l.Append(Append{Batch: records(nil, 1, "k=v")})
		require.NoError(t, err)
	}
	f.restart()
	dirs := f.store.Dirs()
	assert.Equal(t, map[ID]int64{partition(3): 70, partition(1): 70}, dirs[0].LogBytes)
	assert.Equal(t, map[ID]int64{partition(0): 70, partition(2): 70}, dirs[1].LogBytes)

	assert.ErrorIs(t, f.store.Move(testID, "/nowhere"), kerr.LogDirNotFound)
	assert.ErrorIs(t, f.store.Move(partition(9), "/other"), kerr.ReplicaNotAvailable)
	f.stop()
	require.NoError(t, f.fs.MakeDir("/other/orders-3"))
	assert.ErrorContains(t, f.open(), "/other/orders-3 is also at /data/orders-3")
}

func TestFailedMoveLeavesTheLogServing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments(), twoDirs)
	f.fillTo(8)
	f.fs.Intercept(func(op vfs.Op, path string) error {
		if op == vfs.OpSyncDir && strings.HasPrefix(path, "/other") {
			return errors.New("bad sector")
		}
		return nil
	})
	assert.ErrorIs(t, f.store.Move(testID, "/other"), kerr.KafkaStorageError)
	f.fillTo(9)
	f.restart()
	assert.Len(t, f.consume(), 9)
	assert.Contains(t, f.store.Dirs()[0].LogBytes, testID)
}

func TestOpenFilesStayBoundedEvenWhileOneFetchHoldsEveryPartition(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments(), func(o *Options) { o.maxOpenFiles = 16 })
	var ranges []*Range
	for number := range int32(200) {
		l, err := f.store.Log(partition(number), smallSegments())
		require.NoError(t, err)
		_, err = l.Append(Append{Batch: records(nil, 1, fmt.Sprint("k=", number))})
		require.NoError(t, err)
		fetched, err := l.Read(t.Context(), Read{Bound: ToEnd, MaxBytes: 1000})
		require.NoError(t, err)
		ranges = append(ranges, fetched.Records)
	}
	assert.LessOrEqual(t, f.fs.OpenFiles(), 16)
	for number, held := range ranges {
		data, err := held.AppendTo(nil)
		require.NoError(t, err)
		assert.Equal(t, []entry{{0, fmt.Sprint("k=", number)}}, entriesOf(t, data))
		held.Release()
	}
	f.stop()
	assert.Zero(t, f.fs.OpenFiles())
}

func TestReadersAndUpkeepRunBesideAWriter(t *testing.T) {
	t.Parallel()
	config := compacting()
	config.Delete, config.RetentionBytes = true, 3000
	f := newFixture(t, config, twoDirs, func(o *Options) { o.maxOpenFiles = 4 })
	var done atomic.Bool
	var others sync.WaitGroup
	// Each does one turn for each append, so that none starves the writer.
	var turns []chan struct{}
	repeat := func(work func()) {
		turn := make(chan struct{}, 1)
		turns = append(turns, turn)
		others.Go(func() {
			for range turn {
				if !done.Load() {
					work()
				}
			}
		})
	}
	repeat(f.store.compactLogs)
	repeat(f.store.applyRetention)
	repeat(func() { assert.NoError(t, f.Sync(math.MaxInt64)) })
	repeat(func() {
		assert.NoError(t, errors.Join(f.store.Move(testID, "/other"), f.store.Move(testID, "/data")))
	})
	repeat(func() {
		_, _, err := f.FindTimestamp(t.Context(), nowMs()-5)
		assert.NoError(t, err)
	})
	repeat(func() {
		fetched, err := f.Read(t.Context(), Read{Offset: f.Offsets().Start + 1, Bound: ToLastStable, MaxBytes: 150})
		if errors.Is(err, kerr.OffsetOutOfRange) || !assert.NoError(t, err) || fetched.Records == nil {
			return
		}
		defer fetched.Records.Release()
		data, err := fetched.Records.AppendTo(nil)
		assert.NoError(t, err)
		for _, batch := range splitBatches(t, data) {
			assert.Equal(t, []entry{{batch.BaseOffset(), fmt.Sprintf("k%d=%d", batch.BaseOffset()%7, batch.BaseOffset())}}, entriesOf(t, batch))
		}
	})
	for offset := range int64(600) {
		f.put(fmt.Sprintf("k%d=%d", offset%7, offset))
		if offset%50 == 0 {
			_, err := f.try(records(nil, 1, "never=committed"))
			require.NoError(t, errors.Join(err, f.Truncate(offset+1)))
		}
		for _, turn := range turns {
			if offset%20 == 0 {
				turn <- struct{}{}
			}
		}
	}
	done.Store(true)
	for _, turn := range turns {
		close(turn)
	}
	others.Wait()
	f.restart()
	assert.Len(t, table(f.consume()), 7)
	f.stop()
	assert.Zero(t, f.fs.OpenFiles())
}

func TestCordonedDirectoryGetsNoNewLogs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, smallSegments(), twoDirs, func(o *Options) { o.CordonedDirs = []string{"/data/"} })
	_, err := f.store.Log(partition(0), Config{})
	require.NoError(t, err)
	assert.Len(t, f.store.Dirs()[1].LogBytes, 2)
}

func TestSlowRecoveryOrDeletionDelaysNoOtherPartition(t *testing.T) {
	t.Parallel()
	for name, slow := range map[string]func(*Store) error{
		"recovery": func(s *Store) error { _, err := s.Log(testID, Config{}); return err },
		"deletion": func(s *Store) error { return s.Delete(testID) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{})
			f.put("a=1")
			appendTo(t, f.store, partition(1), "b=2")
			f.stop()
			store, err := Open(f.options)
			require.NoError(t, err)

			stuck, resume, done := make(chan struct{}), make(chan struct{}), make(chan error)
			var first atomic.Bool
			f.fs.Intercept(func(op vfs.Op, path string) error {
				if (op == vfs.OpRename || strings.HasPrefix(path, testDir)) && first.CompareAndSwap(false, true) {
					close(stuck)
					<-resume
				}
				return nil
			})
			go func() { done <- slow(store) }()
			<-stuck

			assert.EqualValues(t, 2, appendTo(t, store, partition(1), "c=3").Offsets().End)
			assert.NoError(t, appendTo(t, store, partition(2), "d=4").Sync(1))
			assert.NoError(t, store.Delete(partition(1)))
			assert.Equal(t, []ID{partition(2), testID}, store.List())
			close(resume)
			require.NoError(t, errors.Join(<-done, store.Close()))
		})
	}
}
