// Package raftlog stores what one member of Raft must not forget: its identity,
// its term and vote, its latest snapshot and the entries after that. All of it is
// also held in memory, where Raft reads it.
//
// # Files
//
// raft.wal is a series of frames. Numbers are big-endian, and checksums CRC-32C.
//
//	frame:  salt (8) | checksum of salt, length and records (4) | length (8) | records
//	record: kind (1) | length (8) | value
//
// The salt is random, and the same in all frames of a file. A value is the
// [Identity] (kind 1, two UUIDs), or the protobuf form of a snapshot (2), an entry
// (3) or the hard state (4). An entry replaces any with the same or a higher index.
// The first frame holds the whole state as it was when the file was made: such a
// file is synced as raft.wal.tmp and then renamed. Each later frame is one [Log.Sync].
// Zeros follow the last frame on a file system that cannot allocate ahead.
//
// raft.checkpoint says how much of raft.wal has been synced:
//
//	salt (8) | size (8) | checksum (4)
//
// It is overwritten after each sync and is not synced itself, so it is exact
// after a kill, and may be behind, torn or missing after a power cut.
//
// # Damage
//
// A frame is synced before the next is written, so only the last can be torn. A bad
// frame is cut off as such unless it is the first, the checkpoint covers it, or the
// salt shows that another follows. Then the log is refused with [ErrDamaged], as it
// is if it ends before the checkpoint or is missing beside one. What cannot be told
// from a torn write is damage to the very end of a log whose checkpoint was lost too.
//
// Any goroutine may call any method.
package raftlog

import (
	"crypto/rand"
	"errors"
	"math"
	"path/filepath"
	"sync"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const (
	logFile        = "raft.wal"
	temporaryFile  = logFile + ".tmp"
	checkpointFile = "raft.checkpoint"

	// reservedBytes are allocated past the end of the log, so that a topic can
	// still be deleted once partitions have filled the disk.
	reservedBytes = 1 << 20
)

// Identity is kept in the same file as the log, so that they are lost together.
type Identity struct {
	// Disk is the random part of the member id.
	Disk protocol.UUID
	// LogID names the log that the member has founded or adopted.
	LogID protocol.UUID
}

// Update is a change to the log. Its parts are optional, and apply in this order.
type Update struct {
	Identity *Identity
	// Snapshot replaces all entries.
	Snapshot  *raftpb.Snapshot
	Entries   []*raftpb.Entry
	HardState *raftpb.HardState
}

// Log is an open log.
type Log struct {
	disk   vfs.FS
	dir    string
	memory *raft.MemoryStorage

	mu        sync.Mutex
	identity  Identity
	hardState *raftpb.HardState
	// unwritten are the records for the next frame.
	unwritten []byte
	// file is nil if the next sync must write a new one.
	file       vfs.File
	checkpoint vfs.File
	salt       salt
	size       int64
	// paddedTo is where the zeros end that stand in for an allocation.
	paddedTo int64
}

// Storage returns the log as Raft reads it. It shows an update before it is synced.
func (l *Log) Storage() raft.Storage { return l.memory }

// Identity returns the identity, which is zero in a log that has never been written.
func (l *Log) Identity() Identity {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.identity
}

// Append takes an update into memory, and reports whether it has more than a new
// commit index, which Raft can do without after a crash.
func (l *Log) Append(update Update) (mustSync bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.hardState
	if err := l.apply(update); err != nil {
		return false, err
	}
	if update.Snapshot != nil {
		l.closeFile()
	} else if l.unwritten, err = appendRecords(l.unwritten, Update{Identity: update.Identity, Entries: update.Entries}); err != nil {
		return false, err
	}
	return update.Identity != nil || update.Snapshot != nil || raft.MustSync(l.hardState, before, len(update.Entries)), nil
}

func (l *Log) apply(update Update) error {
	if update.Identity != nil {
		l.identity = *update.Identity
	}
	if update.Snapshot != nil {
		if err := l.memory.ApplySnapshot(update.Snapshot); err != nil {
			return err
		}
	}
	if len(update.Entries) > 0 && update.Entries[0].GetIndex() > l.lastIndex()+1 {
		return errors.New("there is a gap between entries")
	}
	if update.HardState != nil {
		l.hardState = update.HardState
	}
	return errors.Join(l.memory.Append(update.Entries), l.memory.SetHardState(l.hardState))
}

func (l *Log) lastIndex() uint64 {
	index, _ := l.memory.LastIndex() // never fails
	return index
}

// Sync makes all updates durable, as one: a crash keeps all of them or none. It
// may be called again after a failure, and then writes them again, because the
// kernel marks the pages of a failed sync as clean.
func (l *Log) Sync() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return l.replaceFile()
	}
	records, err := appendRecords(l.unwritten, Update{HardState: l.hardState})
	if err != nil {
		return err
	}
	frame := encodeFrame(l.salt, records)
	if err := writeAndSync(l.file, frame, l.size); err != nil {
		return err
	}
	l.noteSynced(l.size + int64(len(frame)))
	return nil
}

