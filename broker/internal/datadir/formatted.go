package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const (
	// bootstrapFile lies with the metadata log, whose directory only its owner can read.
	bootstrapFile = "bootstrap.json"
	// metaPropertiesFile is Kafka's identity file. Klamm writes it for Kafka's tools, and never reads it.
	metaPropertiesFile = "meta.properties"
)

// WriteBootstrap durably stores what a format has said of the node's first start.
func (s *Set) WriteBootstrap(content []byte) error {
	if err := s.replace(s.RaftDir, bootstrapFile, content); err != nil {
		return unusable(s.RaftDir, err)
	}
	return nil
}

// ReadBootstrap returns what WriteBootstrap stored, or nil, and the file's path.
func (s *Set) ReadBootstrap() (content []byte, path string, err error) {
	path = filepath.Join(s.RaftDir, bootstrapFile)
	if content, err = vfs.ReadFile(s.Disk, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, path, unusable(s.RaftDir, err)
	}
	return content, path, nil
}

// WriteMetaProperties puts a directory id where kafka-metadata-quorum add-controller looks for it. It follows Join.
func (s *Set) WriteMetaProperties(directoryID protocol.UUID) error {
	dir := s.dirs[0]
	content := fmt.Sprintf("# Klamm writes this file for Kafka's tools. Kafka cannot run on this directory.\nversion=1\ncluster.id=%s\nnode.id=%d\ndirectory.id=%s\n",
		s.ClusterID, dir.identity.NodeID, directoryID)
	if old, _ := vfs.ReadFile(s.Disk, filepath.Join(dir.path, metaPropertiesFile)); string(old) == content {
		return nil
	}
	if err := s.replace(dir.path, metaPropertiesFile, []byte(content)); err != nil {
		return unusable(dir.path, err)
	}
	return nil
}
