package storage

import (
	"time"
)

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

// set runs work in the background, under diskMu, once delay has passed. If a
// shortage stops it, it is tried again.
func (a *alarm) set(l *logCore, delay time.Duration, work func() error) {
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
				a.set(l, tidyDelay, work)
			}
		})
	})
}
