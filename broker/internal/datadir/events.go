package datadir

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/klamm/klamm/internal/vfs"
)

const eventsFile = "events.json"

// ReadEvents returns what [Set.WriteEvents] last wrote, or nothing.
// Unlike the other methods, these two may be called beside any other.
func (s *Set) ReadEvents() ([]byte, error) { return readEvents(s.Disk, s.dirs[0].path) }

// ReadEventsIn is [Set.ReadEvents] for the metadata directory of a stopped node.
func ReadEventsIn(dir string) ([]byte, error) { return readEvents(vfs.OS, dir) }

func readEvents(disk vfs.FS, dir string) ([]byte, error) {
	content, err := vfs.ReadFile(disk, filepath.Join(dir, eventsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// WriteEvents replaces the file of recent events.
func (s *Set) WriteEvents(content []byte) error {
	return s.replace(s.dirs[0].path, eventsFile, content)
}

// WriteEventsIn is [Set.WriteEvents] for the metadata directory of a stopped node, which the caller has locked.
func WriteEventsIn(dir string, content []byte) error {
	return (&Set{Disk: vfs.OS}).replace(dir, eventsFile, content)
}