// Compact replaces the entries up to a snapshot's index with the snapshot. The
// last trailing of them stay in memory, for members that are a little behind.
// After a failure the log is still whole, and can be appended to.
func (l *Log) Compact(snapshot *raftpb.Snapshot, trailing uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	index := snapshot.GetMetadata().GetIndex()
	if _, err := l.memory.CreateSnapshot(index, snapshot.GetMetadata().GetConfState(), snapshot.GetData()); errors.Is(err, raft.ErrSnapOutOfDate) {
		return nil
	} else if err != nil {
		return err
	}
	if err := l.memory.Compact(index - min(index, trailing)); err != nil && !errors.Is(err, raft.ErrCompacted) {
		return err
	}
	return l.replaceFile()
}

// replaceFile writes the whole state to a new file.
func (l *Log) replaceFile() error {
	records, err := l.encodeState()
	if err != nil {
		return err
	}
	var fresh salt
	_, _ = rand.Read(fresh[:]) // never fails
	frame := encodeFrame(fresh, records)
	file, err := l.disk.Create(l.path(temporaryFile))
	if err != nil {
		return err
	}
	// The metadata includes credentials. A file system without modes has the directory's to go by.
	if native := file.OS(); native != nil {
		_ = native.Chmod(0o600)
	}
	if err := errors.Join(writeAndSync(file, frame, 0), file.Close()); err != nil {
		return errors.Join(err, l.disk.Remove(l.path(temporaryFile)))
	}
	// Until the directory is synced, a power cut may leave either file under the
	// name. So after a failure from here on, neither is appended to.
	l.closeFile()
	if err := l.disk.Rename(l.path(temporaryFile), l.path(logFile)); err != nil {
		return err
	}
	if err := l.disk.SyncDir(l.dir); err != nil {
		return err
	}
	if file, err = l.disk.Open(l.path(logFile)); err != nil {
		return err
	}
	l.file, l.salt, l.paddedTo = file, fresh, 0
	l.noteSynced(int64(len(frame)))
	return nil
}

func (l *Log) encodeState() ([]byte, error) {
	state := Update{Identity: &l.identity, HardState: l.hardState}
	snapshot, err := l.memory.Snapshot()
	if err != nil {
		return nil, err
	}
	if !raft.IsEmptySnap(snapshot) {
		state.Snapshot = snapshot
	}
	if first, last := snapshot.GetMetadata().GetIndex()+1, l.lastIndex(); first <= last {
		if state.Entries, err = l.memory.Entries(first, last+1, math.MaxUint64); err != nil {
			return nil, err
		}
	}
	return appendRecords(nil, state)
}

// noteSynced follows each successful sync. It cannot fail: a checkpoint that is
// behind only makes damage harder to tell from a torn write.
func (l *Log) noteSynced(size int64) {
	l.size, l.unwritten = size, nil
	if l.checkpoint == nil {
		if file, err := l.disk.Create(l.path(checkpointFile)); err == nil {
			l.checkpoint = file
		}
	}
	if l.checkpoint != nil {
		_, _ = l.checkpoint.WriteAt(encodeCheckpoint(l.salt, size), 0)
	}
	if !l.file.Reserve(size, reservedBytes) {
		l.pad()
	}
}

// pad reserves space by writing zeros after the last frame, as many as there is room for.
func (l *Log) pad() {
	l.paddedTo = max(l.paddedTo, l.size)
	written, _ := l.file.WriteAt(make([]byte, l.size+reservedBytes-l.paddedTo), l.paddedTo)
	l.paddedTo += int64(written)
}

func writeAndSync(file vfs.File, data []byte, position int64) error {
	if _, err := file.WriteAt(data, position); err != nil {
		return err
	}
	return file.SyncData()
}

func (l *Log) path(name string) string { return filepath.Join(l.dir, name) }

func (l *Log) closeFile() {
	if l.file != nil {
		_ = l.file.Close() // all that counts has been synced
		l.file = nil
	}
}

// Close closes the files. What has not been synced is dropped.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeFile()
	if l.checkpoint == nil {
		return nil
	}
	return l.checkpoint.Close()
}
