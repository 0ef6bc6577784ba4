package storage

import (
	"errors"
	"time"
)

// isSynced reports whether everything below endOffset is synced in the log's own files.
func (l *Log) isSynced(endOffset int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return min(endOffset, l.end()) <= l.syncedOffset
}

// syncData syncs every batch in place, while appends go on. It needs diskMu.
func (l *Log) syncData() error {
	l.mu.Lock()
	var files []*handle
	for _, s := range l.segments[l.segmentAt(l.syncedOffset):] {
		files = append(files, s.data)
	}
	end, anchored, namesUnsynced := l.endPlace(), l.anchored, l.namesUnsynced
	l.namesUnsynced = false
	l.mu.Unlock()

	var err error
	for _, file := range files {
		if err == nil {
			err = file.sync()
		}
	}
	switch {
	case err != nil:
	case !anchored:
		err = l.anchor()
	case namesUnsynced:
		err = l.dir.sync()
	}

	l.mu.Lock()
	if err != nil {
		l.namesUnsynced = true
		l.mu.Unlock()
		return err
	}
	l.syncedOffset, l.anchored = end.offset, true
	l.reach(end)
	marks := l.watermarks()
	l.mu.Unlock()
	return l.noteWatermarks(marks)
}

// anchor makes a new log's directory durable, with the files that it began with.
func (l *Log) anchor() error {
	return errors.Join(l.dir.syncFile(topicIDFile), l.dir.syncFile(epochsFile), l.dir.sync(), l.dir.syncParent())
}

// flushInTime sees to it that what is unsynced now is synced after flush.ms.
func (l *Log) flushInTime() {
	if l.flushAlarm.armed || l.config.FlushMs < 0 || l.config.FlushMs >= forever.Milliseconds() || l.isDurable(l.end()) {
		return
	}
	l.after(&l.flushAlarm, milliseconds(l.config.FlushMs), func() error {
		if l.DurableOffset() >= l.Offsets().End {
			return nil
		}
		return l.syncData()
	})
}

// A busy log records its high watermark and writes out its indexes every
// tidyDelay. It takes a checkpoint at each roll, and also after the checkpoint
// interval if recovery would otherwise have checkpointBytes to read.
const (
	tidyDelay       = 5 * time.Second
	checkpointBytes = 16 << 20
)

func (l *Log) tidySoon() {
	if l.onDisk && !l.tidyAlarm.armed {
		l.after(&l.tidyAlarm, tidyDelay, l.tidy)
	}
}

func (l *Log) checkpointSoon() {
	if !l.checkpointAlarm.armed {
		l.after(&l.checkpointAlarm, 0, l.checkpoint)
	}
}

func (l *Log) tidy() error {
	l.mu.Lock()
	err := l.active().flushIndexes(0)
	marks, history := l.watermarks(), l.epochs.encode()
	if l.unsavedBytes() >= checkpointBytes {
		if time.Since(l.savedAt) >= l.store.options.Load().CheckpointInterval {
			l.checkpointSoon()
		}
		l.tidySoon()
	}
	l.mu.Unlock()
	return errors.Join(err, l.noteWatermarks(marks), l.saveEpochs(history))
}

// unsavedBytes returns how much has been appended since the last checkpoint.
func (l *Log) unsavedBytes() int64 {
	unsaved := l.segments[l.segmentAt(l.saved.EndOffset):]
	if last, ok := l.saved.last(); ok && last.BaseOffset == unsaved[0].BaseOffset {
		return sizeOf(unsaved) - last.Size
	}
	return sizeOf(unsaved)
}

// alarm is a timer that runs only while a log has something to do, so an idle
// log costs nothing. The log's mu guards it.
type alarm struct {
	timer *time.Timer
	armed bool
}

func (a *alarm) stop() {
	if a.armed {
		a.timer.Stop()
		a.armed = false
	}
}

// after runs work in the background, under diskMu, once delay has passed. If a
// shortage stops it, it is tried again.
func (l *Log) after(a *alarm, delay time.Duration, work func() error) {
	if l.usable() != nil {
		return
	}
	a.armed = true
	a.timer = time.AfterFunc(delay, func() {
		l.store.tasks.runDiskWork(func() {
			l.diskMu.Lock()
			defer l.diskMu.Unlock()
			l.mu.Lock()
			a.stop()
			l.mu.Unlock()
			if l.usable() != nil || l.ioError(work()) == nil {
				return
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			if !a.armed {
				l.after(a, tidyDelay, work)
			}
		})
	})
}
