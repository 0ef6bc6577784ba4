package quorum

import (
	"errors"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/klamm/klamm/internal/vfs"
)

// snapshotStore adds the syncs that Raft's own store leaves out. That one syncs a
// snapshot's files and its directory's name, but neither the files' names nor
// that of the directory of all snapshots. The log is trimmed on its word.
type snapshotStore struct {
	*raft.FileSnapshotStore
	dir string
}

func openSnapshots(options Options, logger hclog.Logger) (raft.SnapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(options.Dir, retainedSnapshots, logger)
	if err != nil || options.NoSync {
		return files, err
	}
	return snapshotStore{files, options.Dir}, nil
}

func (s snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, transport raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.FileSnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, err
	}
	// Both files exist by now, in a directory that gets its final name when the sink closes.
	if err := errors.Join(vfs.OS.SyncDir(filepath.Join(s.dir, "snapshots", sink.ID()+".tmp")), vfs.OS.SyncDir(s.dir)); err != nil {
		return nil, errors.Join(err, sink.Cancel())
	}
	return sink, nil
}
