package storage

import (
	"errors"

	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/format"
)

// isSynced reports whether everything below endOffset is synced in the log's own files.
func (d *durability) isSynced(endOffset int64) bool {
	d.log.mu.Lock()
	defer d.log.mu.Unlock()
	return min(endOffset, d.log.end()) <= d.syncedOffset
}

// syncData syncs every batch in place, while appends go on. It needs diskMu.
func (d *durability) syncData() error {
	l := d.log
	l.mu.Lock()
	var files []*diskio.Handle
	for _, s := range l.segments.From(d.syncedOffset) {
		files = append(files, s.Data)
	}
	end, anchored, namesUnsynced := l.segments.EndPlace(), d.anchored, d.namesUnsynced
	tail := checkpoint.TailOf(l.id.TopicID, end.Segment)
	d.namesUnsynced = false
	l.mu.Unlock()

	var err error
	for _, file := range files {
		if err == nil {
			err = file.Sync()
		}
	}
	switch {
	case err != nil:
	case !anchored:
		err = d.anchor()
	case namesUnsynced:
		err = l.dir.Sync()
	}

	l.mu.Lock()
	if err != nil {
		d.namesUnsynced = true
		l.mu.Unlock()
		return err
	}
	d.syncedOffset, d.anchored = end.Offset, true
	d.reach(end)
	marks := d.watermarks()
	l.mu.Unlock()
	l.saved.Tail = tail
	return l.saved.NoteWatermarks(marks)
}

// anchor makes a new log's directory durable, with the files that it began with.
func (d *durability) anchor() error {
	return errors.Join(d.log.dir.SyncFile(format.TopicIDFile), d.log.dir.SyncFile(format.EpochsFile), d.log.dir.Sync(), d.log.dir.SyncParent())
}

// flushInTime sees to it that what is unsynced now is synced after flush.ms.
func (d *durability) flushInTime() {
	l := d.log
	if d.flushAlarm.armed || l.config.FlushMs < 0 || l.config.FlushMs >= forever.Milliseconds() || d.isDurable(l.end()) {
		return
	}
	d.flushAlarm.set(l, milliseconds(l.config.FlushMs), func() error {
		l.mu.Lock()
		done := d.isDurable(l.end())
		l.mu.Unlock()
		if done {
			return nil
		}
		return d.syncData()
	})
}

func (d *durability) watermarks() checkpoint.Watermarks {
	return checkpoint.Watermarks{StartOffset: d.log.startOffset, HighWatermark: d.log.highWatermark(), EndOffset: d.syncedOffset}
}
