package storage

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/diskio"
)

// scrapSuffix marks a directory that is no partition's, or not yet. Whatever a
// crash leaves of it is removed at the next start.
const scrapSuffix = ".klamm-scrap"

// scrapPath returns a fresh name in a log directory. It is not made from the
// partition's name, which may leave no room for a suffix.
func scrapPath(logDir string) string {
	return filepath.Join(logDir, protocol.NewUUID().String()+scrapSuffix)
}

// scrap takes a partition's directory out of sight at once, and removes it in
// the background.
func (s *Store) scrap(dir diskio.Dir, durably bool) error {
	path := scrapPath(filepath.Dir(dir.Path))
	if err := s.fs.Rename(dir.Path, path); err != nil {
		return diskio.IgnoreMissing(err)
	}
	// Were the files to go before the new name is durable, a power cut could leave
	// a part of them under the old one.
	s.trash.addAfterSync(path)
	if durably {
		return dir.SyncParent()
	}
	return nil
}

// trash removes files some time after they have left their log.
type trash struct {
	store *Store

	mu      sync.Mutex
	pending map[*removal]struct{}
}

type removal struct {
	paths []string
	// syncFirst is a directory to sync before the paths go, if any.
	syncFirst string
	timer     *time.Timer
}

func (t *trash) add(delay time.Duration, paths ...string) { t.schedule(&removal{paths: paths}, delay) }

func (t *trash) addAfterSync(path string) {
	t.schedule(&removal{paths: []string{path}, syncFirst: filepath.Dir(path)}, 0)
}

func (t *trash) schedule(r *removal, delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending == nil {
		t.pending = map[*removal]struct{}{}
	}
	t.pending[r] = struct{}{}
	r.timer = time.AfterFunc(delay, func() { t.store.tasks.runDiskWork(func() { t.remove(r) }) })
}

func (t *trash) remove(r *removal) {
	t.mu.Lock()
	_, waiting := t.pending[r]
	delete(t.pending, r)
	r.timer.Stop()
	t.mu.Unlock()
	if !waiting {
		return
	}
	var err error
	if r.syncFirst != "" {
		err = t.store.fs.SyncDir(r.syncFirst)
	}
	for _, path := range r.paths {
		if err == nil {
			err = t.store.fs.Remove(path)
		}
	}
	if err != nil {
		t.store.logger.Warn().Err(err).Msg("deleted data could not be removed; the next start tries again")
	}
}

// EmptyTrash has the files of deleted segments removed at once, because a disk is full. It does not wait.
func (s *Store) EmptyTrash() { s.trash.hurry() }

// hurry cuts every wait short, because a disk is full.
func (t *trash) hurry() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for r := range t.pending {
		if r.timer.Stop() {
			r.timer.Reset(0)
		}
	}
}

// close removes what is left. The store's tasks must have stopped.
func (t *trash) close() {
	t.mu.Lock()
	pending := make([]*removal, 0, len(t.pending))
	for r := range t.pending {
		pending = append(pending, r)
	}
	t.mu.Unlock()
	for _, r := range pending {
		t.remove(r)
	}
}
