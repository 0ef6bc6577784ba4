package quorum

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"github.com/rs/zerolog"
	"go.etcd.io/bbolt"

	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const (
	storeFile   = "raft.db"
	identityKey = "Identity"
	// reservedBytes holds the entries between two snapshots, at their usual size.
	reservedBytes = 1 << 20
	// hungAfter is when a write that has not returned counts as one that has failed.
	// It is far more than a busy disk takes, which must cause no election.
	hungAfter = 5 * time.Second
)

// identity is kept in the same file as the log, so that they are lost together.
type identity struct {
	// Disk is the random part of the member id.
	Disk  protocol.UUID
	LogID protocol.UUID
}

// store is Raft's log and votes. Raft panics if it cannot save a term, so a
// write that fails, as on a full disk, is repeated until it succeeds. Raft
// stands still on this node meanwhile.
type store struct {
	*raftboltdb.BoltStore
	// interrupted ends those repeats. Nothing leaves the node after it.
	interrupted context.Context
	logger      zerolog.Logger
	current     atomic.Pointer[identity]
	// stuck counts the writes that have failed or hung, and not yet succeeded.
	stuck atomic.Int32
	// termMu makes one step of reading a term and raising it.
	termMu sync.Mutex
}

func openStore(interrupted context.Context, options Options) (*store, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(options.Dir, storeFile)
	_, err := os.Stat(path)
	created := errors.Is(err, fs.ErrNotExist)
	bolt, err := raftboltdb.New(raftboltdb.Options{
		Path:                    path,
		NoSync:                  options.NoSync,
		MsgpackUseNewTimeFormat: true,
		BoltOptions:             &bbolt.Options{Timeout: time.Second, NoGrowSync: options.NoSync},
	})
	if err != nil {
		return nil, err
	}
	s := &store{BoltStore: bolt, interrupted: interrupted, logger: options.Logger}
	if err = s.loadIdentity(); err == nil && !options.NoSync {
		if created {
			reserveSpace(path)
		}
		// An earlier start may have been killed between making the file and this.
		err = vfs.OS.SyncDir(options.Dir)
	}
	if err != nil {
		return nil, errors.Join(err, bolt.Close())
	}
	return s, nil
}

// reserveSpace gives a new file the blocks that bbolt will grow into, so that a
// topic can still be deleted once partitions have filled the disk. It writes
// the file's own bytes again, since bbolt leaves holes. It is only a precaution.
func reserveSpace(path string) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer file.Close()
	chunk := make([]byte, 64<<10)
	for at := int64(0); at < reservedBytes; at += int64(len(chunk)) {
		read, err := file.ReadAt(chunk, at)
		if err != nil && !errors.Is(err, io.EOF) {
			return
		}
		clear(chunk[read:])
		if _, err := file.WriteAt(chunk, at); err != nil {
			return
		}
	}
}

func (s *store) identity() identity { return *s.current.Load() }

// loadIdentity makes one up if there is none. No other node hears of it before adopt has saved it.
func (s *store) loadIdentity() error {
	loaded := &identity{Disk: protocol.NewUUID()}
	s.current.Store(loaded)
	saved, err := s.Get([]byte(identityKey))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(saved, loaded)
}

func (s *store) adopt(logID protocol.UUID) error {
	adopted := s.identity()
	if adopted.LogID == logID {
		return nil
	}
	adopted.LogID = logID
	encoded, err := json.Marshal(adopted)
	if err != nil {
		return err
	}
	if err := s.BoltStore.Set([]byte(identityKey), encoded); err != nil {
		return err
	}
	s.current.Store(&adopted)
	return nil
}

func (s *store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

func (s *store) StoreLogs(logs []*raft.Log) error {
	return s.insist(func() error { return s.BoltStore.StoreLogs(logs) })
}

// Set and SetUint64 skip a value that is already there, and with it two syncs.
func (s *store) Set(key, value []byte) error {
	if saved, err := s.Get(key); err == nil && string(saved) == string(value) {
		return nil
	}
	return s.insist(func() error { return s.BoltStore.Set(key, value) })
}

func (s *store) SetUint64(key []byte, value uint64) error {
	// This fails only once interrupted, when the unsaved term can reach nobody.
	_ = s.insist(func() error { return s.raiseTerm(key, value) })
	return nil
}

// raiseTerm never lowers a term, as the late repeat of a failed write would.
// Terms are the only numbers that Raft saves, and it reads a missing one as 0.
func (s *store) raiseTerm(key []byte, term uint64) error {
	s.termMu.Lock()
	defer s.termMu.Unlock()
	if saved, err := s.GetUint64(key); saved >= term && (err == nil || errors.Is(err, raftboltdb.ErrKeyNotFound)) {
		return nil
	}
	return s.BoltStore.SetUint64(key, term)
}

func (s *store) stalled() bool { return s.stuck.Load() > 0 }

// attempt makes a write once, and counts it as stuck for as long as it hangs.
func (s *store) attempt(write func() error) error {
	hung := time.AfterFunc(hungAfter, func() {
		s.stuck.Add(1)
		s.logger.Error().Msg("a write of the metadata log hangs; this controller waits until it returns")
	})
	err := write()
	if !hung.Stop() {
		s.stuck.Add(-1)
	}
	return err
}

func (s *store) insist(write func() error) error {
	err := s.attempt(write)
	if err == nil {
		return nil
	}
	s.stuck.Add(1)
	defer s.stuck.Add(-1)
	s.logger.Error().Err(err).Msg("cannot write the metadata log; this controller waits until it can")
	for backoff := (watch.Backoff{}); watch.Sleep(s.interrupted, backoff.Next()); {
		if err = write(); err == nil {
			s.logger.Info().Msg("the metadata log can be written again")
			break
		}
	}
	return err
}
