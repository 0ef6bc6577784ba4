package storage

import (
	"slices"
	"strings"

	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/journal"
)

// DirUsage describes one log directory.
type DirUsage struct {
	// Path is absolute.
	Path                    string
	TotalBytes, UsableBytes int64
	LogBytes                map[ID]int64
	Err                     error
}

// Dirs describes each directory and the logs in it.
func (s *Store) Dirs() []DirUsage {
	usages := make([]DirUsage, len(s.dirs))
	for i, path := range s.dirs {
		usages[i] = DirUsage{Path: path, LogBytes: map[ID]int64{}}
		usages[i].TotalBytes, usages[i].UsableBytes, usages[i].Err = s.fs.Space(path)
	}
	type placed struct {
		id      ID
		logDir  string
		foundAs string
		log     *Log
	}
	s.mu.Lock()
	logs := make([]placed, 0, len(s.slots))
	for _, at := range s.slots {
		logs = append(logs, placed{at.id, at.logDir, at.foundAs, at.log})
	}
	s.mu.Unlock()
	for _, at := range logs {
		var size int64
		if at.log != nil {
			size, _ = at.log.Usage()
		} else if at.foundAs != "" {
			size = dataBytes(s.directory(at.logDir, at.foundAs))
		}
		usages[slices.Index(s.dirs, at.logDir)].LogBytes[at.id] = size
	}
	return usages
}

// dataBytes measures a log that is not open.
func dataBytes(d diskio.Dir) (size int64) {
	files, _ := d.FS.List(d.Path) // what cannot be listed counts as nothing
	for _, file := range files {
		if strings.HasSuffix(file.Name, format.LogSuffix) {
			size += file.Size
		}
	}
	return size
}

// Locate returns the log directory whose disk [Store.Log] or [Store.Delete] may wait
// for: the one with a log of that name, or with this log's records in its journal.
// If there is none, those calls touch no disk, and neither does Locate ever.
func (s *Store) Locate(id ID) (logDir string, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := s.slots[id.TopicPartition]; at != nil {
		return at.logDir, true
	}
	for logDir, j := range s.journals {
		if j.HasWritten(journal.ID(id)) {
			return logDir, true
		}
	}
	return "", false
}
