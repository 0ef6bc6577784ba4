package datadir

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klamm/klamm/internal/vfs"
)

// MarkClean records that every log was synced at shutdown.
func (s *Set) MarkClean(brokerEpoch int64) error {
	for _, dir := range s.dirs {
		if err := s.replace(dir.path, cleanFile, fmt.Appendln(nil, brokerEpoch)); err != nil {
			return unusable(dir.path, err)
		}
	}
	return nil
}

// readCleanEpoch needs every directory to agree: one that was wiped or
// replaced has lost records, though the others still say that the stop was clean.
func (s *Set) readCleanEpoch() int64 {
	agreed := int64(-1)
	for i, dir := range s.dirs {
		content, _ := vfs.ReadFile(s.Disk, filepath.Join(dir.path, cleanFile))
		epoch, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
		if err != nil || i > 0 && epoch != agreed {
			return -1
		}
		agreed = epoch
	}
	return agreed
}
