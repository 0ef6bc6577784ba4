package storage

import (
	"encoding/hex"
	"path/filepath"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
)

const (
	// straySuffix marks, as in Kafka, a log that is kept for a person to look at.
	straySuffix = "-stray"
	// maxNameBytes is the longest name that common file systems take.
	maxNameBytes = 255
)

// SetAside is Delete, but keeps the files, in a directory whose name ends in
// -stray. The store never reads or removes those.
func (s *Store) SetAside(id ID) error { return s.remove(id, true) }

func (s *Store) renameAsStray(dir diskio.Dir) error {
	unique := protocol.NewUUID()
	logDir, name := filepath.Split(dir.Path)
	suffix := "." + hex.EncodeToString(unique[:]) + straySuffix
	path := filepath.Join(logDir, name[:min(len(name), maxNameBytes-len(suffix))]+suffix)
	if err := s.fs.Rename(dir.Path, path); err != nil {
		return diskio.IgnoreMissing(err)
	}
	s.warnOfStray(path)
	return dir.SyncParent()
}

func (s *Store) warnOfStray(path string) {
	s.logger.Warn().Str("path", path).Msg("keeping a log that the cluster does not place on this broker; remove it if its topic was deleted or moved")
}
