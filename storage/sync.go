package storage

// DurableOffset returns the offset below which every batch survives a power cut.
func (l *Log) DurableOffset() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.syncs.durableOffset()
}

// OnSynced has notify called, with no lock held, after each sync that was asked for.
func (l *Log) OnSynced(notify func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.syncs.onSynced = notify
}

// Sync returns once everything below endOffset is on disk. Concurrent callers
// share one fsync, and so do those of other logs in the same log directory.
func (l *Log) Sync(endOffset int64) error {
	for {
		l.mu.Lock()
		if err := l.usable(); err != nil || l.syncs.isDurable(endOffset) {
			l.mu.Unlock()
			return err
		}
		l.syncs.queueSync(endOffset)
		attempt := l.syncs.nextAttempt()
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
	l.syncs.queueSync(endOffset)
	return l.syncs.durableOffset()
}

// NextSync returns a channel that is closed when the sync under way ends, or nil
// if there is none.
func (l *Log) NextSync() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.syncs.syncing {
		return nil
	}
	return l.syncs.nextAttempt().done
}

// BeginSyncs begins the syncs that are queued.
func (s *Store) BeginSyncs() {
	for _, j := range s.journals {
		j.Begin()
	}
}

// RunSyncs is BeginSyncs for a caller that holds no lock and has nothing to do but
// wait. If it is the only writer and the disk is fast, it does the sync itself,
// which spares it two hand-overs between threads.
func (s *Store) RunSyncs() {
	for _, j := range s.journals {
		j.RunIfAlone()
	}
}
