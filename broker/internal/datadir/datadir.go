// Package datadir guards a node's directories: one process at a time, the
// right node and cluster, and a format that this release can read.
//
// Beside its partitions, each directory holds:
//
//	klamm.json      the format version and the identity of node and directory
//	.lock           locked while a process runs, and holding its id
//	clean-shutdown  the broker epoch of the last run, if that ended cleanly
//	partition-list  the partitions at the last stop, in the metadata directory only
//	meta.properties the directory id, for Kafka's tools, in the metadata directory only
//	events.json     the recent events, in the metadata directory only
//	raft/           the metadata log, in the metadata directory only
//
// None of these names ends in -<number>, so none can be a partition's.
// A [Set] is for one goroutine at a time.
package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const (
	identityFile = "klamm.json"
	lockFile     = ".lock"
	cleanFile    = "clean-shutdown"
	listFile     = "partition-list"
	raftDir      = "raft"
)

// Options say which directories a node wants, and who it is.
type Options struct {
	// Disk is nil for the real file system.
	Disk vfs.FS
	// Dirs are the log directories. MetadataDir holds the Raft log, and is
	// usually the first of them.
	Dirs        []string
	MetadataDir string
	NodeID      int32
	// ClusterID is empty unless the settings name one.
	ClusterID string
	NoSync    bool
}

// Set is a node's locked directories.
type Set struct {
	// Disk is the file system that they are on.
	Disk vfs.FS
	// ID changes whenever a directory is wiped, added or left out.
	ID protocol.UUID
	// ClusterID is empty until the node has joined a cluster.
	ClusterID string
	// LogID names that cluster's metadata log.
	LogID protocol.UUID
	// RaftDir is where the metadata log lives.
	RaftDir string
	// CleanEpoch is the broker epoch of the last run if that shut down cleanly,
	// or -1. The file that held it is already gone.
	CleanEpoch int64

	// dirs starts with the metadata directory.
	dirs    []*directory
	logDirs []string
	noSync  bool
	// importing lets the set into a directory that is marked as an unfinished import.
	importing bool
}

type directory struct {
	path string
	lock vfs.File
	// identity is nil in a new directory.
	identity *identity
}

// Open creates or checks the directories, and locks them. One that it refuses
// is left untouched.
func Open(options Options) (*Set, error) {
	set := &Set{Disk: cmp.Or(options.Disk, vfs.OS), logDirs: options.Dirs, noSync: options.NoSync}
	if err := set.open(options); err != nil {
		return nil, err
	}
	return set, nil
}

func (s *Set) open(options Options) (err error) {
	for _, path := range slices.Concat([]string{options.MetadataDir}, options.Dirs) {
		same := func(d *directory) bool { return filepath.Clean(d.path) == filepath.Clean(path) }
		if path != "" && !slices.ContainsFunc(s.dirs, same) {
			s.dirs = append(s.dirs, &directory{path: path})
		}
	}
	if len(s.dirs) == 0 {
		return errors.New("no data directory is given")
	}
	defer func() {
		if err != nil {
			_ = s.Close() // the first error says more
		}
	}()
	// Look before locking, since a lock leaves a file behind; and again after,
	// since another process may have got there in between.
	for _, step := range []func(Options) error{s.inspect, s.lock, s.inspect, s.adopt} {
		if err := step(options); err != nil {
			return err
		}
	}
	return nil
}

// inspect reads each directory's identity, and writes nothing.
func (s *Set) inspect(options Options) error {
	s.ClusterID = ""
	for _, dir := range s.dirs {
		err := checkNoImport(s.Disk, dir.path)
		if err != nil && !s.importing {
			return err
		}
		if dir.identity, err = readIdentity(s.Disk, dir.path); err != nil {
			return err
		}
		if dir.identity == nil {
			continue
		}
		if err := dir.identity.check(dir.path, options); err != nil {
			return err
		}
		first := s.dirs[0]
		if first.identity == nil {
			return fmt.Errorf("data directory %s holds data, but %s, where its metadata should be, is new; restore it, or list the directories in their old order", dir.path, first.path)
		}
		if dir.identity.SetID != first.identity.SetID {
			return fmt.Errorf("data directories %s and %s belong to different brokers; take one out of log.dirs", first.path, dir.path)
		}
		if dir.identity.Metadata && dir != first {
			return fmt.Errorf("the metadata is in %s, not %s; put it first in log.dirs, or name it in metadata.log.dir", dir.path, first.path)
		}
	}
	if first := s.dirs[0]; first.identity != nil && !first.identity.Metadata {
		return fmt.Errorf("data directory %s holds partitions but not the metadata; put the directory that does first in log.dirs", first.path)
	}
	return nil
}

func (s *Set) lock(Options) error {
	for _, dir := range s.dirs {
		if err := s.makeDir(dir.path); err != nil {
			return unusable(dir.path, err)
		}
		var err error
		if dir.lock, err = lockDirectory(s.Disk, dir.path); err != nil {
			return err
		}
	}
	return nil
}

// adopt gives new directories their identity, raises the format of old ones, and
// takes the mark of a clean shutdown.
func (s *Set) adopt(options Options) error {
	first := s.dirs[0]
	s.ID, s.CleanEpoch = protocol.NewUUID(), s.readCleanEpoch()
	if first.identity != nil {
		s.ID, s.ClusterID, s.LogID = first.identity.SetID, first.identity.ClusterID, first.identity.LogID
	}
	setID := s.ID
	for _, dir := range s.dirs {
		if dir.identity == nil {
			dir.identity = &identity{NodeID: options.NodeID, ClusterID: s.ClusterID, SetID: setID, Metadata: dir == first}
			if dir != first {
				dir.identity.Disk = protocol.NewUUID()
			}
		}
		if err := s.raiseFormat(dir); err != nil {
			return err
		}
		// The order of the directories must not matter.
		for i, part := range dir.identity.Disk {
			s.ID[i] ^= part
		}
		if err := s.remove(dir.path, cleanFile); err != nil {
			return unusable(dir.path, err)
		}
	}
	s.RaftDir = filepath.Join(first.path, raftDir)
	if err := errors.Join(vfs.MakePrivateDir(s.Disk, s.RaftDir), s.syncDir(first.path)); err != nil {
		return unusable(first.path, err)
	}
	return nil
}

// Join durably records the cluster that the node belongs to, and its metadata log.
func (s *Set) Join(clusterID string, logID protocol.UUID) error {
	if s.ClusterID != "" && s.ClusterID != clusterID {
		return wrongCluster(s.dirs[0].path, s.ClusterID, clusterID)
	}
	for _, dir := range s.dirs {
		if dir.identity.ClusterID != clusterID || dir.identity.LogID != logID {
			dir.identity.ClusterID, dir.identity.LogID = clusterID, logID
			if err := s.writeIdentity(dir); err != nil {
				return err
			}
		}
	}
	s.ClusterID, s.LogID = clusterID, logID
	return nil
}

// Close releases the locks.
func (s *Set) Close() error {
	var errs []error
	for _, dir := range s.dirs {
		if dir.lock != nil {
			errs = append(errs, dir.lock.Close())
			dir.lock = nil
		}
	}
	return errors.Join(errs...)
}

func unusable(path string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("data directory %s is not open to this user; change its owner or serve from another --data-dir: %w", path, err)
	}
	return fmt.Errorf("cannot use data directory %s: %w", path, err)
}
