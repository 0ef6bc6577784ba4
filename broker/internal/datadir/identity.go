package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

// format is the version of everything in a data directory. It rises when an
// older release could misread what a newer one writes.
const format = 2

// identity is the content of klamm.json.
type identity struct {
	Format    int    `json:"format"`
	NodeID    int32  `json:"nodeId"`
	ClusterID string `json:"clusterId,omitempty"`
	// LogID names the metadata log that the partitions here were made under.
	LogID protocol.UUID `json:"logId,omitzero"`
	// SetID is the same in all the directories of one node.
	SetID protocol.UUID `json:"id"`
	// Disk is made with the directory, unless that is the metadata directory.
	Disk protocol.UUID `json:"disk,omitzero"`
	// Metadata marks the one directory that holds the Raft log.
	Metadata bool `json:"metadata"`
}

// readIdentity returns nil for a directory that is free to be taken.
func readIdentity(disk vfs.FS, dir string) (*identity, error) {
	path := filepath.Join(dir, identityFile)
	content, err := vfs.ReadFile(disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, checkUnclaimed(disk, dir)
	}
	if err != nil {
		return nil, unusable(dir, err)
	}
	// A newer format may have changed every other field, so it is read alone.
	var version struct{ Format int }
	if json.Unmarshal(content, &version) == nil && version.Format > format {
		return nil, fmt.Errorf("data directory %s has format %d, from a newer Klamm; this release reads format %d. Upgrade, or serve from another --data-dir", dir, version.Format, format)
	}
	var id identity
	if err := json.Unmarshal(content, &id); err != nil || id.Format < 1 || id.SetID.IsZero() {
		return nil, fmt.Errorf("%s is damaged; restore it from a backup, or serve from another --data-dir", path)
	}
	return &id, nil
}

// checkUnclaimed refuses a directory whose data has no Klamm identity: without
// the metadata that names them, its partitions would be taken for leftovers.
func checkUnclaimed(disk vfs.FS, dir string) error {
	entries, err := disk.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unusable(dir, err)
	}
	var data string
	for _, entry := range entries {
		switch name := entry.Name; {
		case name == metaPropertiesFile && !slices.ContainsFunc(entries, func(other vfs.Info) bool { return other.Name == raftDir }), name == "__cluster_metadata-0":
			return fmt.Errorf("data directory %s is Apache Kafka's, and was left untouched; copy its topics with `klamm import %[1]s`, or serve from another --data-dir", dir)
		case entry.IsDir && (name == raftDir || looksLikePartition(disk, filepath.Join(dir, name))):
			data = name
		}
	}
	if data != "" {
		return fmt.Errorf("data directory %s holds data (%q) but no %s; restore that file, or serve from another --data-dir", dir, data, identityFile)
	}
	return nil
}

func (id *identity) check(dir string, options Options) error {
	if id.NodeID != options.NodeID {
		return fmt.Errorf("data directory %s belongs to node %d, not %d; set node.id=%[2]d or serve from another --data-dir", dir, id.NodeID, options.NodeID)
	}
	if id.ClusterID != "" && options.ClusterID != "" && id.ClusterID != options.ClusterID {
		return wrongCluster(dir, id.ClusterID, options.ClusterID)
	}
	return nil
}

func wrongCluster(dir, has, wanted string) error {
	return fmt.Errorf("data directory %s belongs to cluster %q, not %q; check the cluster id and the controllers, or serve from another --data-dir", dir, has, wanted)
}

// raiseFormat comes before any other write to a directory, so that an older release
// refuses it before it can misread anything. What an older format holds stays valid.
func (s *Set) raiseFormat(dir *directory) error {
	if dir.identity.Format == format {
		return nil
	}
	dir.identity.Format = format
	return s.writeIdentity(dir)
}

func (s *Set) writeIdentity(dir *directory) error {
	content, err := json.Marshal(dir.identity)
	if err == nil {
		err = s.replace(dir.path, identityFile, append(content, '\n'))
	}
	if err != nil {
		return unusable(dir.path, err)
	}
	return nil
}
