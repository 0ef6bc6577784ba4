package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"go.etcd.io/raft/v3"

	"github.com/klamm/klamm/internal/vfs"
)

// ErrDamaged says that a log has lost something that had been synced.
var ErrDamaged = errors.New("is damaged")

// Open reads the log in a directory, and makes sure that all it shows is durable.
// If there is none, it returns an empty log, whose first sync makes the file.
// A damaged log is left as it is.
func Open(disk vfs.FS, dir string) (*Log, error) {
	l := &Log{disk: disk, dir: dir, memory: raft.NewMemoryStorage()}
	checkpoint, err := vfs.ReadFile(disk, l.path(checkpointFile))
	hasCheckpoint := err == nil
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data, err := vfs.ReadFile(disk, l.path(logFile))
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && hasCheckpoint:
		return nil, fmt.Errorf("the log %w: %s is missing", ErrDamaged, logFile)
	case missing:
		return l, nil
	case err != nil:
		return nil, err
	}

	copy(l.salt[:], data)
	synced := decodeCheckpoint(l.salt, checkpoint)
	if err := l.replay(data, synced); err != nil {
		return nil, fmt.Errorf("%s %w: %w", logFile, ErrDamaged, err)
	}
	if hasCheckpoint {
		if l.checkpoint, err = disk.Open(l.path(checkpointFile)); err != nil {
			return nil, err
		}
	}
	if err := l.resume(data, synced); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// replay applies the whole frames, and sets the size to where they end.
func (l *Log) replay(data []byte, synced int64) error {
	for {
		records, whole := decodeFrame(l.salt, data[l.size:])
		if !whole {
			break
		}
		if err := l.replayFrame(records); err != nil {
			return fmt.Errorf("in the frame at byte %d, %w", l.size, err)
		}
		l.size += int64(frameHeaderBytes + len(records))
	}
	switch tail := data[l.size:]; {
	case int64(len(data)) < synced:
		return fmt.Errorf("it has %d bytes, but %d had been synced", len(data), synced)
	case l.size == 0, l.size < synced, len(tail) > 0 && bytes.Contains(tail[1:], l.salt[:]):
		return fmt.Errorf("the frame at byte %d had been synced, but is cut short or fails its checksum", l.size)
	}
	return nil
}

func (l *Log) replayFrame(records []byte) error {
	for len(records) > 0 {
		update, rest, err := decodeRecord(records)
		if err != nil {
			return err
		}
		if err := l.apply(update); err != nil {
			return err
		}
		records = rest
	}
	return nil
}

// resume cuts a torn tail, and syncs the frames that are not known to be synced.
// They may have been read from the page cache after a sync that failed or never
// came, so they are written again first.
func (l *Log) resume(data []byte, synced int64) (err error) {
	if err := l.disk.Remove(l.path(temporaryFile)); err != nil {
		return err
	}
	file, err := l.disk.Open(l.path(logFile))
	if err != nil {
		return err
	}
	l.file = file
	if int64(len(data)) > l.size {
		if err := file.Truncate(l.size); err != nil {
			return err
		}
	}
	if int64(len(data)) > synced {
		if err := errors.Join(writeAndSync(file, data[synced:l.size], synced), l.disk.SyncDir(l.dir)); err != nil {
			return err
		}
	}
	l.noteSynced(l.size)
	return nil
}
