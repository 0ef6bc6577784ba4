package storage

import (
	"sync"
	"time"
)

// diskWorkers is how many logs may sync in the background at once, and
// syncWorkers how many more while someone waits for them. Their syncs share the
// file system's own commits.
const diskWorkers, syncWorkers = 8, 32

// tasks runs a store's goroutines, so that Close can join them.
type tasks struct {
	stopping  chan struct{}
	diskTurns chan struct{}
	syncTurns chan struct{}
	running   sync.WaitGroup

	mu      sync.Mutex
	stopped bool
}

func newTasks() *tasks {
	return &tasks{stopping: make(chan struct{}), diskTurns: make(chan struct{}, diskWorkers), syncTurns: make(chan struct{}, syncWorkers)}
}

// start runs work on a goroutine of its own, unless the store has closed.
func (t *tasks) start(work func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.stopped {
		t.running.Go(work)
	}
}

// runDiskWork is like start, but work waits for a turn at the disk.
func (t *tasks) runDiskWork(work func()) {
	t.start(func() {
		t.diskTurns <- struct{}{}
		defer func() { <-t.diskTurns }()
		work()
	})
}

// inSyncTurn runs a sync that someone waits for, once there is a turn for it.
func (t *tasks) inSyncTurn(sync func()) {
	t.syncTurns <- struct{}{}
	defer func() { <-t.syncTurns }()
	sync()
}

func (t *tasks) stop() {
	t.mu.Lock()
	t.stopped = true
	t.mu.Unlock()
	close(t.stopping)
	t.running.Wait()
}

// Reconfigure applies the fields of options from RetentionCheckInterval on.
func (s *Store) Reconfigure(options Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	options.OnOffline, options.ConfirmConfig = s.options.Load().OnOffline, s.options.Load().ConfirmConfig
	s.options.Store(options.withDefaults())
	close(s.retuned)
	s.retuned = make(chan struct{})
}

func (s *Store) startUpkeep() {
	initial := s.options.Load()
	s.repeat(initial.InitialTaskDelay, func(o *Options) time.Duration { return o.RetentionCheckInterval }, s.applyRetention)
	s.repeat(initial.CleanerBackoff, func(o *Options) time.Duration { return o.CleanerBackoff }, s.compactLogs)
	s.repeat(initial.ProducerCheckInterval, func(o *Options) time.Duration { return o.ProducerCheckInterval }, s.expireProducers)
}

// repeat runs task after first, and then after each pause, until the store closes.
func (s *Store) repeat(first time.Duration, pause func(*Options) time.Duration, task func()) {
	timer, current := time.NewTimer(first), pause(s.options.Load())
	s.tasks.start(func() {
		defer timer.Stop()
		for {
			s.mu.Lock()
			retuned := s.retuned
			s.mu.Unlock()
			if changed := pause(s.options.Load()); changed != current {
				current = changed
				timer.Reset(current)
			}
			select {
			case <-s.tasks.stopping:
				return
			case <-retuned:
			case <-timer.C:
				task()
				timer.Reset(current)
			}
		}
	})
}

func (s *Store) confirmConfig() bool {
	confirm := s.options.Load().ConfirmConfig
	return confirm == nil || confirm()
}

func (s *Store) expireProducers() {
	since := time.Now().Add(-s.options.Load().ProducerExpiration)
	for _, l := range s.openLogs() {
		l.mu.Lock()
		if l.state.Producers.Expire(since); !l.isClosing() {
			l.countProducers(len(l.state.Producers.ByID))
		}
		l.mu.Unlock()
	}
}
