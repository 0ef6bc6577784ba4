package storage

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/klamm/klamm/protocol"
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
func (s *Store) scrap(dir directory, durably bool) error {
	path := scrapPath(filepath.Dir(dir.path))
	if err := s.fs.Rename(dir.path, path); err != nil {
		return ignoreMissing(err)
	}
	// Were the files to go before the new name is durable, a power cut could leave
	// a part of them under the old one.
	s.trash.addAfterSync(path)
	if durably {
		return dir.syncParent()
	}
	return nil
}

// trash removes files some time after they have left their log.
type trash struct {
	store *Store

	mu    sync.Mutex
	heaps map[*heap]struct{}
}

type heap struct {
	paths []string
	// syncFirst is a directory to sync before the paths go, if any.
	syncFirst string
	timer     *time.Timer
}

func (t *trash) add(delay time.Duration, paths ...string) { t.schedule(&heap{paths: paths}, delay) }

func (t *trash) addAfterSync(path string) {
	t.schedule(&heap{paths: []string{path}, syncFirst: filepath.Dir(path)}, 0)
}

func (t *trash) schedule(h *heap, delay time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.heaps == nil {
		t.heaps = map[*heap]struct{}{}
	}
	t.heaps[h] = struct{}{}
	h.timer = time.AfterFunc(delay, func() { t.store.tasks.runDiskWork(func() { t.remove(h) }) })
}

func (t *trash) remove(h *heap) {
	t.mu.Lock()
	_, waiting := t.heaps[h]
	delete(t.heaps, h)
	h.timer.Stop()
	t.mu.Unlock()
	if !waiting {
		return
	}
	var err error
	if h.syncFirst != "" {
		err = t.store.fs.SyncDir(h.syncFirst)
	}
	for _, path := range h.paths {
		if err == nil {
			err = t.store.fs.Remove(path)
		}
	}
	if err != nil {
		t.store.logger.Warn().Err(err).Msg("deleted data could not be removed; the next start tries again")
	}
}

// hurry cuts every wait short, because a disk is full.
func (t *trash) hurry() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for h := range t.heaps {
		if h.timer.Stop() {
			h.timer.Reset(0)
		}
	}
}

// close removes what is left. The store's tasks must have stopped.
func (t *trash) close() {
	t.mu.Lock()
	heaps := make([]*heap, 0, len(t.heaps))
	for h := range t.heaps {
		heaps = append(heaps, h)
	}
	t.mu.Unlock()
	for _, h := range heaps {
		t.remove(h)
	}
}
