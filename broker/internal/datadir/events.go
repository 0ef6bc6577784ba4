package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const eventsFile = "events.json"

// ReadEvents returns what [Set.WriteEvents] last wrote, or nothing.
// Unlike the other methods, these two may be called beside any other.
func (s *Set) ReadEvents() ([]byte, error) { return ReadEventsIn(s.dirs[0].path) }

// ReadEventsIn is [Set.ReadEvents] for the metadata directory of a stopped node.
func ReadEventsIn(dir string) ([]byte, error) {
	content, err := os.ReadFile(filepath.Join(dir, eventsFile))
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
	return new(Set).replace(dir, eventsFile, content)
}
