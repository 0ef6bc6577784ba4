package storage

import "time"

// resumptionCheck is how often a round that waits looks whether the pause was cut short.
const resumptionCheck = 100 * time.Millisecond

// PauseCompaction keeps the cleaner from replacing the log's segments for some time, in
// place of any earlier pause. A replacement that is under way still goes through, so a
// reader that depends on the pause compares [Log.Compactions] before and after.
func (l *Log) PauseCompaction(length time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleaner.pausedUntil = time.Now().Add(length)
}

// Compactions counts the times that the cleaner has replaced segments since the log was opened.
func (l *Log) Compactions() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cleaner.swaps
}

// awaitResumption returns once the log is not paused, or is closing.
func (c *cleaner) awaitResumption() {
	for {
		c.log.mu.Lock()
		left := time.Until(c.pausedUntil)
		c.log.mu.Unlock()
		if left <= 0 {
			return
		}
		select {
		case <-time.After(min(left, resumptionCheck)):
		case <-c.log.closing:
			return
		}
	}
}
