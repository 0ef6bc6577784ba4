package storage

import (
	"sync/atomic"
	"time"
)

// syncRetryDelay passes before a sync that a shortage stopped is tried again.
const syncRetryDelay = 100 * time.Millisecond

// durability is a log's side of the syncs that writers ask for. The log's mu guards it.
type durability struct {
	// durable is where the last of those syncs ended. What lies between the log's
	// syncedOffset and there is on disk only in the journal.
	durable place
	// wantedOffset is the highest offset that a sync has been asked for.
	wantedOffset int64
	// syncing says that the log is in its journal's queue, or being synced.
	syncing bool
	// attempt is the next sync to end. It exists only while someone waits for it.
	attempt  *syncAttempt
	onSynced func()
	// deleted says that the log needs nothing that the journal holds for it.
	deleted bool

	// rewriting keeps the log out of the journal while its files are cut or moved.
	// It is read without the lock.
	rewriting atomic.Bool
}

// place is a boundary in a certain segment.
type place struct {
	segment *segment
	boundary
}

type syncAttempt struct {
	done chan struct{}
	err  error
}

func (l *Log) endPlace() place { return place{l.active(), boundary{l.end(), l.active().Size}} }

func (l *Log) durableOffset() int64 { return max(l.syncedOffset, l.durable.offset) }

// reach notes that the log is durable up to a place.
func (l *Log) reach(end place) {
	if end.offset >= l.durable.offset {
		l.durable = end
	}
}

func (l *Log) isDurable(endOffset int64) bool { return min(endOffset, l.end()) <= l.durableOffset() }

// DurableOffset returns the offset below which every batch survives a power cut.
func (l *Log) DurableOffset() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.durableOffset()
}

// OnSynced has notify called, with no lock held, after each sync that was asked for.
func (l *Log) OnSynced(notify func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.onSynced = notify
}

// BeginSync sees to it that everything below endOffset reaches the disk, and does
// not wait. It returns [Log.DurableOffset].
func (l *Log) BeginSync(endOffset int64) int64 {
	defer l.store.BeginSyncs()
	return l.QueueSync(endOffset)
}

// QueueSync is BeginSync for a caller that writes to several logs, whose syncs
// should begin together. It must call [Store.BeginSyncs] or [Store.RunSyncs] afterwards.
func (l *Log) QueueSync(endOffset int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queueSync(endOffset)
	return l.durableOffset()
}

// BeginSyncs begins the syncs that are queued.
func (s *Store) BeginSyncs() {
	for _, journal := range s.journals {
		journal.requeue()
	}
}

// RunSyncs is BeginSyncs for a caller that holds no lock and has nothing to do but
// wait. If it is the only writer and the disk is fast, it does the sync itself,
// which spares it two hand-overs between threads.
func (s *Store) RunSyncs() {
	for _, journal := range s.journals {
		if journal.claimAlone() {
			journal.runOnce()
		}
	}
}

func (l *Log) queueSync(endOffset int64) {
	if l.isDurable(endOffset) || endOffset <= l.wantedOffset && l.syncing {
		return
	}
	l.wantedOffset = max(l.wantedOffset, min(endOffset, l.end()))
	l.journal().request(l, !l.syncing)
	l.syncing = true
}

// NextSync returns a channel that is closed when the sync under way ends, or nil
// if there is none.
func (l *Log) NextSync() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.syncing {
		return nil
	}
	return l.nextAttempt().done
}

func (l *Log) nextAttempt() *syncAttempt {
	if l.attempt == nil {
		l.attempt = &syncAttempt{done: make(chan struct{})}
	}
	return l.attempt
}

// Sync returns once everything below endOffset is on disk. Concurrent callers
// share one fsync, and so do those of other logs in the same log directory.
func (l *Log) Sync(endOffset int64) error {
	for {
		l.mu.Lock()
		if err := l.usable(); err != nil || l.isDurable(endOffset) {
			l.mu.Unlock()
			return err
		}
		l.queueSync(endOffset)
		attempt := l.nextAttempt()
		l.mu.Unlock()
		l.store.BeginSyncs()

		select {
		case <-attempt.done:
			if attempt.err != nil {
				return attempt.err
			}
		case <-l.closing:
			return l.closedError()
		}
	}
}

// endSync concludes a sync, and asks for another if more is wanted by now. It
// needs mu. The caller runs notify, if there is one, with no lock held.
func (l *Log) endSync(err error) (notify func()) {
	if l.attempt != nil {
		l.attempt.err = err
		close(l.attempt.done)
		l.attempt = nil
	}
	journal := l.journal()
	switch l.syncing = l.usable() == nil && !l.isDurable(l.wantedOffset); {
	case l.syncing && err != nil:
		time.AfterFunc(syncRetryDelay, func() { journal.requeue(l) })
	case l.syncing:
		journal.requeue(l)
	}
	return l.onSynced
}

// syncInPlace answers a request with an fsync of the log's own files.
func (l *Log) syncInPlace() {
	l.diskMu.Lock()
	l.mu.Lock()
	needed := !l.isDurable(l.wantedOffset) // a checkpoint may have come first
	l.mu.Unlock()
	err := l.usable()
	if err == nil && needed {
		l.store.tasks.inSyncTurn(func() { err = l.ioError(l.syncData()) })
	}
	l.diskMu.Unlock()

	l.mu.Lock()
	served := observers{l.endSync(err)}
	l.mu.Unlock()
	served.notify()
}

// syncJournaled syncs in place what is on disk only in the journal. It needs diskMu.
func (l *Log) syncJournaled() error {
	l.mu.Lock()
	needless := l.deleted || l.syncedOffset >= l.durable.offset
	l.mu.Unlock()
	if needless {
		return nil
	}
	if err := l.usable(); err != nil {
		return err
	}
	return l.ioError(l.syncData())
}

// leaveJournal makes sure that no replay writes to the log's files, which are
// about to be cut or moved. It needs diskMu, and rewriting set.
func (l *Log) leaveJournal() error {
	journal := l.journal()
	if journal.holds(l.id) {
		if err := l.syncJournaled(); err != nil {
			return err
		}
		if err := l.ioError(journal.revoke(l.id)); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.durable = place{}
	return nil
}

// journal needs mu or diskMu.
func (l *Log) journal() *journal { return l.dir.journal }
