package storage

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/format"
)

// lateErrors is a disk that, like NFS, reports a failed write when the file is closed.
type lateErrors struct {
	vfs.FS
	// under is the directory of which the next segment to be closed fails.
	under atomic.Pointer[string]
}

func (d *lateErrors) Open(path string) (vfs.File, error)   { return d.wrap(d.FS.Open, path) }
func (d *lateErrors) Create(path string) (vfs.File, error) { return d.wrap(d.FS.Create, path) }

func (d *lateErrors) wrap(open func(string) (vfs.File, error), path string) (vfs.File, error) {
	file, err := open(path)
	if err != nil || !strings.HasSuffix(path, format.LogSuffix) {
		return file, err
	}
	return lateErrorFile{file, d, path}, nil
}

type lateErrorFile struct {
	vfs.File
	disk *lateErrors
	path string
}

func (f lateErrorFile) Close() error {
	err := f.File.Close()
	if under := f.disk.under.Load(); under != nil && strings.HasPrefix(f.path, *under) && f.disk.under.CompareAndSwap(under, nil) {
		return syscall.ENOSPC // which, from a write, would leave the log online
	}
	return err
}

func logOnLateErrors(t *testing.T, maxOpenFiles int) (*lateErrors, *Log, chan ID) {
	disk, offline := &lateErrors{FS: vfs.NewMemory()}, make(chan ID, 1)
	options := quietOptions(disk)
	twoDirs(&options)
	options.maxOpenFiles, options.OnOffline = maxOpenFiles, func(id ID, _ error) { offline <- id }
	store, err := Open(options)
	require.NoError(t, err)
	l := appendTo(t, store, testID, "a=1", "b=2")
	return disk, l, offline
}

// appendTo opens a log, and appends each pair as a batch of its own.
func appendTo(t *testing.T, store *Store, id ID, pairs ...string) *Log {
	l, err := store.Log(id, smallSegments())
	require.NoError(t, err)
	for _, pair := range pairs {
		_, err := l.Append(Append{Batch: records(nil, 1, pair)})
		require.NoError(t, err)
	}
	return l
}

func TestErrorFromClosingAnIdleFileTakesItsLogOffline(t *testing.T) {
	t.Parallel()
	disk, l, offline := logOnLateErrors(t, 2)
	disk.under.Store(&l.dir.Path)
	for number := int32(1); disk.under.Load() != nil; number++ {
		require.NoError(t, appendTo(t, l.store, partition(testID.Partition+number), "c=3").Sync(1))
	}
	require.ErrorIs(t, l.Sync(2), kerr.KafkaStorageError)
	require.Zero(t, l.DurableOffset())
	require.Equal(t, testID, <-offline)
	require.ErrorIs(t, l.store.Close(), syscall.ENOSPC)
}

func TestErrorFromClosingAFileDuringTruncationTakesItsLogOffline(t *testing.T) {
	t.Parallel()
	disk, l, offline := logOnLateErrors(t, 64)
	disk.under.Store(&l.dir.Path)
	require.ErrorIs(t, l.Truncate(1), kerr.KafkaStorageError)
	require.Equal(t, testID, <-offline)
	require.Error(t, l.store.Close())
}

func TestErrorFromClosingACopyFailsTheMoveAndSparesTheLog(t *testing.T) {
	t.Parallel()
	disk, l, _ := logOnLateErrors(t, 64)
	disk.under.Store(new("/other"))
	require.ErrorIs(t, l.store.Move(testID, "/other"), syscall.ENOSPC)
	require.NoError(t, l.Sync(2))
	require.NoError(t, l.store.Close())
}
