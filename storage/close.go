package storage

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/storage/internal/diskio"
)

// sharedSaveLogs is how many changed logs it takes for a stop to sync their whole volume.
// For fewer, that would risk a long wait for what other programs have written.
const sharedSaveLogs = 100

// Close syncs and closes every log. Only if it returns nil was the shutdown clean.
func (s *Store) Close() error {
	s.mu.Lock()
	slots, again := slices.Collect(maps.Values(s.slots)), s.closed
	s.closed = true
	s.mu.Unlock()
	if again {
		return errStoreClosed
	}
	closing := make([]*closingLog, len(slots))
	inParallel(len(slots), func(i int) { closing[i] = slots[i].halt() })
	closing = slices.DeleteFunc(closing, func(c *closingLog) bool { return c == nil })

	changed := map[string][]*closingLog{}
	for _, c := range closing {
		if c.changed {
			logDir := filepath.Dir(c.dir.Path)
			changed[logDir] = append(changed[logDir], c)
		}
	}
	var volumes sync.WaitGroup
	for logDir, logs := range changed {
		if volume := s.volumes[logDir]; volume != nil && len(logs) >= cmp.Or(s.options.Load().sharedSaveLogs, sharedSaveLogs) {
			volumes.Go(func() { s.saveTogether(volume, logs) })
		}
	}
	volumes.Wait()

	failures := make([]error, len(closing))
	inParallel(len(closing), func(i int) { failures[i] = closing[i].finish() })
	s.tasks.stop()
	s.trash.close()
	for _, j := range s.journals {
		failures = append(failures, j.Close())
	}
	for _, volume := range s.volumes {
		failures = append(failures, volume.Close())
	}
	return errors.Join(failures...)
}

func (s *Store) openVolumes() {
	s.volumes = map[string]vfs.Volume{}
	for _, logDir := range s.dirs {
		if volume := s.fs.OpenVolume(logDir); volume != nil {
			s.volumes[logDir] = volume
		}
	}
}

// inParallel calls work with each number below count.
func inParallel(count int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, syncWorkers) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
				work(int(i))
			}
		})
	}
	workers.Wait()
}

// closingLog is a log that takes no more calls, and has yet to let go of its files.
type closingLog struct {
	*Log
	// failure is why the log was out of service already.
	failure error
	// unsaved says that the log has still to be made durable, and changed that this takes any writing.
	unsaved, changed bool
}

// halt returns nil if the slot has no log to close.
func (at *slot) halt() *closingLog {
	at.busy.Lock()
	defer at.busy.Unlock()
	if at.log == nil || at.log.isClosing() {
		return nil
	}
	return at.log.halt(true)
}

// close ends the log's use, after making everything durable if save is set.
// The log's slot must be busy.
func (l *Log) close(save bool) error { return l.halt(save).finish() }

// halt waits for the work under way, and refuses any more.
func (l *Log) halt(save bool) *closingLog {
	if !l.isClosing() {
		close(l.closing)
	}
	l.upkeepMu.Lock()
	defer l.upkeepMu.Unlock()
	l.diskMu.Lock()
	defer l.diskMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()

	l.countProducers(0)
	c := &closingLog{Log: l}
	if failure := l.refusal.Swap(new(l.closedError())); failure != nil {
		c.failure = *failure
	}
	c.unsaved = save && c.failure == nil && l.onDisk
	c.changed = c.unsaved && l.checkpoints.isOutdated()
	l.syncs.awaitsSave = c.unsaved
	l.syncs.flushAlarm.stop()
	l.checkpoints.tidyAlarm.stop()
	l.checkpoints.checkpointAlarm.stop()
	l.checkpoints.lateAlarm.stop()
	return c
}

// finish saves the log by itself if that is still to be done, and lets go of its files.
func (c *closingLog) finish() error {
	c.diskMu.Lock()
	defer c.diskMu.Unlock()
	err := c.failure
	if c.unsaved {
		err = c.save()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.syncs.awaitsSave = false
	c.retireFiles()
	return err
}

func (c *closingLog) save() error {
	c.mu.Lock()
	err := c.active().Seal()
	c.mu.Unlock()
	if err != nil {
		return err
	}
	// The checkpoint only shortens the next start, so a full disk may go without.
	if err = c.checkpoints.takeUnlessFull(); diskio.IsTransient(err) {
		err = c.syncs.syncData()
	}
	return err
}
