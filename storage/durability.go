package storage

import (
	"sync/atomic"
	"time"

	"github.com/klamm/klamm/storage/internal/journal"
	"github.com/klamm/klamm/storage/internal/segment"
)

// syncRetryDelay passes before a sync that a shortage stopped is tried again.
const syncRetryDelay = 100 * time.Millisecond

// durability knows how much of a log is on disk, and brings about the syncs that writers
// ask for, through the journal or in place. The log's mu guards it.
type durability struct {
	log *logCore
	// journal is that of the log directory. It changes only under diskMu as well.
	journal *journal.Journal

	// syncedOffset is the offset below which everything is synced in the log's own files.
	syncedOffset int64
	// anchored says that the log's directory would survive a power cut.
	anchored bool
	// namesUnsynced says that a segment's name might not survive a power cut.
	namesUnsynced bool
	flushAlarm    alarm

	// durable is where the last sync that was asked for ended. What lies between
	// syncedOffset and there is on disk only in the journal.
	durable segment.Place
	// wantedOffset is the highest offset that a sync has been asked for.
	wantedOffset int64
	// syncing says that the log is in its journal's queue, or being synced.
	syncing bool
	// attempt is the next sync to end. It exists only while someone waits for it.
	attempt  *syncAttempt
	onSynced func()
	// deleted says that the log needs nothing that the journal holds for it.
	deleted bool
	// awaitsSave says that the log is closing but sound. It changes only under diskMu as well.
	awaitsSave bool

	// rewriting keeps the log out of the journal while its files are cut or moved.
	// It is read without the lock.
	rewriting atomic.Bool
}

type syncAttempt struct {
	done chan struct{}
	err  error
}

func (d *durability) durableOffset() int64 { return max(d.syncedOffset, d.durable.Offset) }

// reach notes that the log is durable up to a place.
func (d *durability) reach(end segment.Place) {
	if end.Offset >= d.durable.Offset {
		d.durable = end
	}
}

func (d *durability) isDurable(endOffset int64) bool {
	return min(endOffset, d.log.end()) <= d.durableOffset()
}

func (d *durability) queueSync(endOffset int64) {
	if d.isDurable(endOffset) || endOffset <= d.wantedOffset && d.syncing {
		return
	}
	d.wantedOffset = max(d.wantedOffset, min(endOffset, d.log.end()))
	d.journal.Request(d, !d.syncing)
	d.syncing = true
}

func (d *durability) nextAttempt() *syncAttempt {
	if d.attempt == nil {
		d.attempt = &syncAttempt{done: make(chan struct{})}
	}
	return d.attempt
}

// endSync concludes a sync, and asks for another if more is wanted by now. It
// needs mu. The caller runs notify, if there is one, with no lock held.
func (d *durability) endSync(err error) (notify func()) {
	if d.attempt != nil {
		d.attempt.err = err
		close(d.attempt.done)
		d.attempt = nil
	}
	j := d.journal
	switch d.syncing = d.log.usable() == nil && !d.isDurable(d.wantedOffset); {
	case d.syncing && err != nil:
		time.AfterFunc(syncRetryDelay, func() { j.Requeue(d) })
	case d.syncing:
		j.Requeue(d)
	}
	return d.onSynced
}

// SyncInPlace answers a request with an fsync of the log's own files.
func (d *durability) SyncInPlace() {
	l := d.log
	l.diskMu.Lock()
	l.mu.Lock()
	needed := !d.isDurable(d.wantedOffset) // a checkpoint may have come first
	l.mu.Unlock()
	err := l.usable()
	if err == nil && needed {
		l.store.tasks.inSyncTurn(func() { err = l.ioError(d.syncData()) })
	}
	l.diskMu.Unlock()

	l.mu.Lock()
	notify := d.endSync(err)
	l.mu.Unlock()
	if notify != nil {
		notify()
	}
}

// syncJournaled syncs in place what is on disk only in the journal. It needs diskMu.
func (d *durability) syncJournaled() error {
	d.log.mu.Lock()
	needless := d.deleted || d.syncedOffset >= d.durable.Offset
	d.log.mu.Unlock()
	if needless {
		return nil
	}
	if err := d.log.usable(); err != nil && !d.awaitsSave {
		return err
	}
	return d.log.ioError(d.syncData())
}

// leaveJournal makes sure that no replay writes to the log's files, which are
// about to be cut or moved. It needs diskMu, and rewriting set.
func (d *durability) leaveJournal() error {
	l := d.log
	j := d.journal
	if j.Holds(journal.ID(l.id)) {
		if err := d.syncJournaled(); err != nil {
			return err
		}
		if err := l.ioError(j.Revoke(journal.ID(l.id))); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	d.durable = segment.Place{}
	return nil
}

// Unsynced implements [journal.Log].
func (d *durability) Unsynced(j *journal.Journal) (journal.Span, bool) {
	if d.rewriting.Load() {
		return journal.Span{}, false
	}
	l := d.log
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.segments.EndPlace()
	unsynced := journal.Span{ID: journal.ID(l.id), DirName: l.dir.Name(), Data: end.Segment.Data, Position: d.durable.Position, End: end}
	return unsynced, l.usable() == nil && d.journal == j && d.durable.Segment == end.Segment
}

// Journaled implements [journal.Log].
func (d *durability) Journaled(end segment.Place) (notify func()) {
	d.log.mu.Lock()
	defer d.log.mu.Unlock()
	d.reach(end)
	return d.endSync(nil)
}

// SyncJournaled implements [journal.Log].
func (d *durability) SyncJournaled() error {
	d.log.diskMu.Lock()
	defer d.log.diskMu.Unlock()
	return d.syncJournaled()
}
