package storage

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

const (
	// straySuffix marks, as in Kafka, a log that is kept for a person to look at.
	straySuffix = "-stray"
	// replacedSuffix marks a damaged one, which has been copied anew. Kafka takes it for a stray.
	replacedSuffix = "-damaged" + straySuffix
	// maxNameBytes is the longest name that common file systems take.
	maxNameBytes = 255

	// A log directory keeps at most maxReplaced damaged logs, and all but the latest
	// only within one part in replacedShare of its disk.
	maxReplaced, replacedShare = 8, 10
)

// Stray is a directory or a file that the store has set aside, and never reads.
type Stray struct {
	Path string
	// Damaged says that it was set aside for damage, and not because the cluster has no place for it.
	Damaged   bool
	SizeBytes int64
	// Modified is when it was last written to.
	Modified time.Time
}

// strayList holds their paths, which spares listing the log directories.
type strayList struct {
	mu    sync.Mutex
	paths map[string]bool
}

func (l *strayList) add(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.paths == nil {
		l.paths = map[string]bool{}
	}
	l.paths[path] = true
}

// take reports whether the path was listed, which it is no more.
func (l *strayList) take(path string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.paths, path)
	return l.paths[path]
}

func (l *strayList) sorted() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.paths))
}

// SetAside is Delete, but keeps the files, in a directory whose name ends in
// -stray, until [Store.RemoveStray].
func (s *Store) SetAside(id ID) error {
	return s.remove(id, func(dir diskio.Dir) error {
		_, err := s.renameAsStray(dir, straySuffix)
		return err
	})
}

// SetAsideDamaged is SetAside for a log that is about to be copied anew. Only a
// few such are kept, and none that would leave no room for the copy.
func (s *Store) SetAsideDamaged(id ID) error {
	return s.remove(id, func(dir diskio.Dir) error {
		path, err := s.renameAsStray(dir, replacedSuffix)
		if path != "" && err == nil {
			s.pruneReplaced(path)
		}
		return err
	})
}

// renameAsStray returns no path if there is no directory.
func (s *Store) renameAsStray(dir diskio.Dir, suffix string) (path string, err error) {
	unique := protocol.NewUUID()
	logDir, name := filepath.Split(dir.Path)
	suffix = "." + hex.EncodeToString(unique[:]) + suffix
	path = filepath.Join(logDir, name[:min(len(name), maxNameBytes-len(suffix))]+suffix)
	if err := s.fs.Rename(dir.Path, path); err != nil {
		return "", diskio.IgnoreMissing(err)
	}
	s.noteStray(path)
	// The directory's own record of failures would refuse the sync for a log that had one.
	return path, diskio.SyncFailure(s.fs.SyncDir(filepath.Dir(path)))
}

func (s *Store) noteStray(path string) {
	s.strays.add(path)
	message := "keeping a log that the cluster does not place on this broker; if its topic was deleted or moved, klamm strays remove deletes it"
	if wasDamaged(path) {
		message = "keeping damaged files that are no longer in use; klamm strays remove deletes them"
	}
	s.logger.Warn().Str("path", path).Msg(message)
}

func wasDamaged(path string) bool {
	return strings.HasSuffix(path, replacedSuffix) || strings.HasSuffix(path, format.DamagedSuffix)
}

// pruneReplaced holds the damaged logs beside the latest one to their bounds.
func (s *Store) pruneReplaced(latest string) {
	logDir := filepath.Dir(latest)
	total, usable, err := s.fs.Space(logDir)
	if err != nil {
		total, usable = math.MaxInt64, math.MaxInt64 // the bound on their number still holds
	}
	replaced := slices.DeleteFunc(s.Strays(), func(stray Stray) bool {
		return filepath.Dir(stray.Path) != logDir || !strings.HasSuffix(stray.Path, replacedSuffix)
	})
	at := slices.IndexFunc(replaced, func(stray Stray) bool { return stray.Path == latest })
	if at < 0 {
		return
	}
	// The oldest go first, and the latest last, whatever the clock has done.
	newest := replaced[at]
	replaced = slices.Delete(replaced, at, at+1)
	slices.SortFunc(replaced, func(a, b Stray) int { return a.Modified.Compare(b.Modified) })
	replaced = append(replaced, newest)
	var kept int64
	for _, stray := range replaced {
		kept += stray.SizeBytes
	}
	for i, stray := range replaced {
		left := len(replaced) - i
		if usable/2 >= newest.SizeBytes && (left == 1 || left <= maxReplaced && kept <= total/replacedShare) {
			return
		}
		if _, err := s.RemoveStray(stray.Path); err != nil {
			s.logger.Warn().Err(err).Str("path", stray.Path).Msg("cannot remove a damaged log that was set aside")
		}
		kept, usable = kept-stray.SizeBytes, max(usable, usable+stray.SizeBytes)
	}
}

// Strays lists and measures what has been set aside, in order of path.
func (s *Store) Strays() (strays []Stray) {
	for _, path := range s.strays.sorted() {
		info, err := s.fs.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			s.strays.take(path)
			continue
		}
		stray := Stray{Path: path, Damaged: wasDamaged(path)}
		s.measure(&stray, path, info)
		strays = append(strays, stray)
	}
	return strays
}

func (s *Store) measure(stray *Stray, path string, info vfs.Info) {
	if !info.IsDir {
		stray.SizeBytes += info.Size
		if info.Modified.After(stray.Modified) {
			stray.Modified = info.Modified
		}
		return
	}
	entries, _ := s.fs.List(path) // what cannot be listed counts as nothing
	for _, entry := range entries {
		s.measure(stray, filepath.Join(path, entry.Name), entry)
	}
}

// RemoveStray deletes one of those that [Store.Strays] lists, and reports false for any other path.
func (s *Store) RemoveStray(path string) (found bool, err error) {
	if !s.strays.take(path) {
		return false, nil
	}
	if err := s.scrap(s.directory(path, ""), true); err != nil {
		s.strays.add(path)
		return true, err
	}
	s.logger.Info().Str("path", path).Msg("removed files that were set aside")
	return true, nil
}
